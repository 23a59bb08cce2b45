import { useMemo, useRef } from "react";
import type { Timeline } from "../model/api";
import { formatBytes, formatCompact, formatRoundBytes, formatSeconds } from "../model/format";
import { clamp, secondsIn, stackSeries, suitsResident } from "../model/time";
import { useAnswer } from "../parts/answers";
import { cssValue } from "../parts/canvas";
import { Swatch } from "../parts/controls";
import { useKeys, useSettled, useSize } from "../parts/hooks";
import { Legend, colourOfHeap } from "../parts/legend";
import { Busy, Failure } from "../parts/notices";
import { Plot } from "../parts/plot";
import { useSession } from "../parts/session";
import { type Moves, useMoves, useSeconds, useVisibleSpan } from "../parts/time";
import { Tracks } from "../parts/tracks";
import { Transport } from "../parts/transport";

const formatRate = (rate: number) => `${formatCompact(rate)}/s`;

/** A quick answer first, and then a finer one if the quick one left chunks unread. */
function useTimeline(width: number) {
  const { trace, heap, from, to } = useSession().state;
  const parameters = { trace, heap, from, to, columns: clamp(Math.round(width / 1.5), 1, 2048) };
  const quick = useAnswer("timeline", width > 0 ? parameters : undefined);
  const settled = useSettled(quick.question, 300);
  const rough = settled && !quick.pending && quick.value?.exact === false;
  const fine = useAnswer("timeline", rough ? { ...parameters, fine: 1 } : undefined);
  return fine.value && !fine.pending ? fine : quick;
}

function useCurves(timeline: Timeline | undefined) {
  const { state, info, theme } = useSession();
  return useMemo(() => {
    if (!timeline) return undefined;
    const { from, to, series, allocations, resident } = timeline;
    const showsResident = state.rss
      ? state.rss === "on"
      : state.view === "resident" || (!state.heap && suitsResident(timeline));
    const tops = stackSeries(timeline);
    const layers = series.map(({ heap: id, bytes }, i) => {
      const heap = info.heaps.find((known) => known.id === id);
      return {
        name: heap?.name ?? "other heaps",
        bytes,
        values: tops[i] ?? [],
        colour: colourOfHeap(heap, info, theme),
      };
    });
    const rates = allocations.map((count) => (count * allocations.length) / (to - from));
    return {
      layers,
      rates,
      bytes: {
        from,
        to,
        areas: [...layers].reverse(),
        line: { points: showsResident ? resident : [], colour: cssValue("--text") },
      },
      rate: { from, to, areas: [{ values: rates, colour: cssValue("--rate") }] },
    };
  }, [timeline, state.heap, state.rss, state.view, info, theme]);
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
  const { state, info } = useSession();
  const box = useRef<HTMLDivElement>(null);
  const span = useVisibleSpan();
  const answer = useTimeline(useSize(box).width);
  const timeline = answer.value;
  const curves = useCurves(timeline);

  const moment = useAnswer("moment", { trace: state.trace, heap: state.heap, at: state.at });
  const duration = info.summary.seconds;
  const lastCursor = useRef(0);
  const known =
    state.at === "end"
      ? duration
      : (secondsIn(state.at) ?? (moment.pending ? undefined : moment.value?.at.seconds));
  const cursor = (lastCursor.current = Math.min(duration, known ?? lastCursor.current));
  const [since, until] = [useSeconds(state.since), useSeconds(state.until)];
  const range = state.since || state.until ? { from: since ?? 0, to: until ?? duration } : undefined;
  const moves = useMoves(timeline, cursor, range);
  useTimeKeys(moves);

  const describe = (seconds: number) => {
    if (!timeline || !curves) return formatSeconds(seconds);
    const columns = timeline.total.length;
    const column = clamp(
      Math.floor((columns * (seconds - timeline.from)) / (timeline.to - timeline.from)),
      0,
      columns - 1,
    );
    return (
      <>
        <b>{formatSeconds(seconds)}</b>
        {curves.layers.map(({ name, bytes, colour }, i) => (
          <div className="row" key={i}>
            <Swatch colour={colour} /> {name} <span className="push" /> up to{" "}
            {formatBytes(bytes[column] ?? 0)}
          </div>
        ))}
        <div className="dim">{formatCompact(curves.rates[column] ?? 0)} allocations per second</div>
      </>
    );
  };

  return (
    <section className="timeline" aria-label="Timeline">
      <Busy on={answer.pending || moment.pending} />
      <Transport moves={moves} moment={moment} cursor={cursor} range={range} />
      <div className={`plots ${info.marks > 0 ? "marked" : ""}`} ref={box}>
        {curves && <Plot curves={curves.bytes} span={span} format={formatRoundBytes} binary />}
        {curves && <Plot curves={curves.rate} span={span} format={formatRate} />}
        <Tracks
          marks={timeline?.marks ?? []}
          collections={timeline?.collections ?? []}
          cursor={cursor}
          range={range}
          moves={moves}
          describe={describe}
        />
        {answer.error && <Failure>{answer.error}</Failure>}
      </div>
      <Legend
        moment={moment.value}
        hasResident={Boolean(timeline?.resident.length)}
        drawsResident={Boolean(curves?.bytes.line.points.length)}
      />
    </section>
  );
}
