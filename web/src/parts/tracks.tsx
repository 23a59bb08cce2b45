import { type PointerEvent, type ReactNode, useRef, useState } from "react";
import type { Mark } from "../model/api";
import { formatCount, formatSeconds, formatTick } from "../model/format";
import { type Span, afterEvent, atSeconds, clamp, ticksOf } from "../model/time";
import { pointIn } from "./canvas";
import { type Pointer, Tooltip } from "./controls";
import { useSize, useWheel, zoomFactor } from "./hooks";
import { useSession } from "./session";
import { type Moves, selectRange, useVisibleSpan } from "./time";

interface TracksProps {
  marks: Mark[];
  collections: Mark[];
  cursor: number;
  range?: Span;
  moves: Moves;
  describe: (seconds: number) => ReactNode;
}

function titleOf(mark: Mark) {
  const more = mark.count > 1 ? ` and ${formatCount(mark.count - 1)} more` : "";
  return `${mark.name} at ${formatSeconds(mark.at.seconds)}${more}`;
}

/** What lies over the plots: marks, collections, ruler, cursor and range. It also handles the mouse. */
export function Tracks({ marks, collections, cursor, range, moves, describe }: TracksProps) {
  const { state, info, go, glide } = useSession();
  const span = useVisibleSpan();
  const box = useRef<HTMLDivElement>(null);
  const { width } = useSize(box);
  const [hover, setHover] = useState<Pointer>();
  /** With an anchor, the drag selects the range from there. */
  const drag = useRef<{ anchor?: string; anchorSeconds: number }>();

  const xOf = (seconds: number) => (width * (seconds - span.from)) / (span.to - span.from);
  const secondsAt = (pointer: Pointer) => {
    const share = box.current ? clamp(pointIn(box.current, pointer).x / width, 0, 1) : 0;
    return span.from + share * (span.to - span.from);
  };
  const timeAt = (seconds: number) => {
    if (seconds >= info.summary.seconds) return "end";
    return seconds <= 0 ? "start" : atSeconds(seconds);
  };

  const onDrag = (event: PointerEvent) => {
    if (!drag.current) return setHover({ clientX: event.clientX, clientY: event.clientY });
    const { anchor, anchorSeconds } = drag.current;
    const seconds = secondsAt(event);
    const time = timeAt(seconds);
    if (anchor === undefined || Math.abs(xOf(seconds) - xOf(anchorSeconds)) < 3) return glide({ at: time });
    glide(
      seconds < anchorSeconds ? selectRange(time, anchor, state.show) : selectRange(anchor, time, state.show),
    );
  };
  const onPress = (event: PointerEvent<HTMLElement>) => {
    const target = event.target as HTMLElement;
    if (event.button !== 0 || target.closest("button")) return;
    const seconds = secondsAt(event);
    if (range && target.dataset.edge === "since")
      drag.current = { anchor: state.until || "end", anchorSeconds: range.to };
    else if (range && target.dataset.edge)
      drag.current = { anchor: state.since || "start", anchorSeconds: range.from };
    else
      drag.current = {
        anchor: event.shiftKey || target.closest(".ruler") ? timeAt(seconds) : undefined,
        anchorSeconds: seconds,
      };
    event.currentTarget.setPointerCapture(event.pointerId);
    setHover(undefined);
    onDrag(event);
  };
  useWheel(box, (event) => {
    const sideways = event.shiftKey
      ? event.deltaY || event.deltaX
      : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
    if (sideways) moves.pan(sideways / width);
    else moves.scale(zoomFactor(event), secondsAt(event));
  });
  const onMark = (mark: Mark, extend: boolean) => {
    const at = afterEvent(mark.at);
    if (!extend) return go({ at });
    go(
      mark.at.seconds < cursor
        ? selectRange(at, state.at, state.show)
        : selectRange(state.at, at, state.show),
    );
  };

  const { step, times } = ticksOf(span, width / 110);
  return (
    <div
      className="tracks"
      ref={box}
      onPointerDown={onPress}
      onPointerMove={onDrag}
      onLostPointerCapture={() => (drag.current = undefined)}
      onPointerLeave={() => setHover(undefined)}
    >
      {marks.map((mark, i) => {
        const left = xOf(mark.at.seconds);
        const room = xOf(marks[i + 1]?.at.seconds ?? span.to) - left;
        const roomBefore = left - xOf(marks[i - 1]?.at.seconds ?? span.from);
        // A mark at the right edge has its name on the left, and leaves half the gap to its neighbour.
        const flipped = i === marks.length - 1 && room < 60 && roomBefore > 120;
        return (
          <div
            key={mark.at.event}
            className={`mark ${flipped ? "flipped" : ""} ${marks.length > 40 ? "crowded" : ""}`}
            style={{ left }}
          >
            <button
              tabIndex={-1}
              style={{ maxWidth: Math.max(4, flipped ? roomBefore / 2 : room - 1) }}
              title={titleOf(mark)}
              onClick={(event) => onMark(mark, event.shiftKey)}
            >
              {room > 32 || flipped ? mark.name : ""}
            </button>
          </div>
        );
      })}
      {collections.map((collection) => (
        <button
          key={collection.at.event}
          className="collection"
          tabIndex={-1}
          style={{ left: xOf(collection.at.seconds) }}
          title={titleOf(collection)}
          onClick={(event) => onMark(collection, event.shiftKey)}
        />
      ))}
      <div className="ruler" title="Drag here to select a range">
        {times.map((time) => (
          <span key={time} style={{ left: xOf(time) }}>
            {xOf(time) < width - 50 && formatTick(time, step, span.to)}
          </span>
        ))}
      </div>
      {range && (
        <div
          className="range"
          style={{
            left: clamp(xOf(range.from), -9, width + 9),
            right: clamp(width - xOf(range.to), -9, width + 9),
          }}
        >
          <span data-edge="since" />
          <span data-edge="until" />
        </div>
      )}
      <div
        className="cursor"
        role="slider"
        tabIndex={0}
        aria-label="Cursor"
        aria-valuemin={0}
        aria-valuemax={info.summary.seconds}
        aria-valuenow={cursor}
        aria-valuetext={formatSeconds(cursor)}
        style={{ left: cursor < span.from || cursor > span.to ? -99 : clamp(xOf(cursor), 1, width - 1) }}
      />
      {hover && <div className="hairline" style={{ left: xOf(secondsAt(hover)) }} />}
      {hover && <Tooltip at={hover}>{describe(secondsAt(hover))}</Tooltip>}
    </div>
  );
}
