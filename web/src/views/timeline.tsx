import { useMemo, useRef } from "react";
import type { Timeline } from "../model/api";
import { formatCompact, formatSeconds } from "../model/format";
import { heapLayers, ratesOf, siteLayers } from "../model/layers";
import { type Span, clamp, secondsIn, suitsResident, wholeSpan } from "../model/time";
import { useAnswer } from "../parts/answers";
import { Swatch } from "../parts/controls";
import { useKeys, useLast, useSettled, useSize } from "../parts/hooks";
import { Legend, SiteLegend } from "../parts/timeline/legend";
import { type Moves, useMoves } from "../parts/timeline/moves";
import { Busy, Failure } from "../parts/notices";
import { useSession, useSums } from "../parts/session";
import { useFollowing, useTime, useVisibleSpan } from "../parts/time";
import { type Stacked, TimelinePlots } from "../parts/timeline/timeline_plots";
import { Tracks } from "../parts/timeline/tracks";
import { Transport } from "../parts/timeline/transport";

/** A quick answer first, and then a finer one if the quick one left chunks unread. */
function useTimeline(width: number) {
  const { heap, from, to, stack } = useSession().state;
  const parameters =
    width > 0 ? { heap, from, to, columns: clamp(Math.round(width / 1.5), 1, 2048) } : undefined;
  const quick = useAnswer("timeline", parameters);
  const settled = useSettled(quick.question, 300);
  const rough = settled && !quick.pending && quick.value?.exact === false;
  const fine = useAnswer("timeline", rough ? { ...parameters, fine: 1 } : undefined);
  const sites = useAnswer("sites", stack === "sites" ? parameters : undefined);
  return { answer: fine.value && !fine.pending ? fine : quick, sites };
}

function useTimeKeys(moves: Moves) {
  useKeys({
    ...{
      Home: moves.start,
      End: moves.end,
      p: moves.peak,
      ArrowLeft: moves.earlier,
      ArrowRight: moves.later,
    },
    ...{ ",": moves.previousEvent, ".": moves.nextEvent, "[": moves.previousMark, "]": moves.nextMark },
    ...{ "+": moves.zoomIn, "=": moves.zoomIn, "-": moves.zoomOut, 0: moves.zoomToAll, z: moves.zoomToRange },
    ...{ i: moves.beginRange, o: moves.endRange, x: moves.clearRange },
  });
}

export function TimelineView() {
  const { state, info, theme } = useSession();
  const box = useRef<HTMLElement>(null);
  const whole = wholeSpan(info.summary);
  const { answer, sites } = useTimeline(useSize(box).width);
  const timeline = answer.value;
  const stacked = useMemo(() => {
    if (sites.value) return { ...sites.value, layers: siteLayers(sites.value, theme) };
    return timeline && { from: timeline.from, to: timeline.to, layers: heapLayers(timeline, info, theme) };
  }, [timeline, sites.value, info, theme]);
  const withResident = state.rss
    ? state.rss === "on"
    : state.view === "resident" ||
      (!state.heap && state.stack !== "sites" && timeline !== undefined && suitsResident(timeline));

  const moment = useAnswer("moment", { heap: state.heap, at: state.at });
  const stated =
    state.at === "end"
      ? whole.to
      : (secondsIn(state.at) ?? (moment.pending ? undefined : moment.value?.seconds));
  const known = stated === undefined ? undefined : clamp(stated, whole.from, whole.to);
  const cursor = useLast(known) ?? whole.from;
  useFollowing(known);

  const [since, until] = [useTime(state.since), useTime(state.until)];
  const range =
    state.since || state.until
      ? { from: since.seconds ?? whole.from, to: until.seconds ?? whole.to, marks: [since.mark, until.mark] }
      : undefined;
  const moves = useMoves();
  useTimeKeys(moves);
  const error = answer.error ?? sites.error;

  return (
    <section className="timeline" aria-label="Timeline" ref={box}>
      <Busy on={answer.pending || sites.pending || moment.pending || moves.busy} />
      <Transport moves={moves} moment={moment} cursor={cursor} range={range} />
      <TimelinePlots
        timeline={timeline}
        stacked={stacked}
        withResident={withResident}
        span={useVisibleSpan()}
      >
        <Tracks
          {...{ timeline, cursor, range, moves }}
          describe={(seconds) => <Levels {...{ seconds, timeline, stacked }} />}
        />
        {error && <Failure>{error}</Failure>}
      </TimelinePlots>
      <Legend
        moment={moment.value}
        timeline={timeline}
        drawsResident={withResident && Boolean(timeline?.resident.length)}
      />
      {state.stack === "sites" && <SiteLegend sites={sites.value} />}
    </section>
  );
}

function valueAt(values: number[], { from, to }: Span, seconds: number) {
  return (
    values[clamp(Math.floor((values.length * (seconds - from)) / (to - from)), 0, values.length - 1)] ?? 0
  );
}

function Levels({ seconds, timeline, stacked }: { seconds: number; timeline?: Timeline; stacked?: Stacked }) {
  const sums = useSums();
  return (
    <>
      <b>{formatSeconds(seconds)}</b>
      {stacked?.layers.map(({ name, bytes, colour }, i) => (
        <div className="row" key={i}>
          <Swatch colour={colour} /> {name} <span className="push" /> up to{" "}
          {sums.bytes(valueAt(bytes, stacked, seconds))}
        </div>
      ))}
      {timeline && (
        <div className="dim">
          {formatCompact(valueAt(ratesOf(timeline), timeline, seconds))} allocations per second
        </div>
      )}
    </>
  );
}
