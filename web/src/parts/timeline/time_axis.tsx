// What lies over the timeline's plots, in the viewer and in a saved page alike.
import type { Mark } from "../../model/api";
import { formatCount, formatSeconds, formatTick } from "../../model/format";
import { type PlacedMark, placeMarks } from "../../model/marks";
import { type Span, clamp, holds, ticksOf } from "../../model/time";
import { widthOfText } from "../canvas";

/** The style sheet has the same as `--lane`. */
export const LANE_HEIGHT = 15;
const LABEL_PADDING = 12;

export interface Axis extends Span {
  width: number;
}

export const xOf = ({ from, to, width }: Axis, seconds: number) => (width * (seconds - from)) / (to - from);

export const placedOn = (axis: Axis, marks: Mark[]) =>
  placeMarks(
    marks,
    (seconds) => xOf(axis, seconds),
    axis.width,
    (name) => Math.ceil(widthOfText(name, 11)) + LABEL_PADDING,
  );

export function titleOf(mark: Mark) {
  const more = mark.count > 1 ? ` and ${formatCount(mark.count - 1)} more` : "";
  return `${mark.name} at ${formatSeconds(mark.at.seconds)}${more}`;
}

export function Marks({ placed, onClick }: { placed: PlacedMark[]; onClick?: (mark: Mark) => void }) {
  return placed.map(({ mark, x, label }) => (
    <div
      key={mark.at.event}
      className={`mark ${placed.length > 40 ? "crowded" : ""}`}
      style={{ left: x, top: LANE_HEIGHT * (label?.lane ?? 1) }}
    >
      <button
        tabIndex={-1}
        className={label && label.left < x ? "flipped" : ""}
        style={label && { left: label.left - x, width: label.width }}
        title={titleOf(mark)}
        onClick={() => onClick?.(mark)}
      >
        {label && mark.name}
      </button>
    </div>
  ));
}

export function Ruler({ axis, title }: { axis: Axis; title?: string }) {
  const { step, times } = ticksOf(axis, axis.width / 110);
  return (
    <div className="ruler" title={title}>
      {times.map((time) => (
        <span key={time} style={{ left: xOf(axis, time) }}>
          {xOf(axis, time) < axis.width - 50 && formatTick(time, step, axis.to)}
        </span>
      ))}
    </div>
  );
}

export function Cursor({ axis, whole, seconds }: { axis: Axis; whole: Span; seconds: number }) {
  const x = xOf(axis, seconds);
  return (
    <div
      className="cursor"
      role="slider"
      tabIndex={0}
      aria-label="Cursor"
      aria-valuemin={whole.from}
      aria-valuemax={whole.to}
      aria-valuenow={seconds}
      aria-valuetext={formatSeconds(seconds)}
      style={{ left: holds({ from: -1, to: axis.width + 1 }, x) ? clamp(x, 1, axis.width - 1) : -99 }}
    />
  );
}
