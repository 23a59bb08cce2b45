import { type ReactNode, useMemo } from "react";
import type { Info, Summary, Tree } from "../../model/api";
import { formatBytes, formatSeconds } from "../../model/format";
import { NO_FILTERS, formatState } from "../../model/state";
import { type TreeNode, buildTree, findNode, selectedPath } from "../../model/tree";
import { type Answer, parameterOf } from "../answers";
import { Crumbs } from "./crumbs";
import { FilterChips } from "../filters";
import { Answered, Notice, Warnings } from "../notices";
import { useSession } from "../session";
import { SitePanel } from "./site_panel";
import { TreeToolbar } from "./tree_toolbar";

/** Why the changes from the baseline may not be the program's. */
function doubtsOf({ summary, baseline }: Info): string[] {
  if (!baseline) return [];
  const doubts = (title: string, { state, seconds, sample_gap }: Summary) => [
    ...(state === "complete"
      ? []
      : [
          `${title} is not a whole run (${state}, at ${formatSeconds(seconds)}), so what it lacks shows as a change.`,
        ]),
    ...(sample_gap > 0
      ? [`${title} is sampled every ${formatBytes(sample_gap)}, so small changes are only noise.`]
      : []),
  ];
  return [...doubts("The baseline", baseline), ...doubts("This trace", summary)];
}

/** What the flame graph and the table share: the controls of their question, and the selected site. */
export function TreeFrame({
  answer,
  children,
}: {
  answer: Answer<Tree>;
  children: (root: TreeNode) => ReactNode;
}) {
  const { state, info } = useSession();
  const { value: tree, question } = answer;
  const root = useMemo(() => tree && buildTree(tree, parameterOf(question, "node")), [tree, question]);
  const selected = root && state.selected ? findNode(root, selectedPath(state.selected)) : undefined;
  return (
    <>
      <TreeToolbar />
      <Warnings texts={doubtsOf(info)} />
      <div className="split">
        <div className="pane">
          <FilterChips lists={["thread", "focus", "hide"]} />
          <Crumbs root={root} names={tree?.path ?? []} />
          <Answered answer={answer} doing="Adding up the blocks">
            {() => root && (root.count > 0 || root.children.length > 0 ? children(root) : <Nothing />)}
          </Answered>
        </div>
        {state.selected && <SitePanel node={selected} root={root} />}
      </div>
    </>
  );
}

function Nothing() {
  const { state, go } = useSession();
  const everything = { ...NO_FILTERS, root: "" };
  if (formatState({ ...state, ...everything }) !== formatState(state)) {
    return (
      <Notice title="No block here matches at this time">
        <button onClick={() => go(everything)}>Show everything</button>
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
