import { sortOf, treeParameters } from "../model/state";
import { useAnswer } from "../parts/answers";
import { usePage, useWeight } from "../parts/session";
import { TreeFrame } from "../parts/tree/tree_frame";
import { TreeTable } from "../parts/tree/tree_table";

/** The server has sent the children of just those nodes that are open. */
const isListed = () => true;

export function TableView() {
  const { state } = usePage();
  const weight = useWeight();
  const { root: node, opened, closed, more } = state;
  const answer = useAnswer("outline", {
    ...treeParameters(state),
    ...sortOf(state.sort || weight),
    node,
    opened,
    closed,
    more,
  });
  return (
    <TreeFrame answer={answer}>
      {(root) => (
        <TreeTable
          {...{ root, weight }}
          label="Tree"
          titles={{ bytes: "Bytes", self: "Self" }}
          side={state.side}
          ready={!answer.pending}
          opensByItself={isListed}
          sortable
          hasMore={!answer.value?.full}
        />
      )}
    </TreeFrame>
  );
}
