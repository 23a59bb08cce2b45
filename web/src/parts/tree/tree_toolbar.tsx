import { useState } from "react";
import { Field, Segments } from "../controls";
import { FilterButton } from "../filters";
import { SearchField } from "../search";
import { useSession } from "../session";

const OWN_AXES = "own";
const MORE_PRESETS = {
  Callers: "callers",
  Function: "function,callers",
  "File/Line": "file,line",
  "Module/Function": "module,function",
  "Scope/Stack": "scope,stack",
  "Thread/Stack": "thread,stack",
  "Size/Function": "size,function",
  "Age/Function": "age,function",
  "Class/Stack": "class,stack",
};

function Axes() {
  const { state, go, info } = useSession();
  const [editing, setEditing] = useState(false);
  const more = Object.entries(MORE_PRESETS).map(([name, axes]) => ({ name, axes }));
  const own = editing || ![...info.perspectives, ...more].some(({ axes }) => axes === state.by);
  const choose = (by: string) => by && go({ by });
  return (
    <>
      <select
        aria-label="Group by"
        value={own ? OWN_AXES : state.by}
        onChange={({ target: { value } }) => {
          setEditing(value === OWN_AXES);
          if (value !== OWN_AXES) choose(value);
        }}
      >
        {Object.entries({ Perspectives: info.perspectives, More: more }).map(([label, presets]) => (
          <optgroup key={label} label={label}>
            {presets.map(({ name, axes }) => (
              <option key={axes} value={axes}>
                {name}
              </option>
            ))}
          </optgroup>
        ))}
        <option value={OWN_AXES}>Other axes…</option>
      </select>
      {own && (
        <Field
          aria-label="Axes"
          title={`Any of these, with commas: ${info.axes.join(", ")}`}
          value={state.by}
          onEnter={choose}
        />
      )}
    </>
  );
}

export function TreeToolbar() {
  const { state, go, info } = useSession();
  const ranged = Boolean(state.since || state.until);
  return (
    <div className="toolbar">
      <Segments
        label="Blocks"
        value={state.show === "surviving" && !ranged ? "live" : state.show}
        options={{
          live: "Live at cursor",
          ...(ranged && { surviving: "From range, still live" }),
          allocated: ranged ? "All from range" : "All allocated",
        }}
        onChange={(show) => go({ show })}
      />
      <Axes />
      <Segments
        label="Weight"
        value={state.weight}
        options={{ bytes: "Bytes", count: "Blocks" }}
        onChange={(weight) => go({ weight })}
      />
      <label title="The frames between the allocator and the function that asked, such as operator new">
        <input
          type="checkbox"
          checked={state.wrappers === "show"}
          onChange={({ target }) => go({ wrappers: target.checked ? "show" : "hide" })}
        />
        Wrappers
      </label>
      <FilterButton lists={["thread", "focus", "hide"]} />
      {info.baseline && (
        <>
          <Segments
            label="Widths"
            value={state.side}
            options={{ new: "New", old: "Baseline" }}
            onChange={(side) => go({ side })}
          />
          <select
            aria-label="Moment of the baseline"
            value={state.baselineAt}
            onChange={({ target }) => go({ baselineAt: target.value })}
          >
            <option value="cursor">Baseline at the same point</option>
            <option value="peak">Baseline at its peak</option>
            <option value="end">Baseline at its end</option>
          </select>
        </>
      )}
      <SearchField />
    </div>
  );
}
