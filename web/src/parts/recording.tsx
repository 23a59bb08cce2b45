import { useState } from "react";
import { type Recording, type Traces, messageOf, post } from "../model/api";
import { useAnswer } from "./answers";
import { Field } from "./controls";

const MEANINGS = {
  complete: "The whole recording",
  recording: "It is still growing",
  stopped: "The recording was stopped before the program ended",
  "cut short": "The file ends before the recording did",
  "lost events": "Some events could not be recorded",
  damaged: "Only what comes before the damage is shown",
  unreadable: "It cannot be opened",
};

export function StateBadge({ summary: { state, problem } }: { summary: Traces["traces"][number] }) {
  const tone = state === "recording" ? "live" : state === "complete" ? "" : "warning";
  return (
    <span className={`badge ${tone}`} title={[MEANINGS[state], problem].filter(Boolean).join(": ")}>
      {state}
    </span>
  );
}

export function RecordingButtons({ recording }: { recording: Recording }) {
  const [problem, setProblem] = useState("");
  const send = (action: "mark" | "stop", name = "") =>
    void post(action, { id: recording.id, name }).then(
      () => setProblem(""),
      (error: unknown) => setProblem(messageOf(error)),
    );
  return (
    <span className="row">
      {recording.takes_marks && (
        <Field
          aria-label="Add a mark"
          placeholder="Add a mark ↵"
          size={14}
          value=""
          onEnter={(name) => send("mark", name)}
        />
      )}
      <button onClick={() => send("stop")}>Stop</button>
      {problem && (
        <span className="error" role="alert">
          {problem}
        </span>
      )}
    </span>
  );
}

/** The controls to mark and stop a recording. They appear only if this viewer is recording the trace. */
export function RecordingControls({ trace }: { trace: string }) {
  const listener = useAnswer("traces", { brief: 1 }).value?.listener;
  const recording = listener?.recordings.find((known) => known.trace === trace);
  return recording ? <RecordingButtons recording={recording} /> : null;
}
