import { type ReactNode, useMemo } from "react";
import type { Timeline } from "../../model/api";
import { formatCompact, formatRoundBytes } from "../../model/format";
import { type Layer, ratesOf } from "../../model/layers";
import type { Span } from "../../model/time";
import { cssValue } from "../canvas";
import { Plot } from "./plot";
import { useSession } from "../session";

const formatRate = (rate: number) => `${formatCompact(rate)}/s`;

export interface Stacked extends Span {
  layers: Layer[];
}

interface TimelinePlotsProps {
  timeline?: Timeline;
  stacked?: Stacked;
  withResident: boolean;
  span: Span;
  /** What lies over the plots. */
  children: ReactNode;
}

/** The live bytes, and under them the allocations per second. */
export function TimelinePlots({ timeline, stacked, withResident, span, children }: TimelinePlotsProps) {
  const { info, theme } = useSession();
  const curves = useMemo(() => {
    // The colours come from the style sheet, and so depend on the theme.
    if (!timeline || !stacked || !theme) return undefined;
    const line = { points: withResident ? timeline.resident : [], colour: cssValue("--text") };
    return {
      bytes: { ...stacked, areas: [...stacked.layers].reverse(), line },
      rate: {
        from: timeline.from,
        to: timeline.to,
        areas: [{ values: ratesOf(timeline), colour: cssValue("--rate") }],
      },
    };
  }, [timeline, stacked, withResident, theme]);
  return (
    <div className={`plots ${info.marks > 0 ? "marked" : ""}`}>
      {curves && <Plot curves={curves.bytes} span={span} format={formatRoundBytes} binary />}
      {curves && <Plot curves={curves.rate} span={span} format={formatRate} />}
      {children}
    </div>
  );
}
