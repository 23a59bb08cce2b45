import { type KeyboardEvent, type ReactNode, useMemo, useRef } from "react";
import { counted, formatBytes, signed } from "../model/format";
import { baselineMoment, treeParameters } from "../model/state";
import {
  type TreeNode,
  type Weight,
  buildTree,
  changeOf,
  findNode,
  isFunction,
  pathPrefix,
  selectedPath,
} from "../model/tree";
import { parameterOf, useAnswer } from "./answers";
import { Bytes, Chip } from "./controls";
import { useKeys, useSize } from "./hooks";
import { Answered, Notice } from "./notices";
import { useSession } from "./session";
import { SitePanel } from "./site_panel";
import { TreeToolbar } from "./tree_toolbar";

export function useTreeParameters() {
  const { state, info } = useSession();
  return {
    ...treeParameters(state),
    ...(info.baseline && { side: state.side, baseline_at: baselineMoment(state) }),
  };
}

export const useWeight = (): Weight => (useSession().state.weight === "count" ? "count" : "bytes");

/** The keys that zoom, for a view that has the focus. True if the key was one of them. */
export function useZoomKeys() {
  const { state, go } = useSession();
  return ({ key }: KeyboardEvent) => {
    if (key === "Enter" && state.selected) go({ root: selectedPath(state.selected) });
    else if (key === "Backspace") go({ root: pathPrefix(state.root, -1) });
    else return false;
    return true;
  };
}

/** What the flame graph and the table share: the question, its controls and the selected site. */
export function TreeFrame({ children }: { children: (root: TreeNode) => ReactNode }) {
  const { state, go } = useSession();
  const box = useRef<HTMLDivElement>(null);
  // The width is rounded coarsely, so that opening the panel seldom causes a new request.
  const columns = Math.min(4000, Math.ceil(useSize(box).width / 500) * 250);
  const parameters = useTreeParameters();
  const answer = useAnswer("tree", columns ? { ...parameters, node: state.root, columns } : undefined);
  const { value: tree, question } = answer;
  const root = useMemo(() => tree && buildTree(tree, parameterOf(question, "node")), [tree, question]);
  const selected = root && state.selected ? findNode(root, selectedPath(state.selected)) : undefined;
  const functionSelected = selected !== undefined && isFunction(selected);

  useKeys({ Escape: () => go({ selected: "" }) });
  return (
    <>
      <TreeToolbar />
      <div className="split" ref={box}>
        <div className="pane">
          <Crumbs root={root} names={tree?.path ?? []} />
          <Answered answer={answer} doing="Adding up the blocks">
            {() => root && (root.count > 0 ? children(root) : <Nothing />)}
          </Answered>
        </div>
        {state.selected && <SitePanel node={selected} root={root} isFunction={functionSelected} />}
      </div>
    </>
  );
}

function Crumbs({ root, names }: { root?: TreeNode; names: string[] }) {
  const { state, go } = useSession();
  const crumbs = ["Everything", ...names].map((name, depth) => ({ name, depth }));
  if (crumbs.length > 5) crumbs.splice(1, crumbs.length - 4, { name: "…", depth: crumbs.length - 4 });
  const rules = (["focus", "hide"] as const).flatMap((rule) =>
    state[rule].map((pattern) => ({ rule, pattern })),
  );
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
          <Bytes value={root.bytes} /> in {counted(root.count, "block")}
          {root.other && `, ${signed(changeOf(root, "bytes", state.side), formatBytes)} against the baseline`}
        </span>
      )}
      <span className="push" />
      {rules.map(({ rule, pattern }) => (
        <Chip
          key={rule + pattern}
          label={`Undo ${rule}`}
          onRemove={() =>
            go({ [rule]: state[rule].filter((other) => other !== pattern), root: "", selected: "" })
          }
        >
          {rule} <code title={pattern}>{pattern.replace(/^\^|\$$/g, "")}</code>
        </Chip>
      ))}
    </div>
  );
}

function Nothing() {
  const { state, go } = useSession();
  if (state.search || state.focus.length > 0 || state.root) {
    return (
      <Notice title="No block here matches at this time">
        <button onClick={() => go({ search: "", focus: [], root: "" })}>Show everything</button>
      </Notice>
    );
  }
  if (state.show === "allocated") return <Notice title="Nothing was allocated in this range" />;
  if (state.show === "surviving")
    return <Notice title="Nothing that was allocated in this range is live at the cursor" />;
  return (
    <Notice title="Nothing is live at the cursor">Drag along the timeline, or press p for the peak.</Notice>
  );
}
