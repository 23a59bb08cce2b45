import { useMemo, useState } from "react";
import type { NodeDetail, Parameters, Tally } from "../model/api";
import {
  LIFETIME_NAMES,
  formatBytes,
  formatCount,
  formatPercent,
  formatRoundBytes,
  signed,
  sizeClassName,
} from "../model/format";
import { treeParameters } from "../model/state";
import { type TreeNode, changeOf, selectedPath } from "../model/tree";
import { useAnswer } from "./answers";
import { cssValue } from "./canvas";
import { Bytes, Figures, IconButton, Meter } from "./controls";
import { useKeys } from "./hooks";
import { Answered } from "./notices";
import { Plot } from "./plot";
import { useSession } from "./session";
import { Source } from "./source";
import { StackList } from "./stack";
import { useSeconds, useVisibleSpan } from "./time";

/** Lifetimes take a replay of the whole trace, which is not started unasked if it is long. */
const QUICK_REPLAY_EVENTS = 30e6;

interface SitePanelProps {
  node?: TreeNode;
  root?: TreeNode;
  isFunction: boolean;
}

export function SitePanel({ node, root, isFunction }: SitePanelProps) {
  const { state, go } = useSession();
  const path = selectedPath(state.selected);
  const parameters = { ...treeParameters(state), node: path };
  // A node's sites are the same at every moment, unless sizes divide them.
  const timeless = /size/i.test(state.by)
    ? parameters
    : { ...parameters, show: "", at: "", since: "", until: "" };
  const answer = useAnswer("node", parameters);
  const rule = (name: "focus" | "hide") => () => {
    if (!isFunction || !answer.value || answer.pending) return;
    go({ [name]: [...new Set([...state[name], `^${answer.value.whole}$`])], root: "", selected: "" });
  };
  useKeys({ f: rule("focus"), h: rule("hide") });

  return (
    <aside className="panel" aria-label="Selected site">
      <Answered answer={answer} doing="Looking at the site">
        {(detail) => (
          <>
            <div className="row">
              <h2>{node?.name ?? detail.name}</h2>
              <span className="push" />
              <IconButton icon="close" label="Close" shortcut="Esc" onClick={() => go({ selected: "" })} />
            </div>
            {detail.whole !== detail.name && (
              <details>
                <summary>Whole name</summary>
                <code className="whole">{detail.whole}</code>
              </details>
            )}
            <SiteFigures detail={detail} node={node} root={root} />
            <div className="row">
              <button disabled={path === state.root} onClick={() => go({ root: path })}>
                Zoom in
              </button>
              <button
                disabled={!isFunction}
                title="Only the stacks that have this function  ( f )"
                onClick={rule("focus")}
              >
                Focus
              </button>
              <button
                disabled={!isFunction}
                title="Leave this function out of all stacks  ( h )"
                onClick={rule("hide")}
              >
                Hide frame
              </button>
            </div>
            <Curve parameters={timeless} />
            {detail.lines.length > 0 && <Source key={detail.whole} lines={detail.lines} />}
            <Distributions key={path} parameters={timeless} />
            {detail.heaviest && (
              <section>
                <h3>Heaviest stack</h3>
                <StackList stack={detail.heaviest} />
              </section>
            )}
          </>
        )}
      </Answered>
    </aside>
  );
}

function SiteFigures({ detail, node, root }: { detail: NodeDetail; node?: TreeNode; root?: TreeNode }) {
  const { state } = useSession();
  const { bytes, count } = node ?? detail;
  return (
    <Figures>
      {{
        Bytes: <Bytes value={bytes} />,
        Blocks: formatCount(count),
        Average: formatBytes(count && bytes / count),
        ...(node?.other
          ? { Change: signed(changeOf(node, "bytes", state.side), formatBytes) }
          : root && node && { Share: formatPercent(bytes, root.bytes) }),
      }}
    </Figures>
  );
}

function Curve({ parameters }: { parameters: Parameters }) {
  const { state, theme } = useSession();
  const span = useVisibleSpan();
  const cursor = useSeconds(state.at) ?? -1;
  const answer = useAnswer("curve", { ...parameters, from: state.from, to: state.to, columns: 300 });
  const curve = answer.value;
  const curves = useMemo(() => {
    return curve && theme && { ...curve, areas: [{ values: curve.bytes, colour: cssValue("--accent") }] };
  }, [curve, theme]);
  const share = (cursor - span.from) / (span.to - span.from);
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
  const most = Math.max(...tallies.map(({ count }) => count));
  return (
    <div className="histogram" role="list" aria-label={label}>
      {tallies.map(
        ({ count, bytes }, index) =>
          count > 0 && (
            <div key={index} role="listitem" title={formatBytes(bytes)}>
              <span>{nameOf(index)}</span>
              <Meter share={count / most} />
              <span>{formatCount(count)}</span>
            </div>
          ),
      )}
    </div>
  );
}
