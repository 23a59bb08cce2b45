import type { Heap, Info, Moment } from "../model/api";
import { OTHER_COLOUR, type Theme, heapColour } from "../model/colours";
import { formatCount } from "../model/format";
import { Bytes, Swatch } from "./controls";
import { useSession } from "./session";

/** The timeline has ten series. If there are more heaps, the last stands for all the rest. */
const MOST_SERIES = 10;

export function colourOfHeap(heap: Heap | undefined, info: Info, theme: Theme) {
  const counted = info.heaps.filter(({ in_total }) => in_total);
  const rank = heap ? counted.indexOf(heap) : -1;
  return counted.length > MOST_SERIES && rank >= MOST_SERIES - 1 ? OTHER_COLOUR : heapColour(rank, theme);
}

interface LegendProps {
  moment?: Moment;
  hasResident: boolean;
  drawsResident: boolean;
}

/** Every heap with its live bytes at the cursor. A click selects one for all views. */
export function Legend({ moment, hasResident, drawsResident }: LegendProps) {
  const { state, go, info, theme } = useSession();
  const heaps = [...info.heaps].sort((a, b) => Number(b.in_total) - Number(a.in_total));
  const choose = (heap: string) => go({ heap, root: "", selected: "", window: "", picked: "" });
  const figure = (bytes?: number | null) => typeof bytes === "number" && <Bytes value={bytes} />;
  return (
    <div className="legend" role="group" aria-label="Heaps">
      <button
        aria-pressed={!state.heap}
        title="A heap that is carved from another counts in both"
        onClick={() => choose("")}
      >
        All heaps {figure(moment?.total_bytes)}
      </button>
      {heaps.map((heap, rank) => (
        <button
          key={heap.id}
          aria-pressed={state.heap === heap.name}
          title={heap.in_total ? "Show only this heap" : "The address space, which no total includes"}
          onClick={() => choose(state.heap === heap.name ? "" : heap.name)}
        >
          <Swatch colour={rank < MOST_SERIES ? colourOfHeap(heap, info, theme) : OTHER_COLOUR} />
          <span className="clip">{heap.name}</span> {figure(moment?.heap_bytes[heap.id])}
        </button>
      ))}
      {info.heap_count > heaps.length && (
        <span>and {formatCount(info.heap_count - heaps.length)} smaller heaps</span>
      )}
      {hasResident && (
        <button
          className={drawsResident ? "" : "dim"}
          title={`Resident memory when it was last read, without the recorder's own. Click to ${drawsResident ? "hide" : "draw"} it`}
          onClick={() => go({ rss: drawsResident ? "off" : "on" })}
        >
          {drawsResident && <span className="swatch dashed" />} RSS {figure(moment?.resident_bytes)}
        </button>
      )}
      <span>
        <Swatch colour="var(--rate)" /> allocations per second
      </span>
    </div>
  );
}
