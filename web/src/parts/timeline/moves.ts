import { useRef, useState } from "react";
import { ask, messageOf } from "../../model/api";
import { type Change, NO_RANGE, type ViewState } from "../../model/state";
import {
  type Span,
  afterEvent,
  atSeconds,
  clamp,
  scaled,
  secondsIn,
  typedTime,
  visibleSpan,
  wholeSpan,
  zoomTo,
} from "../../model/time";
import { useSession } from "../session";

/** Selecting a range moves the cursor to its end, and shows the blocks from it that are still live. */
export const selectRange = (since: string, until: string, { show }: ViewState): Change => ({
  ...{ since, until, at: until || "end" },
  show: show === "live" ? "surviving" : show,
});

export type Moves = ReturnType<typeof useMoves>;

/**
 * All ways to move the cursor, the range and the zoom. Some must ask the server, so all wait in one queue, and each
 * starts from where the one before has led, however fast the keys come.
 */
export function useMoves() {
  const { state: shown, info, go, glide, current } = useSession();
  const queue = useRef(Promise.resolve());
  const [waiting, setWaiting] = useState(0);
  const [failure, setFailure] = useState<{ at: string; text: string }>();
  const queued = (apply: typeof go, move: (state: ViewState) => Change | Promise<Change>) => () => {
    setWaiting((count) => count + 1);
    queue.current = queue.current
      .then(async () => apply(await move(current())))
      .then(
        () => setFailure(undefined),
        (error: unknown) => setFailure({ at: current().at, text: messageOf(error) }),
      )
      .finally(() => setWaiting((count) => count - 1));
  };

  const { name: trace, events } = info.summary;
  const whole = wholeSpan(info.summary);
  const spanOf = (state: ViewState) => visibleSpan(state, whole, info.tick);
  const zoom = (span: Span) => zoomTo(span, whole, info.tick);
  const momentOf = (at: string, move = "none") => ask("moment", { trace, heap: current().heap, at, move });
  const secondsOf = async (time: string) => secondsIn(time) ?? (await momentOf(time)).seconds;
  const pinned = async (time: string) =>
    /^\s*peak\s*$/i.test(time) ? afterEvent((await momentOf(time)).at) : time;

  const step = (by: number) =>
    queued(glide, async ({ at }) => {
      const event = /^@\d+$/.test(at) ? Number(at.slice(1)) : (await momentOf(at)).at.event;
      return { at: afterEvent({ event: clamp(Math.min(event, events) + by, 0, events) }) };
    });
  const toMark = (move: string) =>
    queued(glide, async ({ at }) => ({ at: afterEvent((await momentOf(at, move)).at) }));
  const nudge = (direction: number) =>
    queued(glide, async (state) => {
      const { from, to } = spanOf(state);
      const stride = Math.max(info.tick, (to - from) / 100);
      return { at: atSeconds(clamp((await secondsOf(state.at)) + direction * stride, whole.from, whole.to)) };
    });
  const scale = (factor: number, pivot?: number) =>
    queued(glide, async (state) => {
      const span = spanOf(state);
      return zoom(scaled(span, factor, pivot ?? clamp(await secondsOf(state.at), span.from, span.to)));
    });
  /** Sets one end of the range at the cursor. The other end stays, unless it would be on the wrong side. */
  const endAtCursor = (end: "since" | "until") =>
    queued(go, async (state) => {
      const at = await pinned(state.at);
      const other = end === "since" ? state.until : state.since;
      const ahead = other ? (await secondsOf(other)) - (await secondsOf(at)) : 0;
      const ends =
        end === "since" ? ([at, ahead > 0 ? other : ""] as const) : ([ahead < 0 ? other : "", at] as const);
      return { ...selectRange(...ends, state), at };
    });

  return {
    busy: waiting > 0,
    /** Why the last move failed, until the cursor is moved in another way. */
    problem: failure?.at === shown.at ? failure.text : undefined,
    start: queued(go, () => ({ at: "start" })),
    end: queued(go, () => ({ at: "end" })),
    peak: queued(go, async ({ heap, from, to }) => ({
      at: from ? afterEvent((await ask("timeline", { trace, heap, from, to })).highest) : "peak",
    })),
    /** A time that is mistyped moves nothing. */
    jump: (text: string) =>
      queued(go, async () => {
        await momentOf(typedTime(text));
        return { at: typedTime(text) };
      })(),
    ...{ previousEvent: step(-1), nextEvent: step(1), earlier: nudge(-1), later: nudge(1) },
    ...{ previousMark: toMark("previous-mark"), nextMark: toMark("next-mark") },

    scale: (factor: number, pivot: number) => scale(factor, pivot)(),
    pan: (share: number) =>
      queued(glide, (state) => {
        const { from, to } = spanOf(state);
        return zoom({ from: from + share * (to - from), to: to + share * (to - from) });
      })(),
    ...{ zoomIn: scale(0.5), zoomOut: scale(2), zoomToAll: queued(go, () => ({ from: "", to: "" })) },
    zoomToRange: queued(go, async ({ since, until }) => {
      if (!since && !until) return {};
      const range = { from: await secondsOf(since || "start"), to: await secondsOf(until || "end") };
      return zoom(scaled(range, 1.1, (range.from + range.to) / 2));
    }),

    ...{ beginRange: endAtCursor("since"), endRange: endAtCursor("until") },
    /** Selects from the cursor to a time, whichever comes first. */
    extendTo: (time: string) =>
      queued(go, async (state) => {
        const at = await pinned(state.at);
        return (await secondsOf(time)) < (await secondsOf(at))
          ? selectRange(time, at, state)
          : selectRange(at, time, state);
      })(),
    clearRange: queued(go, () => NO_RANGE),
  };
}
