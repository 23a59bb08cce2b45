import { useEffect, useRef } from "react";
import { formatPattern } from "../model/format";
import { Chip, Field } from "./controls";
import { usePage } from "./session";

/** The filters that have one value: what each is called, and an example. */
const BOUNDS = {
  minSize: ["Size at least", "4k"],
  maxSize: ["Size at most", "1MiB"],
  minLifetime: ["Lives at least", "1s"],
  maxLifetime: ["Lives at most", "10ms"],
} as const;

/** Those that have any number. */
const LISTS = {
  thread: ["Thread", "worker*"],
  focus: ["Focus", "decode*  or  file:net/  or  module:libz"],
  hide: ["Hide", "std::*"],
} as const;

type ListName = keyof typeof LISTS;
const BOUND_NAMES = Object.keys(BOUNDS) as (keyof typeof BOUNDS)[];

/** The filters of the command line. `lists` are those that the view's question has. */
export function FilterButton({ lists }: { lists: ListName[] }) {
  const { state, go } = usePage();
  const box = useRef<HTMLDetailsElement>(null);
  useEffect(() => {
    const closeIfOutside = ({ target }: Event) => {
      if (box.current && !box.current.contains(target as Node)) box.current.open = false;
    };
    addEventListener("pointerdown", closeIfOutside);
    return () => removeEventListener("pointerdown", closeIfOutside);
  }, []);
  return (
    <details className="popover filters" ref={box}>
      <summary>Filter</summary>
      <div>
        {BOUND_NAMES.map((name) => (
          <label key={name}>
            {BOUNDS[name][0]}
            <Field
              placeholder={BOUNDS[name][1]}
              value={state[name]}
              onEnter={(text) => go({ [name]: text })}
            />
          </label>
        ))}
        {lists.map((name) => (
          <label key={name}>
            {LISTS[name][0]}
            <Field
              placeholder={LISTS[name][1]}
              value=""
              onEnter={(text) => text && go({ [name]: [...new Set([...state[name], text])] })}
            />
          </label>
        ))}
        <p className="dim">Enter applies a filter. A block that never ends lives to the end.</p>
      </div>
    </details>
  );
}

/** The filters in force, each with a button that takes it away. */
export function FilterChips({ lists }: { lists: ListName[] }) {
  const { state, go } = usePage();
  const chips = [
    ...BOUND_NAMES.filter((name) => state[name]).map((name) => ({
      title: BOUNDS[name][0],
      value: state[name],
      undo: { [name]: "" },
    })),
    ...lists.flatMap((name) =>
      state[name].map((value) => ({
        title: LISTS[name][0],
        value,
        undo: { [name]: state[name].filter((other) => other !== value) },
      })),
    ),
  ];
  if (chips.length === 0) return null;
  return (
    <div className="chips">
      {chips.map(({ title, value, undo }) => (
        <Chip key={title + value} label={`Undo ${title.toLowerCase()}`} onRemove={() => go(undo)}>
          {title.toLowerCase()} <code title={value}>{formatPattern(value)}</code>
        </Chip>
      ))}
    </div>
  );
}
