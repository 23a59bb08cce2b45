import { useMemo } from "react";
import { fileName, formatPercent, formatSeconds } from "../model/format";
import { type TreeNode, ancestorsOf, buildTree, findNode, selectedPath } from "../model/tree";
import { Figures, Panel, Sum } from "../parts/controls";
import { Crumbs } from "../parts/tree/crumbs";
import { Flame } from "../parts/tree/flame";
import { Notice } from "../parts/notices";
import { SearchField } from "../parts/search";
import { usePage, useSums, useWeight } from "../parts/session";
import { Listing } from "../parts/source";
import { toGraph, useSaved } from "./context";

export function SavedGraphView() {
  const { state, go } = usePage();
  const { trace, graph } = useSaved();
  const whole = useMemo(() => graph && buildTree(graph.tree, ""), [graph]);
  if (!graph || !whole) return null;
  const root = findNode(whole, state.root);
  const selected = state.selected ? findNode(whole, selectedPath(state.selected)) : undefined;
  const marks = trace.graphs.filter(({ id }) => id.startsWith("@")).length;
  return (
    <>
      <div className="toolbar">
        <select aria-label="Moment" value={graph.id} onChange={({ target }) => go(toGraph(target.value))}>
          {trace.graphs.map(({ id, title, seconds }) => (
            <option key={id} value={id}>
              {id.startsWith("@") ? `The mark ${title}` : title}
              {id !== "allocations" && `, at ${formatSeconds(seconds)}`}
            </option>
          ))}
        </select>
        <span className="dim">
          Click for details, double-click to zoom in.
          {marks < trace.info.marks && ` Only ${marks} of the ${trace.info.marks} marks have a graph.`}
        </span>
        <SearchField />
      </div>
      <div className="split">
        <div className="pane">
          <Crumbs
            root={root}
            names={root ? [...ancestorsOf(root), root].slice(1).map(({ name }) => name) : []}
          />
          {root && root.count > 0 ? (
            <Flame root={root} />
          ) : (
            <Notice title="Nothing here is live at this moment" />
          )}
        </div>
        {selected && <NodePanel node={selected} whole={whole} />}
      </div>
    </>
  );
}

function NodePanel({ node, whole }: { node: TreeNode; whole: TreeNode }) {
  const { go } = usePage();
  const { saved, graph } = useSaved();
  const weight = useWeight();
  const sums = useSums();
  const placeOf = ({ index }: TreeNode) => graph?.places[graph.place_of_node[index] ?? -1] ?? "";
  const excerpt = saved.excerpts.find(([place]) => place === placeOf(node))?.[1];
  return (
    <Panel label="Selected site" title={node.name} onClose={() => go({ selected: "" })}>
      <Figures>
        {{
          Bytes: <Sum value={node.bytes} />,
          Blocks: sums.count(node.count),
          Share: formatPercent(node[weight], whole[weight]),
        }}
      </Figures>
      {excerpt && <Listing excerpt={excerpt} line={Number(placeOf(node).split(":").at(-1))} />}
      <section>
        <h3>Stack</h3>
        <ol className="stack">
          {[node, ...ancestorsOf(node).reverse()].slice(0, -1).map((frame) => (
            <li key={frame.path}>
              <span className="clip" title={frame.name}>
                {frame.name}
              </span>
              <span className="clip dim" title={placeOf(frame)}>
                {fileName(placeOf(frame))}
              </span>
            </li>
          ))}
        </ol>
      </section>
    </Panel>
  );
}
