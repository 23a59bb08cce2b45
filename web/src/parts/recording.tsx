import { useState } from "react";
import { messageOf, post } from "../model/api";
import { Field } from "./controls";
import { Busy } from "./notices";

/** Acts on the recording that is writing a trace, as `memreel mark`, `snapshot` and `stop` do. */
export function RecordingButtons({ trace }: { trace: string }) {
  const [outcome, setOutcome] = useState<{ busy?: boolean; problem?: string }>({});
  const send = (action: "mark" | "snapshot" | "stop", name = "") => {
    setOutcome({ busy: true });
    post(action, { trace, name }).then(
      () => setOutcome({}),
      (error: unknown) => setOutcome({ problem: messageOf(error) }),
    );
  };
  return (
    <span className="row recording">
      <Busy on={outcome.busy === true} />
      <Field
        aria-label="Add a mark"
        placeholder="Add a mark ↵"
        size={12}
        value=""
        onEnter={(name) => name && send("mark", name)}
      />
      <button
        disabled={outcome.busy}
        title="Pauses the program, and records what points to what"
        onClick={() => send("snapshot")}
      >
        Snapshot
      </button>
      <button title="Ends the recording. The program runs on" onClick={() => send("stop")}>
        Stop
      </button>
      {outcome.problem && (
        <span className="error clip" role="alert" title={outcome.problem}>
          {outcome.problem}
        </span>
      )}
    </span>
  );
}
