// What the timeline stacks.
import type { Heap, Info, SiteCurves, Timeline } from "./api";
import { OTHER_COLOUR, type Theme, heapColour } from "./colours";
import { stackSeries } from "./time";

/** The timeline has ten series. If there are more heaps, the last stands for all the rest. */
export const MOST_SERIES = 10;

export interface Layer {
  name: string;
  colour: string;
  bytes: number[];
  /** Its upper edge. */
  values: number[];
}

export function colourOfHeap(heap: Heap | undefined, info: Info, theme: Theme) {
  const counted = info.heaps.filter(({ in_total }) => in_total);
  const rank = heap ? counted.indexOf(heap) : -1;
  return counted.length > MOST_SERIES && rank >= MOST_SERIES - 1 ? OTHER_COLOUR : heapColour(rank, theme);
}

export function heapLayers({ series, total }: Timeline, info: Info, theme: Theme): Layer[] {
  const tops = stackSeries(series, total);
  return series.map(({ heap: id, bytes }, i) => {
    const heap = info.heaps.find((known) => known.id === id);
    return {
      name: heap?.name ?? "other heaps",
      colour: colourOfHeap(heap, info, theme),
      bytes,
      values: tops[i] ?? [],
    };
  });
}

export function siteLayers({ series }: SiteCurves, theme: Theme): Layer[] {
  const tops = stackSeries(series);
  return series.map((one, i) => ({
    name: one.function?.name ?? "other sites",
    colour: one.function ? heapColour(i, theme) : OTHER_COLOUR,
    bytes: one.bytes,
    values: tops[i] ?? [],
  }));
}

/** Allocations per second, for each column. */
export const ratesOf = ({ from, to, allocations }: Timeline) =>
  allocations.map((count) => (count * allocations.length) / (to - from));
