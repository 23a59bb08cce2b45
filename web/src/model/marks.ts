import type { Mark } from "./api";

export const LANES = 2;
/** How near the pointer must come to a mark, in pixels, for a range to end on it. */
const SNAP_DISTANCE = 8;
const WIDEST_LABEL = 140;
const NARROWEST_LABEL = 44;

/** A mark's line at `x`, and its label if there is room for one. All in pixels. */
export interface PlacedMark {
  mark: Mark;
  x: number;
  label?: { lane: number; left: number; width: number };
}

/**
 * A label stands to the right of its line, in the first lane where it hides no other. It is cut short only if it
 * would otherwise leave a later mark without any lane.
 */
export function placeMarks(
  marks: Mark[],
  xOf: (seconds: number) => number,
  room: number,
  widthOf: (name: string) => number,
): PlacedMark[] {
  const ends = Array.from({ length: LANES }, () => 0);
  return marks.map((mark, i) => {
    const x = xOf(mark.at.seconds);
    const rival = marks[i + LANES];
    const space = Math.max(NARROWEST_LABEL, rival ? xOf(rival.at.seconds) - x - 2 : Infinity);
    const width = Math.min(widthOf(mark.name), WIDEST_LABEL, space);
    const left = x + width > room ? x - width : x;
    const lane = ends.findIndex((end) => end <= Math.max(0, left));
    if (lane < 0) return { mark, x };
    ends[lane] = left + width + 2;
    return { mark, x, label: { lane, left, width } };
  });
}

/** The mark whose label is at `x` in that lane, or else the one whose line is nearest, if it is near. */
export function markAt(placed: PlacedMark[], x: number, lane: number): Mark | undefined {
  const labelled = placed.find(
    ({ label }) => label?.lane === lane && x >= label.left && x <= label.left + label.width,
  );
  const distance = (one: PlacedMark) => Math.abs(one.x - x);
  const near = placed
    .filter((one) => distance(one) <= SNAP_DISTANCE)
    .sort((a, b) => distance(a) - distance(b));
  return (labelled ?? near[0])?.mark;
}
