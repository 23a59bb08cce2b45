import type { KeyboardEvent } from "react";
import { usePage } from "./session";

/** The properties of a table row that can be chosen by mouse and by keys. */
export function selectable(selected: boolean, select: () => void) {
  return {
    tabIndex: 0,
    "aria-selected": selected,
    onClick: select,
    onKeyDown: (event: KeyboardEvent<HTMLElement>) => {
      const row = event.currentTarget;
      const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling, Enter: row }[
        event.key
      ];
      if (event.target !== row || !(next instanceof HTMLElement)) return;
      event.preventDefault();
      next.focus();
      next.click();
    },
  };
}

export interface Rows<Item> {
  selected?: Item;
  propsOf: (item: Item) => ReturnType<typeof selectable>;
}

/** A list whose chosen row is in the address. If that row is not in the list, the first stands in. */
export function useRows<Item>(items: Item[], idOf: (item: Item) => string | number): Rows<Item> {
  const { state, glide } = usePage();
  const selected = items.find((item) => String(idOf(item)) === state.row) ?? items[0];
  return {
    selected,
    propsOf: (item) => selectable(item === selected, () => glide({ row: String(idOf(item)) })),
  };
}
