import { useLayoutEffect, useRef } from "react";
import uPlot from "uplot";
import type { Span } from "../../model/time";
import { cssValue } from "../canvas";
import { useLatest, useSize } from "../hooks";
import { usePage } from "../session";

/** The width of the scale at the left. The style sheet has the same as `--gutter`. */
const GUTTER = 64;

export interface Curves extends Span {
  /** A value for each column of equal width. Later ones are drawn over earlier ones. */
  areas: { values: number[]; colour: string }[];
  /** Samples, each of which holds until the next. */
  line?: { points: [seconds: number, value: number][]; colour: string };
}

interface PlotProps {
  curves: Curves;
  span: Span;
  format: (value: number) => string;
  binary?: boolean;
}

function dataOf({ from, to, areas, line }: Curves) {
  const columns = areas[0]?.values.length ?? 0;
  const times = Array.from(
    { length: columns + 1 },
    (_, column) => from + ((to - from) * column) / (columns || 1),
  );
  const points = line?.points ?? [];
  const series = [
    ...areas.map(({ values }) => [times, [...values, values.at(-1) ?? 0]]),
    [points.map(([seconds]) => seconds), points.map(([, value]) => value)],
  ];
  return [null, ...series] as unknown as uPlot.AlignedData;
}

function highestOf({ areas, line }: Curves) {
  const values = [...areas.flatMap((area) => area.values), ...(line?.points.map(([, value]) => value) ?? [])];
  return values.reduce((most, value) => Math.max(most, value), 1);
}

/** At least `count` round values below `most`, and at least one. */
function gridLines(most: number, count: number, binary: boolean) {
  const rough = Math.max(1, (0.9 * most) / Math.max(1, count));
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = binary
    ? 2 ** Math.floor(Math.log2(rough))
    : power * ([5, 2].find((factor) => factor * power <= rough) ?? 1);
  return Array.from(
    { length: count === 0 ? 1 : Math.floor((0.96 * most) / step) },
    (_, line) => (line + 1) * step,
  );
}

/** Curves over time, which have no cursor or legend of their own. */
export function Plot({ curves, span, format, binary = false }: PlotProps) {
  const { theme } = usePage();
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const { width, height } = useSize(box);
  const latest = useLatest({ curves, span });
  const colours = curves.areas.map((area) => area.colour).join("|");
  const lineColour = curves.line?.colour;

  useLayoutEffect(() => {
    if (!box.current || width === 0) return;
    const facets = [{ scale: "x" }, { scale: "y" }];
    const areas = (colours ? colours.split("|") : []).map((fill) => {
      return { facets, fill, width: 0, paths: uPlot.paths.stepped?.({ align: 1 }), points: { show: false } };
    });
    const scale: uPlot.Axis = {
      ...{ size: GUTTER, gap: 6, font: `11px ${cssValue("--sans")}`, stroke: cssValue("--dim") },
      splits: (_, _axis, _least, most) => gridLines(most, Math.floor(height / 44), binary),
      filter: (_, values) => values,
      ticks: { show: false },
      grid: { stroke: cssValue("--grid"), width: 1 },
      values: (_, values) => values.map((value) => (value > 0 ? format(value) : "")),
    };
    const chart = new uPlot(
      {
        ...{
          width,
          height,
          mode: 2,
          padding: [4, 0, 0, 0],
          legend: { show: false },
          cursor: { show: false },
        },
        scales: {
          x: { time: false, range: () => [latest.current.span.from, latest.current.span.to] },
          y: { range: () => [0, 1.04 * highestOf(latest.current.curves)] },
        },
        axes: [{ show: false }, scale],
        series: [
          {},
          ...areas,
          {
            facets,
            stroke: lineColour,
            width: 1.5,
            dash: [4, 3],
            paths: uPlot.paths.stepped?.({ align: 1 }),
            points: { show: false },
          },
        ],
      },
      dataOf(latest.current.curves),
      box.current,
    );
    plot.current = chart;
    return () => chart.destroy();
  }, [width, height, theme, colours, lineColour, format, binary, latest]);

  useLayoutEffect(() => plot.current?.setData(dataOf(curves)), [curves, span.from, span.to]);
  return <div className="plot" ref={box} />;
}
