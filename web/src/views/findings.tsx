import { type Change, WHOLE_TREE } from "../model/state";
import { useAnswer } from "../parts/answers";
import { type Evidence, FindingsSheet, type Graph } from "../parts/findings";
import { Answered, isCurrent } from "../parts/notices";
import { Scrolling } from "../parts/scroll";
import { usePage } from "../parts/session";

const GRAPHS: Record<Graph, Change> = {
  peak: { at: "peak", weight: "bytes" },
  end: { at: "end", weight: "bytes" },
  allocations: { show: "allocated", weight: "count" },
};

const EVIDENCE: Evidence = {
  // A site's evidence is its callers, so the graph starts from the site.
  graph: (graph, site) => ({
    ...{ ...WHOLE_TREE, ...GRAPHS[graph], view: "flame", wrappers: "hide" },
    ...(site ? { by: "callers", root: site.key, selected: site.key } : { by: "heap,stack" }),
  }),
  view: (change) => change,
  hasTrace: () => true,
};

export function FindingsView() {
  const answer = useAnswer("findings", { heap: usePage().state.heap });
  return (
    <Scrolling ready={isCurrent(answer)}>
      <Answered answer={answer} doing="Ranking the sites">
        {(findings) => <FindingsSheet findings={findings} evidence={EVIDENCE} />}
      </Answered>
    </Scrolling>
  );
}
