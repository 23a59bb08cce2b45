import { counted, signed } from "../../model/format";
import { type TreeNode, changeOf, pathPrefix } from "../../model/tree";
import { Sum } from "../controls";
import { useKeys } from "../hooks";
import { usePage, useSums, useWeight } from "../session";

/** The way to the node that is zoomed into, and its total. `names` are those below `Everything`. */
export function Crumbs({ root, names }: { root?: TreeNode; names: string[] }) {
  const { state, go, current } = usePage();
  const weight = useWeight();
  const sums = useSums();
  useKeys({
    Backspace: () => go({ root: pathPrefix(current().root, -1) }),
    Escape: () => go({ selected: "" }),
  });
  const crumbs = ["Everything", ...names].map((name, depth) => ({ name, depth }));
  if (crumbs.length > 4) crumbs.splice(1, crumbs.length - 3, { name: "…", depth: crumbs.length - 3 });
  return (
    <div className="crumbs">
      {crumbs.map(({ name, depth }) => (
        <button
          key={depth}
          className="link clip"
          title={name}
          onClick={() => go({ root: pathPrefix(state.root, depth) })}
        >
          {name}
        </button>
      ))}
      {root && (
        <span className="total">
          <Sum value={root.bytes} /> in {counted(root.count, "block")}
          {root.other && `, ${signed(changeOf(root, weight, state.side), sums[weight])} against the baseline`}
        </span>
      )}
    </div>
  );
}
