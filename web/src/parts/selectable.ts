import type { KeyboardEvent } from "react";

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
