import { useMemo, useState } from "react";
import { type NodeDetail, type Parameters, type Tally, ask } from "../../model/api";
import {
  LIFETIME_NAMES,
  formatBytes,
  formatPercent,
  formatRoundBytes,
  signed,
  sizeClassName,
} from "../../model/format";
import { exactly, treeParameters } from "../../model/state";
import { type TreeNode, changeOf, isFunction, selectedPath } from "../../model/tree";
import { parameterOf, useAnswer } from "../answers";
import { cssValue } from "../canvas";
import { Figures, Meter, Panel, Sum } from "../controls";
import { useKeys } from "../hooks";
import { Answered, Busy } from "../notices";
import { Plot } from "../timeline/plot";
import { useSession, useSums, useWeight } from "../session";
import { Source } from "../source";
import { StackList } from "../stack";
import { useSeconds, useVisibleSpan } from "../time";

/** Lifetimes take a replay of the whole trace, which is not started unasked if it is long. */
const QUICK_REPLAY_EVENTS = 30e6;

/** Axes on which a block moves over time, so that they name a node's sites only at a moment. */
const AXES_OF_BLOCKS = /age|holder|reachability|(^|,)type/i;

/** `node` is missing if it is too small to be in the tree, or has no block at this time. */
export function SitePanel({ node, root }: { node?: TreeNode; root?: TreeNode }) {
  const { state, info, go, current } = useSession();
  const path = selectedPath(state.selected);
  // A node that only the other trace has can be described only by that one.
  const onlyInOther = node?.other !== undefined && node.count === 0 && node.other.count > 0;
  const side = onlyInOther === (state.side === "old") ? "new" : "old";
  const parameters = { ...treeParameters(state), side, node: path };
  const timeless = AXES_OF_BLOCKS.test(state.by)
    ? parameters
    : { ...parameters, show: "", at: "", since: "", until: "" };
  const answer = useAnswer("node", parameters);

  // The whole name may still be on its way when the key comes, so this asks for it again.
  const [ruling, setRuling] = useState(false);
  const ruled = node !== undefined && isFunction(node);
  const rule = (name: "focus" | "hide") => () => {
    if (!ruled) return;
    setRuling(true);
    void ask("node", { ...parameters, trace: info.summary.name })
      .then(({ whole }) => go({ [name]: [...new Set([...current()[name], exactly(whole)])] }))
      // The panel's own request fails in the same way, and shows it.
      .catch(() => undefined)
      .finally(() => setRuling(false));
  };
  useKeys({ f: rule("focus"), h: rule("hide") });

  const title = (
    <>
      {node?.name ?? answer.value?.name}
      {info.baseline && side === "old" && <span className="badge">in the baseline</span>}
    </>
  );
  return (
    <Panel label="Selected site" title={title} onClose={() => go({ selected: "" })}>
      <Busy on={ruling} />
      <Answered answer={answer} doing="Looking at the site">
        {(detail) => (
          <>
            <SiteFigures tally={onlyInOther ? detail : (node ?? detail)} node={node} root={root} />
            {detail.lines.length > 0 && <Source lines={detail.lines} />}
            <div className="row">
              <button disabled={path === state.root} onClick={() => go({ root: path })}>
                Zoom in
              </button>
              <button
                disabled={!ruled}
                title="Only the stacks that have this function  ( f )"
                onClick={rule("focus")}
              >
                Focus
              </button>
              <button
                disabled={!ruled}
                title="Leave this function out of all stacks  ( h )"
                onClick={rule("hide")}
              >
                Hide frame
              </button>
            </div>
            {timeless === parameters && (
              <p className="dim">What follows is of all blocks from the sites that this node has now.</p>
            )}
            <Curve parameters={timeless} />
            <Distributions key={path} parameters={timeless} />
            <Origin detail={detail} />
          </>
        )}
      </Answered>
    </Panel>
  );
}

