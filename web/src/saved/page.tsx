import { useEffect, useMemo, useRef } from "react";
import { formatBytes, formatCount } from "../model/format";
import { heapLayers } from "../model/layers";
import type { Saved } from "../model/saved";
import { afterEvent, suitsResident, wholeSpan } from "../model/time";
import { pointIn } from "../parts/canvas";
import { Swatch } from "../parts/controls";
import { type Evidence, FindingsSheet } from "../parts/findings";
import { Header, TraceTitle } from "../parts/header";
import { useSize } from "../parts/hooks";
import { ProcessTable } from "../parts/process_table";
import { Scrolling } from "../parts/scroll";
import { InfoContext, usePage } from "../parts/session";
import { Tabs, type View } from "../parts/tabs";
import { Cursor, Marks, Ruler, placedOn, xOf } from "../parts/timeline/time_axis";
import { TimelinePlots } from "../parts/timeline/timeline_plots";
import { SavedContext, toGraph, useSaved } from "./context";
import { SavedGraphView } from "./graph";

const nameOf = ({ info }: Saved["traces"][number]) => info.summary.name;

export function SavedPage({ saved }: { saved: Saved }) {
  const { state } = usePage();
  const trace = saved.traces.find((one) => nameOf(one) === state.trace) ?? saved.traces[0];
  const context = useMemo(() => ({ saved, trace }), [saved, trace]);
  useEffect(() => void (document.title = `${nameOf(trace)} · memreel`), [trace]);
  const processes: View[] =
    saved.processes.count > 1
      ? [{ id: "processes", title: "Processes", key: "7", Contents: SavedProcesses }]
      : [];
  return (
    <SavedContext.Provider value={context}>
      <InfoContext.Provider value={trace.info}>
        <Header end={<About />}>
          <TraceTitle info={trace.info} />
          {saved.heap && <span className="badge">only the heap {saved.heap}</span>}
        </Header>
        <SavedTimeline />
        <Tabs
          views={[
            { id: "findings", title: "Findings", key: "r", Contents: SavedFindings },
            { id: "flame", title: "Flame graphs", key: "1", Contents: SavedGraphView },
            ...processes,
          ]}
        />
      </InfoContext.Provider>
    </SavedContext.Provider>
  );
}

function About() {
  return (
    <details className="popover">
      <summary className="badge">About</summary>
      <div>
        <p>
          This page is a summary. With the trace itself, <code>memreel view</code> shows every instant. It has
          these libraries:
        </p>
        <pre>{useSaved().saved.licences}</pre>
      </div>
    </details>
  );
}

function SavedTimeline() {
  const { go, theme } = usePage();
  const { trace, graph } = useSaved();
  const { info, timeline, graphs } = trace;
  const box = useRef<HTMLDivElement>(null);
  const whole = wholeSpan(info.summary);
  const axis = { from: timeline.from, to: timeline.to, width: useSize(box).width };
  const stacked = useMemo(
    () => ({ from: timeline.from, to: timeline.to, layers: heapLayers(timeline, info, theme) }),
    [timeline, info, theme],
  );
  const withResident = timeline.resident.length > 0 && suitsResident(timeline);
  const showNearest = (x: number, id?: string) => {
    const distance = (one: (typeof graphs)[number]) =>
      one.id === id ? -1 : Math.abs(xOf(axis, one.seconds) - x);
    const [nearest] = graphs
      .filter((one) => one.id !== "allocations")
      .sort((a, b) => distance(a) - distance(b));
    if (nearest) go(toGraph(nearest.id));
  };
  return (
    <section className="timeline saved" aria-label="Timeline">
      <TimelinePlots {...{ timeline, stacked, withResident }} span={axis}>
        <div
          className="tracks"
          ref={box}
          title="Click for the nearest flame graph"
          onClick={(event) =>
            (event.target as Element).closest(".mark") ?? showNearest(pointIn(event.currentTarget, event).x)
          }
        >
          <Marks
            placed={placedOn(axis, timeline.marks)}
            onClick={({ at }) => showNearest(xOf(axis, at.seconds), afterEvent(at))}
          />
          <Ruler axis={axis} />
          {graph && <Cursor {...{ axis, whole }} seconds={graph.seconds} />}
        </div>
      </TimelinePlots>
      <div className="legend">
        {stacked.layers.map(({ name, colour, bytes }, i) => (
          <span key={i}>
            <Swatch colour={colour} /> <span className="clip">{name}</span> up to{" "}
            {formatBytes(Math.max(...bytes))}
          </span>
        ))}
        {withResident && (
          <span>
            <span className="swatch dashed" /> RSS
          </span>
        )}
        <span>
          <Swatch colour="var(--rate)" /> allocations per second
        </span>
      </div>
    </section>
  );
}

function SavedFindings() {
  const { saved, trace } = useSaved();
  const evidence: Evidence = {
    graph: (graph, site) => ({ ...toGraph(graph), search: site?.name ?? "", root: "", selected: "" }),
    view: () => undefined,
    hasTrace: (name) => saved.traces.some((one) => nameOf(one) === name),
  };
  return (
    <Scrolling ready>
      <FindingsSheet findings={trace.findings} evidence={evidence} />
    </Scrolling>
  );
}

function SavedProcesses() {
  const { processes, traces } = useSaved().saved;
  const unlisted = processes.count - processes.processes.length;
  return (
    <Scrolling ready>
      <ProcessTable family={processes} canOpen={(name) => traces.some((one) => nameOf(one) === name)} />
      {unlisted > 0 && <p className="pager">and {formatCount(unlisted)} smaller</p>}
    </Scrolling>
  );
}
