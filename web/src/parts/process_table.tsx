import type { ReactNode } from "react";
import type { Process, Processes } from "../model/api";
import { formatBytes, formatCount, formatSeconds } from "../model/format";
import { formatState } from "../model/state";
import { Bytes, Figures, Sum } from "./controls";
import { useSession } from "./session";

const DEEPEST_INDENT = 12;

interface ProcessTableProps {
  family: Processes;
  /** In the viewed trace's own time. */
  cursor?: number;
  heading?: (column: string, title: string) => ReactNode;
  canOpen?: (trace: string) => boolean;
}

export function ProcessTable({
  family,
  cursor,
  heading = (_, title) => title,
  canOpen = () => true,
}: ProcessTableProps) {
  return (
    <>
      <div className="sheet">
        <Figures>
          {{
            Processes: formatCount(family.count),
            "Combined peak": <Sum value={family.peak.bytes} />,
            At: formatSeconds(family.peak.seconds),
            "Running then": formatCount(family.peak.running),
            Largest: canOpen(family.largest) ? (
              <a href={formatState({ trace: family.largest })}>{family.largest}</a>
            ) : (
              family.largest
            ),
          }}
        </Figures>
      </div>
      <table aria-label="Processes">
        <thead>
          <tr>
            <th className="figure">{heading("pid", "PID")}</th>
            <th className="wide">{heading("command", "Command")}</th>
            <th>{heading("tree", `Lifetime, of ${formatSeconds(family.seconds)}`)}</th>
            <th className="figure">{heading("length", "Length")}</th>
            <th className="figure">{heading("heap", "Peak heap")}</th>
            <th className="figure">{heading("resident", "Peak RSS")}</th>
            <th>Ending</th>
          </tr>
        </thead>
        <tbody>
          {family.processes.map((process) => (
            <ProcessRow key={process.trace} {...{ process, family, cursor }} opens={canOpen(process.trace)} />
          ))}
        </tbody>
      </table>
      {family.problems.map((problem) => (
        <p key={problem} className="problem">
          {problem}
        </p>
      ))}
    </>
  );
}

function ProcessRow({
  process,
  family,
  cursor,
  opens,
}: { process: Process; opens: boolean } & ProcessTableProps) {
  const { state, info } = useSession();
  const share = (seconds: number) => `${(100 * seconds) / (family.seconds || 1)}%`;
  // Only in the order of the tree does a process stand under its parent.
  const indent = state.sort ? 0 : Math.min(process.depth, DEEPEST_INDENT);
  return (
    <tr aria-selected={process.trace === info.summary.name}>
      <td className="figure dim">{process.pid || ""}</td>
      <td className="wide" style={{ paddingLeft: 12 + 16 * indent }}>
        <span className="row">
          <a
            className="mono clip"
            title={process.command}
            href={opens ? formatState({ trace: process.trace }) : undefined}
          >
            {process.command || process.trace}
          </a>
          {process.trace === family.largest && family.count > 1 && (
            <span className="badge warning">largest</span>
          )}
        </span>
      </td>
      <td>
        <div className="lifespan">
          <span style={{ left: share(process.from), width: share(process.to - process.from) }} />
          {cursor !== undefined && <i style={{ left: share(family.start + cursor) }} />}
        </div>
      </td>
      <td className="figure">{formatSeconds(process.to - process.from)}</td>
      <td className="figure">
        {process.inherited_bytes > 0 && (
          <span className="dim">{formatBytes(process.inherited_bytes)} inherited + </span>
        )}
        <Sum value={process.peak_bytes} />
      </td>
      <td className="figure">
        {process.peak_resident_bytes !== null && <Bytes value={process.peak_resident_bytes} />}
      </td>
      <td className="dim">{process.ending}</td>
    </tr>
  );
}