function SiteFigures({
  tally: { bytes, count },
  node,
  root,
}: {
  tally: Tally;
  node?: TreeNode;
  root?: TreeNode;
}) {
  const { state } = useSession();
  const weight = useWeight();
  const sums = useSums();
  return (
    <Figures>
      {{
        Bytes: <Sum value={bytes} />,
        Blocks: sums.count(count),
        Average: formatBytes(count && bytes / count),
        ...(node?.other
          ? { Change: signed(changeOf(node, weight, state.side), sums[weight]) }
          : root && node && { Share: formatPercent(node[weight], root[weight]) }),
      }}
    </Figures>
  );
}

function Origin({ detail }: { detail: NodeDetail }) {
  return (
    <>
      {detail.heaviest && (
        <section>
          <h3>Heaviest stack</h3>
          <StackList stack={detail.heaviest} />
        </section>
      )}
      {detail.whole !== detail.name && (
        <section>
          <h3>Whole name</h3>
          <code className="whole">{detail.whole}</code>
        </section>
      )}
    </>
  );
}

function Curve({ parameters }: { parameters: Parameters }) {
  const { state, theme } = useSession();
  const visible = useVisibleSpan();
  const cursor = useSeconds(state.at) ?? -1;
  // The zoom and the cursor are times of this trace, so the baseline is drawn whole.
  const zoom = parameters.side === "old" ? undefined : { from: state.from, to: state.to };
  const answer = useAnswer("curve", { ...parameters, ...zoom, columns: 300 });
  const curve = answer.value;
  const ofBaseline = parameterOf(answer.question, "side") === "old";
  const span = ofBaseline && curve ? curve : visible;
  const curves = useMemo(() => {
    return curve && theme && { ...curve, areas: [{ values: curve.bytes, colour: cssValue("--accent") }] };
  }, [curve, theme]);
  const share = ofBaseline ? -1 : (cursor - span.from) / (span.to - span.from);
  return (
    <section>
      <h3>Live over time {curve?.exact === false && <small>at intervals: zoom in for every spike</small>}</h3>
      <div className="curve">
        <Answered answer={answer} doing="Tracing it">
          {() => curves && <Plot curves={curves} span={span} format={formatRoundBytes} binary />}
        </Answered>
        <div className="tracks">
          {share >= 0 && share <= 1 && <div className="cursor" style={{ left: `${100 * share}%` }} />}
        </div>
      </div>
    </section>
  );
}

function Distributions({ parameters }: { parameters: Parameters }) {
  const { summary } = useSession().info;
  const [wanted, setWanted] = useState(summary.events < QUICK_REPLAY_EVENTS);
  const answer = useAnswer("lifetimes", wanted ? parameters : undefined);
  return (
    <section>
      <h3>
        Lifetimes and sizes <small>of all its blocks in the trace</small>
      </h3>
      {wanted ? (
        <Answered answer={answer} doing="Replaying the trace">
          {({ lifetimes, sizes }) => (
            <>
              <Histogram
                label="Lifetimes"
                tallies={lifetimes}
                nameOf={(index) => LIFETIME_NAMES[index] ?? ""}
              />
              <Histogram label="Sizes" tallies={sizes} nameOf={sizeClassName} />
            </>
          )}
        </Answered>
      ) : (
        <button onClick={() => setWanted(true)}>Replay the whole trace for them</button>
      )}
    </section>
  );
}

function Histogram({
  label,
  tallies,
  nameOf,
}: {
  label: string;
  tallies: Tally[];
  nameOf: (index: number) => string;
}) {
  const sums = useSums();
  const most = Math.max(...tallies.map(({ count }) => count));
  return (
    <div className="histogram" role="list" aria-label={label}>
      {tallies.map(
        ({ count, bytes }, index) =>
          count > 0 && (
            <div key={index} role="listitem" title={formatBytes(bytes)}>
              <span>{nameOf(index)}</span>
              <Meter share={count / most} />
              <span>{sums.count(count)}</span>
            </div>
          ),
      )}
    </div>
  );
}
