import { useRef } from "react";
import { treeParameters } from "../model/state";
import { useAnswer } from "../parts/answers";
import { Flame } from "../parts/tree/flame";
import { useSize } from "../parts/hooks";
import { usePage } from "../parts/session";
import { TreeFrame } from "../parts/tree/tree_frame";

export function FlameView() {
  const { state } = usePage();
  const box = useRef<HTMLDivElement>(null);
  // The width is rounded coarsely, so that resizing the window seldom causes a new request.
  const columns = Math.min(4000, Math.ceil(useSize(box).width / 500) * 250);
  const answer = useAnswer(
    "tree",
    columns ? { ...treeParameters(state), node: state.root, columns } : undefined,
  );
  return (
    <div className="pane" ref={box}>
      <TreeFrame answer={answer}>{(root) => <Flame root={root} ready={!answer.pending} />}</TreeFrame>
    </div>
  );
}
