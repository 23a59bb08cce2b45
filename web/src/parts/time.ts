import { useEffect, useRef } from "react";
import { type Span, holds, secondsIn, visibleSpan, wholeSpan, zoomTo } from "../model/time";
import { useAnswer } from "./answers";
import { useLast } from "./hooks";
import { useSession } from "./session";

/** Where a time lies on the timeline, and the mark that is there. Only the server knows that of an event or a mark. */
export function useTime(time: string): { seconds?: number; mark?: string } {
  const { heap } = useSession().state;
  const own = secondsIn(time);
  const { value, pending } = useAnswer("moment", time && own === undefined ? { heap, at: time } : undefined);
  const mark = time !== "end" && value?.last?.kind === "mark" ? value.last.text : undefined;
  return useLast(pending ? undefined : { seconds: own ?? value?.seconds, mark }) ?? {};
}

export const useSeconds = (time: string) => useTime(time).seconds;

export function useVisibleSpan(): Span {
  const { state, info } = useSession();
  return visibleSpan(state, wholeSpan(info.summary), info.tick);
}

/**
 * Moves a zoomed timeline along when the cursor leaves it, for whatever reason. A cursor that the user has panned
 * away from is left alone until they move it.
 */
export function useFollowing(cursor: number | undefined) {
  const { state, info, amend } = useSession();
  const span = useVisibleSpan();
  const last = useRef<{ at: string; seconds: number; inSight: boolean }>();
  useEffect(() => {
    if (cursor === undefined) return;
    const before = last.current;
    const slack = info.tick / 2;
    const inSight = holds({ from: span.from - slack, to: span.to + slack }, cursor);
    last.current = { at: state.at, seconds: cursor, inSight };
    if (inSight || !before || (before.at === state.at && !(before.inSight && before.seconds !== cursor)))
      return;
    const half = (span.to - span.from) / 2;
    amend(zoomTo({ from: cursor - half, to: cursor + half }, wholeSpan(info.summary), info.tick));
  });
}
