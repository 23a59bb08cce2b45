import { useRef } from "react";
import { type Timeline, ask } from "../model/api";
import type { Change } from "../model/state";
import {
  type Span,
  afterEvent,
  atSeconds,
  clamp,
  scaled,
  secondsIn,
  visibleSpan,
  zoomTo,
} from "../model/time";
import { useAnswer } from "./answers";
import { useSession } from "./session";

/** Where a time lies on the timeline. Only the server knows that of an event or a mark. */
export function useSeconds(time: string): number | undefined {
  const { state } = useSession();
  const own = secondsIn(time);
  const answer = useAnswer(
    "moment",
    time && own === undefined ? { trace: state.trace, heap: state.heap, at: time } : undefined,
  );
  const last = useRef(own);
  if (!time || own !== undefined) last.current = own;
  else if (!answer.pending) last.current = answer.value?.at.seconds;
  return last.current;
}

export function useVisibleSpan(): Span {
  const { state, info } = useSession();
  return visibleSpan(state, info.summary.seconds, info.tick);
}

/** Selecting a range moves the cursor to its end, and shows the blocks from it that are still live. */
export const selectRange = (since: string, until: string, show: string): Change =>
  show === "live" ? { since, until, at: until, show: "surviving" } : { since, until, at: until };

export const NO_RANGE: Change = { since: "", until: "", show: "live" };

export type Moves = ReturnType<typeof useMoves>;

/** All ways to move the cursor and the zoom. */
export function useMoves(timeline: Timeline | undefined, cursor: number, range: Span | undefined) {
  const { state, info, go, glide, current } = useSession();
  const { seconds: duration, events } = info.summary;
  const span = useVisibleSpan();
  const zoom = (to: Span) => zoomTo(to, duration, info.tick);
  const follow = (seconds: number): Change => {
    const half = (span.to - span.from) / 2;
    return seconds < span.from || seconds > span.to ? zoom({ from: seconds - half, to: seconds + half }) : {};
  };

  // Each step starts from where the one before has led, however fast the keys come.
  const queue = useRef(Promise.resolve());
  const step = (move: string, by: number) => () => {
    const run = async () => {
      const { trace, heap, at } = current();
      const from = (await ask("moment", { trace, heap, at, move })).at;
      glide({ at: afterEvent({ event: clamp(from.event + by, 0, events) }), ...follow(from.seconds) });
    };
    // The error is not shown here, since the cursor's own request fails in the same way and shows it.
    queue.current = queue.current.then(run).catch(() => undefined);
  };
  const nudge = (direction: number) => () => {
    const stride = Math.max(info.tick, (span.to - span.from) / 100);
    const seconds = clamp(cursor + direction * stride, 0, duration);
    glide({ at: atSeconds(seconds), ...follow(seconds) });
  };
  const scale = (factor: number, pivot = clamp(cursor, span.from, span.to)) =>
    glide(zoom(scaled(span, factor, pivot)));
  const surviving = state.show === "live" ? "surviving" : state.show;

  return {
    start: () => go({ at: "start", ...follow(0) }),
    end: () => go({ at: "end", ...follow(duration) }),
    peak: () => go({ at: state.from && timeline ? afterEvent(timeline.highest) : "peak" }),
    previousEvent: step("none", -1),
    nextEvent: step("none", 1),
    previousMark: step("previous-mark", 0),
    nextMark: step("next-mark", 0),
    earlier: nudge(-1),
    later: nudge(1),
    scale,
    pan: (share: number) => {
      const shift = share * (span.to - span.from);
      glide(zoom({ from: span.from + shift, to: span.to + shift }));
    },
    zoomIn: () => scale(0.5),
    zoomOut: () => scale(2),
    zoomToAll: () => go({ from: "", to: "" }),
    zoomToRange: () => range && go(zoom(scaled(range, 1.1, (range.from + range.to) / 2))),
    beginRange: () =>
      go({ since: state.at, until: range && range.to > cursor ? state.until : "", show: surviving }),
    endRange: () =>
      go({ since: range && range.from < cursor ? state.since : "", until: state.at, show: surviving }),
    clearRange: () => go(NO_RANGE),
  };
}
