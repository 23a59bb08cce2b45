import type { Instant, Summary, Timeline } from "./api";

/** In seconds. */
export interface Span {
  from: number;
  to: number;
}

export const clamp = (value: number, least: number, most: number) => Math.min(most, Math.max(least, value));

export const afterEvent = (instant: Pick<Instant, "event">) => `@${instant.event}`;
export const atSeconds = (seconds: number) => `${seconds.toFixed(9).replace(/\.?0+$/, "")}s`;

/** The number in a time such as `1.5s`. For a mark or an event, only the server knows it. */
export function secondsIn(time: string): number | undefined {
  return /^\d+(\.\d+)?s$/.test(time) ? parseFloat(time) : undefined;
}

/** A time as the command line takes it, from one as the page prints it or as it is written in many countries. */
export function typedTime(text: string): string {
  if (/^(@|event )[\d, ]+$/.test(text)) return `@${text.replace(/\D/g, "")}`;
  const [, number, unit = ""] = /^(\d*[.,]?\d+) *([a-zµ]*)$/.exec(text) ?? [];
  // With three digits after it, a comma may as well group thousands, and the server refuses it.
  if (!number || /^[1-9]\d{0,2},\d{3}$/.test(number)) return text;
  return number.replace(",", ".").replace(/^\./, "0.") + (unit.replace("µ", "u") || "s");
}

export const wholeSpan = ({ first_seconds: from, seconds: to }: Summary): Span => ({ from, to });
export const holds = ({ from, to }: Span, seconds: number) => seconds >= from && seconds <= to;

export function visibleSpan(zoom: { from: string; to: string }, whole: Span, tick: number): Span {
  const to = clamp(secondsIn(zoom.to) ?? whole.to, whole.from + tick, Math.max(whole.to, whole.from + tick));
  return { from: clamp(secondsIn(zoom.from) ?? whole.from, whole.from, to - tick), to };
}

/**
 * The zoom for a span, moved and cut to lie in the trace. A span of the whole trace is stored as no zoom,
 * so that the view grows with a trace that is being recorded.
 */
export function zoomTo({ from, to }: Span, whole: Span, tick: number) {
  const width = Math.max(to - from, 10 * tick);
  if (width >= (whole.to - whole.from) * 0.9999) return { from: "", to: "" };
  const start = clamp(from, whole.from, whole.to - width);
  return { from: atSeconds(start), to: atSeconds(start + width) };
}

/** Keeps `pivot` where it is on the screen. */
export function scaled({ from, to }: Span, factor: number, pivot: number): Span {
  return { from: pivot - (pivot - from) * factor, to: pivot + (to - pivot) * factor };
}

/** Round times in the span, about `count` of them. */
export function ticksOf({ from, to }: Span, count: number) {
  const rough = (to - from) / Math.max(1, count);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(from / step);
  const length = Math.max(0, Math.floor(to / step) - first + 1);
  return { step, times: Array.from({ length }, (_, i) => (first + i) * step) };
}

/** By default, resident memory is drawn only if its scale would not flatten the heaps. */
export function suitsResident({ total, resident }: Timeline): boolean {
  return Math.max(...resident.map(([, bytes]) => bytes)) <= 4 * Math.max(...total);
}

/**
 * The upper edge of each series when they are stacked. Heaps may peak at different moments of a column,
 * so their peaks are scaled down to add up to `total`, the most that they held together.
 */
export function stackSeries(series: { bytes: number[] }[], total?: number[]): number[][] {
  const sums: number[] = [];
  const tops = series.map(({ bytes }) =>
    bytes.map((value, column) => (sums[column] = (sums[column] ?? 0) + value)),
  );
  if (!total) return tops;
  return tops.map((top) => top.map((value, column) => (value * (total[column] ?? 0)) / (sums[column] || 1)));
}
