import { type PointerEvent, type ReactNode, useRef, useState } from "react";
import type { Mark, Timeline } from "../../model/api";
import { formatSeconds } from "../../model/format";
import { LANES, markAt } from "../../model/marks";
import { type Span, afterEvent, atSeconds, clamp, holds, wholeSpan } from "../../model/time";
import { pointIn } from "../canvas";
import { type Pointer, Tooltip } from "../controls";
import { useSize, useWheel, zoomFactor } from "../hooks";
import { type Moves, selectRange } from "./moves";
import { useSession } from "../session";
import { SNAPSHOT_VIEWS, useSnapshot } from "../snapshots";
import { useVisibleSpan } from "../time";
import { type Axis, Cursor, LANE_HEIGHT, Marks, Ruler, placedOn, titleOf, xOf } from "./time_axis";

/** A press that moves fewer pixels than this is a click. */
const LEAST_DRAG = 3;

interface TracksProps {
  timeline?: Timeline;
  cursor: number;
  range?: Span;
  moves: Moves;
  describe: (seconds: number) => ReactNode;
}

interface Stop {
  time: string;
  seconds: number;
}

interface Drag {
  /** With an anchor, the drag selects the range from there. */
  anchor?: Stop;
  /** Until the pointer has moved: where it was pressed, and what a click there does. */
  click?: { x: number; act: () => void };
}

const stopAtMark = ({ at }: Mark): Stop => ({ time: afterEvent(at), seconds: at.seconds });

/** What lies over the plots: marks, flags, ruler, cursor and range. It also handles the mouse. */
export function Tracks({ timeline, cursor, range, moves, describe }: TracksProps) {
  const { state, info, go, glide, current } = useSession();
  const box = useRef<HTMLDivElement>(null);
  const axis = { ...useVisibleSpan(), width: useSize(box).width };
  const whole = wholeSpan(info.summary);
  const placed = placedOn(axis, timeline?.marks ?? []);
  const [hover, setHover] = useState<Pointer>();
  const drag = useRef<Drag>();

  const pointOf = (pointer: Pointer) => (box.current ? pointIn(box.current, pointer) : { x: 0, y: 0 });
  const laneOf = (pointer: Pointer) => Math.floor(pointOf(pointer).y / LANE_HEIGHT);
  const markNear = (pointer: Pointer) => markAt(placed, pointOf(pointer).x, laneOf(pointer));
  const secondsAt = (pointer: Pointer) =>
    axis.from + clamp(pointOf(pointer).x / axis.width, 0, 1) * (axis.to - axis.from);
  const freeStop = (pointer: Pointer): Stop => {
    const seconds = secondsAt(pointer);
    return {
      time: seconds >= whole.to ? "end" : seconds <= whole.from ? "start" : atSeconds(seconds),
      seconds,
    };
  };
  // A pixel holds many events, so a range that is to end on a mark has to snap to it.
  const snappedStop = (pointer: Pointer) => {
    const mark = markNear(pointer);
    return mark ? stopAtMark(mark) : freeStop(pointer);
  };

  const dragFrom = (event: PointerEvent, target: HTMLElement): Drag => {
    if (range && target.dataset.edge === "since")
      return { anchor: { time: state.until || "end", seconds: range.to } };
    if (range && target.dataset.edge)
      return { anchor: { time: state.since || "start", seconds: range.from } };
    const onMark = info.marks > 0 && laneOf(event) < LANES && markNear(event) !== undefined;
    if (!onMark && !event.shiftKey && !target.closest(".ruler")) return {};
    const anchor = snappedStop(event);
    const act = event.shiftKey ? () => moves.extendTo(anchor.time) : () => go({ at: anchor.time });
    return { anchor, click: { x: event.clientX, act } };
  };
  const onMove = (event: PointerEvent) => {
    if (!drag.current) return setHover({ clientX: event.clientX, clientY: event.clientY });
    const { anchor, click } = drag.current;
    if (!anchor) return glide({ at: freeStop(event).time });
    if (click && Math.abs(event.clientX - click.x) < LEAST_DRAG) return;
    drag.current = { anchor };
    const stop = snappedStop(event);
    const [first, last] = stop.seconds < anchor.seconds ? [stop, anchor] : [anchor, stop];
    if (first.time !== last.time) glide(selectRange(first.time, last.time, current()));
  };
  const onPress = (event: PointerEvent<HTMLElement>) => {
    const target = event.target as HTMLElement;
    if (event.button !== 0 || target.closest(event.shiftKey ? ".flag:not(.snapshot)" : ".flag")) return;
    drag.current = dragFrom(event, target);
    event.currentTarget.setPointerCapture(event.pointerId);
    setHover(undefined);
    if (!drag.current.anchor) onMove(event);
  };
  useWheel(box, (event) => {
    const sideways = event.shiftKey
      ? event.deltaY || event.deltaX
      : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
    if (sideways) moves.pan(sideways / axis.width);
    else moves.scale(zoomFactor(event), secondsAt(event));
  });

  return (
    <div
      className="tracks"
      ref={box}
      onPointerDown={onPress}
      onPointerMove={onMove}
      onPointerUp={() => drag.current?.click?.act()}
      onLostPointerCapture={() => (drag.current = undefined)}
      onPointerLeave={() => setHover(undefined)}
    >
      <Marks placed={placed} />
      <Ruler axis={axis} title="Drag here to select a range" />
      {range && (
        <div
          className="range"
          style={{
            left: clamp(xOf(axis, range.from), -9, axis.width + 9),
            right: clamp(axis.width - xOf(axis, range.to), -9, axis.width + 9),
          }}
        >
          <span data-edge="since" />
          <span data-edge="until" />
        </div>
      )}
      <Cursor axis={axis} whole={whole} seconds={cursor} />
      <Flags axis={axis} timeline={timeline} moves={moves} />
      {hover && <div className="hairline" style={{ left: xOf(axis, secondsAt(hover)) }} />}
      {hover && <Tooltip at={hover}>{describe(secondsAt(hover))}</Tooltip>}
    </div>
  );
}

