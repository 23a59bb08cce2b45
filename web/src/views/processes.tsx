import { useState } from "react";
import type { Process, Processes } from "../model/api";
import { formatBytes, formatCount, formatSeconds } from "../model/format";
import { formatState } from "../model/state";
import { useAnswer } from "../parts/answers";
import { Bytes, Figures } from "../parts/controls";
import { Answered, Pager } from "../parts/notices";
import { useSession } from "../parts/session";
import { useSeconds } from "../parts/time";

const DEEPEST_INDENT = 12;

export function ProcessesView() {
  const { state } = useSession();
  const [page, setPage] = useState(0);
  const answer = useAnswer("processes", { trace: state.trace, page });
  const cursor = useSeconds(state.at) ?? 0;
  return (
    <div className="pane scrolls">
      <Answered answer={answer} doing="Opening the other traces">
        {(family) => (
          <>
            <div className="sheet">
              <Figures>
                {{
                  Processes: formatCount(family.count),
                  "Combined peak": <Bytes value={family.peak.bytes} />,
                  At: formatSeconds(family.peak.seconds),
                  "Running then": formatCount(family.peak.running),
                }}
              </Figures>
            </div>
            <table aria-label="Processes">
              <thead>
                <tr>
                  <th className="figure">PID</th>
                  <th className="wide">Command</th>
                  <th>Lifetime, of {formatSeconds(family.seconds)}</th>
                  <th className="figure">Length</th>
                  <th className="figure">Peak heap</th>
                  <th className="figure">Peak RSS</th>
                  <th>Ending</th>
                </tr>
              </thead>
              <tbody>
                {family.processes.map((process) => (
                  <ProcessRow key={process.trace} process={process} family={family} cursor={cursor} />
                ))}
              </tbody>
            </table>
            <Pager list={family} shown={family.processes.length} page={page} onPage={setPage} />
            {family.problems.map((problem) => (
              <p key={problem} className="problem">
                {problem}
              </p>
            ))}
          </>
        )}
      </Answered>
    </div>
  );
}

function ProcessRow({ process, family, cursor }: { process: Process; family: Processes; cursor: number }) {
  const { summary } = useSession().info;
  const share = (seconds: number) => `${(100 * seconds) / (family.seconds || 1)}%`;
  return (
    <tr aria-selected={process.trace === summary.name}>
      <td className="figure dim">{process.pid || ""}</td>
      <td className="wide" style={{ paddingLeft: 12 + 16 * Math.min(process.depth, DEEPEST_INDENT) }}>
        <a className="mono" title={process.command} href={formatState({ trace: process.trace })}>
          {process.command || process.trace}
        </a>
      </td>
      <td>
        <div className="lifespan">
          <span style={{ left: share(process.from), width: share(process.to - process.from) }} />
          <i style={{ left: share(family.start + cursor) }} />
        </div>
      </td>
      <td className="figure">{formatSeconds(process.to - process.from)}</td>
      <td className="figure">
        {process.inherited_bytes > 0 && (
          <span className="dim">{formatBytes(process.inherited_bytes)} inherited + </span>
        )}
        <Bytes value={process.peak_bytes} />
      </td>
      <td className="figure">
        {process.peak_resident_bytes !== null && <Bytes value={process.peak_resident_bytes} />}
      </td>
      <td className="dim">{process.ending}</td>
    </tr>
  );
}
