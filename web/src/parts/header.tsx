import type { ReactNode } from "react";
import type { Info, Summary } from "../model/api";
import { counted, formatBytes, formatSeconds } from "../model/format";
import { IconButton } from "./controls";
import { usePage } from "./session";

const MEANINGS = {
  complete: "The whole recording",
  recording: "It is still growing",
  stopped: "The recording was stopped before the program ended",
  "cut short": "The file ends before the recording did",
  "lost events": "Some events could not be recorded",
  damaged: "Only what comes before the damage is shown",
  unreadable: "It cannot be opened",
};

export function StateBadge({ state, problem }: { state: keyof typeof MEANINGS; problem: string }) {
  const tone = state === "recording" ? "live" : state === "complete" ? "" : "warning";
  return (
    <span className={`badge ${tone}`} title={[MEANINGS[state], problem].filter(Boolean).join(": ")}>
      {state}
    </span>
  );
}

export function Header({ children, end }: { children?: ReactNode; end?: ReactNode }) {
  return (
    <header className="top">
      <span className="brand">memreel</span>
      {children}
      <span className="push" />
      <IconButton icon="theme" label="Light or dark" shortcut="t" onClick={usePage().switchTheme} />
      {end}
    </header>
  );
}

function lengthOf({ state, first_seconds, seconds, current_until_seconds }: Summary) {
  const kept = first_seconds > 0 ? `kept from ${formatSeconds(first_seconds)}` : "";
  if (state === "recording") return [kept, `current up to ${formatSeconds(current_until_seconds)}`];
  return [kept ? `${kept} to ${formatSeconds(seconds)}` : formatSeconds(seconds)];
}

export function TraceTitle({ info }: { info: Info }) {
  const { summary, baseline, caveats } = info;
  return (
    <>
      <h1>{summary.name}</h1>
      <code className="clip dim" title={summary.command}>
        {summary.command}
      </code>
      <span className="dim facts">
        {[...lengthOf(summary), counted(summary.events, "event"), summary.ending].filter(Boolean).join(" · ")}
      </span>
      {summary.state !== "complete" && <StateBadge {...summary} />}
      {info.sample_gap > 0 && (
        <span className="badge warning">≈ estimates: sampled every {formatBytes(info.sample_gap)}</span>
      )}
      {baseline && <span className="badge">against {baseline.name}</span>}
      {caveats.length > 0 && (
        <details className="popover">
          <summary className="badge warning">{counted(caveats.length, "blind spot")}</summary>
          <ul>
            {caveats.map((caveat, i) => (
              <li key={i}>{caveat}</li>
            ))}
          </ul>
        </details>
      )}
    </>
  );
}
