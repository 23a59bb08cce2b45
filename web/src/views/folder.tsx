import { useEffect, useState } from "react";
import { type Traces, messageOf, post } from "../model/api";
import { formatBytes, formatCount, formatSeconds } from "../model/format";
import { formatState, pageOf } from "../model/state";
import { useAnswer } from "../parts/answers";
import { Field } from "../parts/controls";
import { Header, StateBadge } from "../parts/header";
import { HelpButton } from "../parts/help";
import { useBeat } from "../parts/hooks";
import { Answered, Notice, Pager, isCurrent } from "../parts/notices";
import { RecordingButtons } from "../parts/recording";
import { Scrolling } from "../parts/scroll";
import { usePage } from "../parts/session";

export function FolderView() {
  const page = pageOf(usePage().state);
  const [renames, setRenames] = useState(0);
  const answer = useAnswer("traces", { page }, { round: useBeat(true) + renames });
  const listener = answer.value?.listener;
  useEffect(() => void (document.title = "Traces · memreel"), []);
  return (
    <>
      <Header end={<HelpButton />}>
        <h1>{answer.value?.folder}</h1>
        {listener && <span className="badge live">listening on {listener.address}</span>}
      </Header>
      <main>
        <Scrolling ready={isCurrent(answer)}>
          <Answered answer={answer} doing="Reading the folder">
            {(list) =>
              list.count === 0 ? (
                <Notice title="No traces here yet">
                  <code>
                    memreel record {listener ? `--connect ${listener.address}` : `-o ${list.folder}/app.reel`}{" "}
                    -- COMMAND
                  </code>
                </Notice>
              ) : (
                <>
                  <table className="roomy" aria-label="Traces">
                    <thead>
                      <tr>
                        <th>Trace</th>
                        <th>State</th>
                        {["Size", "Length", "Events", "Peak"].map((title) => (
                          <th key={title} className="figure">
                            {title}
                          </th>
                        ))}
                        <th className="wide">Command</th>
                        <th />
                      </tr>
                    </thead>
                    <tbody>
                      {list.traces.map((trace) => (
                        <TraceRow key={trace.name} trace={trace} onRenamed={() => setRenames(renames + 1)} />
                      ))}
                    </tbody>
                  </table>
                  <Pager list={list} shown={list.traces.length} />
                </>
              )
            }
          </Answered>
          {listener?.problems.map((problem, i) => (
            <p key={i} className="problem">
              {problem}
            </p>
          ))}
        </Scrolling>
      </main>
    </>
  );
}

interface TraceRowProps {
  trace: Traces["traces"][number];
  onRenamed: () => void;
}

function TraceRow({ trace, onRenamed }: TraceRowProps) {
  const [renaming, setRenaming] = useState(false);
  const [problem, setProblem] = useState("");
  const rename = (to: string) =>
    void post("rename", { trace: trace.name, to }).then(onRenamed, (error: unknown) =>
      setProblem(messageOf(error)),
    );
  const readable = trace.state !== "unreadable";
  const figures = readable
    ? [
        formatBytes(trace.bytes),
        formatSeconds(trace.seconds),
        formatCount(trace.events),
        formatBytes(trace.peak_bytes),
      ]
    : ["", "", "", ""];
  return (
    <tr>
      <td onBlur={() => setRenaming(false)}>
        {renaming && (
          <Field
            autoFocus
            aria-label="New name"
            value={trace.name}
            onEnter={(to) => (to ? rename(to) : setProblem("A trace needs a name."))}
          />
        )}
        {!renaming &&
          (readable ? (
            <a
              href={formatState({
                trace: trace.name,
                ...(trace.state === "recording" && { view: "flame", at: "end" }),
              })}
            >
              {trace.name}
            </a>
          ) : (
            trace.name
          ))}
      </td>
      <td>
        <StateBadge {...trace} />
      </td>
      {figures.map((figure, i) => (
        <td key={i} className="figure">
          {figure}
        </td>
      ))}
      <td className="wide">
        {problem || !readable ? (
          <span className="error" role="alert" title={problem || trace.problem}>
            {problem || trace.problem}
          </span>
        ) : (
          <code title={trace.command}>{trace.command}</code>
        )}
      </td>
      <td className="figure">
        {trace.state === "recording" && <RecordingButtons trace={trace.name} />}
        {readable && trace.state !== "recording" && (
          <button
            onClick={() => {
              setProblem("");
              setRenaming(true);
            }}
          >
            Rename
          </button>
        )}
      </td>
    </tr>
  );
}
