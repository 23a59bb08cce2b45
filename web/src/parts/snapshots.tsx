// What the views of a snapshot share.
import type { ReactNode } from "react";
import type { Info } from "../model/api";
import { formatBytes, formatSeconds } from "../model/format";
import { atSeconds } from "../model/time";
import { Notice } from "./notices";
import { useSession } from "./session";

export const SNAPSHOT_VIEWS = ["holders", "leaks", "waste"];

type Snapshot = Info["snapshots"][number];

export const timeOf = ({ seconds }: Snapshot) => atSeconds(seconds);

/**
 * The time of the snapshot that the user chose, or else as on the command line the last for leaks and the largest
 * for the rest. Empty if the trace has none.
 */
export function useSnapshot(): string {
  const { state, info } = useSession();
  const latestFirst = [...info.snapshots].reverse();
  const fallback = state.view === "leaks" ? latestFirst[0] : latestFirst.sort((a, b) => b.bytes - a.bytes)[0];
  const chosen =
    state.snapshot === "end"
      ? info.snapshots.at(-1)
      : info.snapshots.find((one) => timeOf(one) === state.snapshot);
  const shown = chosen ?? fallback;
  return shown ? timeOf(shown) : "";
}

export function SnapshotOptions({ snapshots, prefix }: { snapshots: Snapshot[]; prefix: string }) {
  return snapshots.map((snapshot, i) => (
    <option key={i} value={timeOf(snapshot)}>
      {prefix} {snapshot.when}, {formatSeconds(snapshot.seconds)}: {formatBytes(snapshot.bytes)}
    </option>
  ));
}

/** A view's toolbar with the choice of snapshot, and its contents; or why the trace has no snapshot. */
export function SnapshotFrame({
  at,
  tools,
  children,
}: {
  at: string;
  tools?: ReactNode;
  children: ReactNode;
}) {
  const { info, go } = useSession();
  if (!at) {
    return (
      <Notice title="This needs a snapshot of what points to what">
        {info.summary.state === "recording"
          ? "Take one with Snapshot, at the top of the page."
          : `The trace has none: ${info.why_no_snapshot}.`}
      </Notice>
    );
  }
  return (
    <>
      <div className="toolbar">
        <select
          aria-label="Snapshot"
          value={at}
          onChange={({ target }) => go({ snapshot: target.value, at: target.value })}
        >
          <SnapshotOptions snapshots={info.snapshots} prefix="Snapshot" />
        </select>
        {tools}
      </div>
      {children}
    </>
  );
}
