import type { ReactNode } from "react";
import type { Info } from "../model/api";
import { counted, formatBytes, formatSeconds } from "../model/format";
import { formatState } from "../model/state";
import { IconButton } from "./controls";
import { RecordingControls, StateBadge } from "./recording";
import { usePage } from "./session";

export function Header({ inFolder, children }: { inFolder?: boolean; children?: ReactNode }) {
  const { state, switchTheme, showHelp } = usePage();
  return (
    <header className="top">
      <span className="brand">
        <img src="icon.svg" alt="" />
        memreel
      </span>
      {inFolder && <a href={formatState({})}>All traces</a>}
      {!inFolder && state.trace && <a href={formatState({})}>First process</a>}
      {children}
      <span className="push" />
      <IconButton icon="theme" label="Light or dark" shortcut="t" onClick={switchTheme} />
      <IconButton icon="help" label="Help" shortcut="?" onClick={showHelp} />
    </header>
  );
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
        {[
          summary.state === "recording"
            ? `current up to ${formatSeconds(summary.current_until_seconds)}`
            : formatSeconds(summary.seconds),
          counted(summary.events, "event"),
          summary.ending,
        ]
          .filter(Boolean)
          .join(" · ")}
      </span>
      {summary.state !== "complete" && <StateBadge summary={summary} />}
      {summary.state === "recording" && <RecordingControls trace={summary.name} />}
      {info.sample_gap > 0 && (
        <span
          className="badge warning"
          title="Figures are estimates, and most small blocks are missing from the address views"
        >
          sampled, every {formatBytes(info.sample_gap)}
        </span>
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
