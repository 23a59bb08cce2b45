import type { Moment, SiteCurves, Timeline } from "../../model/api";
import { OTHER_COLOUR, heapColour } from "../../model/colours";
import { formatCount } from "../../model/format";
import { MOST_SERIES, colourOfHeap } from "../../model/layers";
import { exactly } from "../../model/state";
import { Bytes, Segments, Sum, Swatch } from "../controls";
import { useSession } from "../session";

interface LegendProps {
  moment?: Moment;
  timeline?: Timeline;
  drawsResident: boolean;
}

/** Every heap with its live bytes at the cursor. A click selects one for all views. */
export function Legend({ moment, timeline, drawsResident }: LegendProps) {
  const { state, go, info, theme } = useSession();
  const heaps = [...info.heaps].sort((a, b) => Number(b.in_total) - Number(a.in_total));
  // The view of resident memory has the figure of a residency sample, and a second one would only puzzle.
  const resident = state.view === "resident" ? null : moment?.resident_bytes;
  return (
    <div className="legend-row">
      <div className="legend" role="group" aria-label="Heaps">
        <button
          aria-pressed={!state.heap}
          title="A heap that is carved from another counts in both"
          onClick={() => go({ heap: "" })}
        >
          All heaps {moment && <Sum value={moment.total_bytes} />}
        </button>
        {heaps.map((heap, rank) => {
          const bytes = moment?.heap_bytes[heap.id];
          return (
            <button
              key={heap.id}
              aria-pressed={state.heap === heap.name}
              title={heap.in_total ? "Show only this heap" : "The address space, which no total includes"}
              onClick={() => go({ heap: state.heap === heap.name ? "" : heap.name })}
            >
              {state.stack !== "sites" && (
                <Swatch colour={rank < MOST_SERIES ? colourOfHeap(heap, info, theme) : OTHER_COLOUR} />
              )}
              <span className="clip">{heap.name}</span>{" "}
              {bytes !== undefined && (heap.in_total ? <Sum value={bytes} /> : <Bytes value={bytes} />)}
            </button>
          );
        })}
        {info.heap_count > heaps.length && (
          <span>and {formatCount(info.heap_count - heaps.length)} smaller heaps</span>
        )}
        {Boolean(timeline?.resident.length) && (
          <button
            className={drawsResident ? "" : "dim"}
            title={`Resident memory when it was last read, without the recorder's own. Click to ${drawsResident ? "hide" : "draw"} it`}
            onClick={() => go({ rss: drawsResident ? "off" : "on" })}
          >
            {drawsResident && <span className="swatch dashed" />} RSS{" "}
            {typeof resident === "number" && <Bytes value={resident} />}
          </button>
        )}
        <span>
          <Swatch colour="var(--rate)" /> allocations per second
        </span>
        {Boolean(timeline?.failures.length) && (
          <span>
            <span className="swatch failed" /> failed allocation
          </span>
        )}
        {info.snapshots.length > 0 && (
          <span>
            <span className="swatch snapshot" /> snapshot
          </span>
        )}
      </div>
      <Segments
        label="Stack the timeline"
        value={state.stack}
        options={{ heaps: "By heap", sites: "By site" }}
        onChange={(stack) => go({ stack })}
      />
    </div>
  );
}

/** The functions that the timeline is stacked by. A click shows one's stacks in the flame graph. */
export function SiteLegend({ sites }: { sites?: SiteCurves }) {
  const { state, go, theme } = useSession();
  const view = state.view === "table" ? "table" : "flame";
  return (
    <div className="legend sites" role="group" aria-label="Largest sites">
      {sites?.series.map(({ function: named }, i) =>
        named ? (
          <button
            key={i}
            title={named.whole}
            disabled={!named.whole}
            onClick={() => go({ view, focus: [exactly(named.whole)], root: "" })}
          >
            <Swatch colour={heapColour(i, theme)} />
            <span className="clip">{named.name.split("::").slice(-2).join("::")}</span>
          </button>
        ) : (
          <span key={i}>
            <Swatch colour={OTHER_COLOUR} /> other sites
            {!sites.exact && ", at intervals: zoom in for every spike"}
          </span>
        ),
      )}
    </div>
  );
}