/** The small signs above the ruler. */
function Flags({ axis, timeline, moves }: { axis: Axis; timeline?: Timeline; moves: Moves }) {
  const { state, info, go } = useSession();
  const flag = (kind: string, seconds: number, title: string, act: (extend: boolean) => void) => (
    <button
      key={kind + title + seconds}
      className={`flag ${kind}`}
      tabIndex={-1}
      style={{ left: clamp(xOf(axis, seconds), 6, axis.width - 6) }}
      title={title}
      aria-label={title}
      onClick={(event) => act(event.shiftKey)}
    />
  );
  const noteFlag = (kind: string) => (note: Mark) =>
    flag(kind, note.at.seconds, titleOf(note), (extend) =>
      extend ? moves.extendTo(afterEvent(note.at)) : go({ at: afterEvent(note.at) }),
    );
  const shown = useSnapshot();
  const view = SNAPSHOT_VIEWS.includes(state.view) ? state.view : "holders";
  return (
    <>
      {timeline?.collections.map(noteFlag("collection"))}
      {timeline?.failures.map(noteFlag("failed"))}
      {info.snapshots
        // The snapshot of an idle process is later than its last event, where the timeline ends.
        .filter(({ seconds }) =>
          holds({ from: axis.from, to: axis.to + info.tick }, Math.min(seconds, info.summary.seconds)),
        )
        .map(({ seconds, when }) =>
          flag(
            view === state.view && atSeconds(seconds) === shown ? "snapshot shown" : "snapshot",
            seconds,
            `Snapshot ${when}, at ${formatSeconds(seconds)}`,
            () => go({ view, at: atSeconds(seconds), snapshot: atSeconds(seconds) }),
          ),
        )}
    </>
  );
}
