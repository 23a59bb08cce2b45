import type { Instant } from "../model/api";
import { counted, formatBytes, formatSeconds } from "../model/format";
import { useAnswer } from "./answers";
import { AddressLink } from "./controls";
import { Answered } from "./notices";
import { useSession } from "./session";
import { timeOf } from "./snapshots";

/** Why a block is alive: the clearest path to it from a root, in the last snapshot of its life. */
export function RootPath({
  address,
  allocated,
  ended,
}: {
  address: string;
  allocated: Instant;
  ended?: Instant;
}) {
  const { snapshots } = useSession().info;
  const snapshot = snapshots
    .filter(({ seconds }) => seconds >= allocated.seconds && seconds < (ended?.seconds ?? Infinity))
    .at(-1);
  const answer = useAnswer("path", snapshot && { address, at: timeOf(snapshot) }, { still: true });
  if (!snapshot) return null;
  return (
    <section aria-label="Path from a root">
      <h3>
        Path from a root <small>in the snapshot at {formatSeconds(snapshot.seconds)}</small>
      </h3>
      <Answered answer={answer} doing="Reading the snapshot">
        {({ steps }) =>
          steps.length === 0 ? (
            <p className="error">No root reaches this block: it is lost.</p>
          ) : (
            <ol className="chain">
              {steps.map((step, i) => (
                <li key={i}>
                  {step.skipped > 0 && (
                    <div className="dim">through {counted(step.skipped, "block")} like the next</div>
                  )}
                  {step.name}{" "}
                  {i > 0 && (
                    <span className="dim">
                      {formatBytes(step.size)} at{" "}
                      <AddressLink address={step.address} also={{ at: timeOf(snapshot) }} />
                    </span>
                  )}
                </li>
              ))}
            </ol>
          )
        }
      </Answered>
    </section>
  );
}
