import { type FormEvent, useState } from "react";
import { formatSpan, moved } from "../model/addresses";
import type { BlockLifetime } from "../model/api";
import { afterEvent } from "../model/time";
import { useAnswer } from "../parts/answers";
import { Bytes, TimeLink } from "../parts/controls";
import { Answered, Notice } from "../parts/notices";
import { selectable } from "../parts/selectable";
import { useSession } from "../parts/session";
import { StackSection } from "../parts/stack";

export function AddressView() {
  const { state, go } = useSession();
  const onSubmit = (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const text = (name: string) => (form.get(name) as string).trim();
    go({ address: text("address"), size: text("size") });
  };
  const question = [state.address, state.size, state.heap].join();
  return (
    <>
      <form className="toolbar" key={question} onSubmit={onSubmit}>
        <input
          name="address"
          className="mono"
          size={22}
          aria-label="Address"
          placeholder="0x7f3a2c001040"
          spellCheck={false}
          defaultValue={state.address}
        />
        <input
          name="size"
          size={12}
          aria-label="Size"
          placeholder="Size, as 4k"
          spellCheck={false}
          defaultValue={state.size}
        />
        <button className="primary">Search</button>
      </form>
      {state.address ? (
        <History key={`history ${question}`} />
      ) : (
        <Notice title="Who had this address?">
          Enter one, say from a crash, to see every block that ever overlapped it.
        </Notice>
      )}
    </>
  );
}

function History() {
  const { state } = useSession();
  const { trace, heap, address, size, at } = state;
  const [page, setPage] = useState<number | "last">(0);
  const [chosen, choose] = useState<number>();
  const answer = useAnswer("who", { trace, heap, address, size, page });
  const now = useAnswer("moment", { trace, heap, at }).value?.at.event ?? -1;
  const isLive = ({ allocated, ended }: BlockLifetime) =>
    allocated.event <= now && (!ended || ended.at.event > now);
  const blocks = answer.value?.blocks ?? [];
  const selected = blocks[chosen ?? Math.max(0, blocks.findIndex(isLive))];
  const next = answer.value?.next ?? null;
  return (
    <div className="split">
      <div className="pane scrolls">
        <Answered answer={answer} doing="Searching the trace">
          {() =>
            blocks.length === 0 ? (
              <Notice title={`No block ever overlapped ${address}`}>
                {!heap && "For mappings, choose mmap under the timeline."}
              </Notice>
            ) : (
              <table aria-label="Blocks">
                <thead>
                  <tr>
                    <th>Address</th>
                    <th className="figure">Size</th>
                    <th>Heap</th>
                    <th className="figure">Allocated</th>
                    <th className="figure">Ended</th>
                    <th />
                    <th className="wide">Site</th>
                  </tr>
                </thead>
                <tbody>
                  {blocks.map((block, i) => (
                    <tr key={i} {...selectable(block === selected, () => choose(i))}>
                      <td className="mono">{block.address}</td>
                      <td className="figure">
                        <Bytes value={block.size} />
                      </td>
                      <td>{block.heap}</td>
                      <td className="figure">
                        <TimeLink at={block.allocated} />
                      </td>
                      <td className="figure">{block.ended ? <TimeLink at={block.ended.at} /> : "never"}</td>
                      <td className="dim">
                        {isLive(block) ? (
                          <span className="badge live">live at cursor</span>
                        ) : (
                          block.ended?.cause
                        )}
                      </td>
                      <td className="wide">{block.site}</td>
                    </tr>
                  ))}
                </tbody>
              </table>
            )
          }
        </Answered>
        {(page !== 0 || next !== null) && (
          <div className="pager">
            <button disabled={page === 0} onClick={() => setPage(0)}>
              Oldest
            </button>
            <button disabled={next === null} onClick={() => setPage(next ?? 0)}>
              Next
            </button>
            <button disabled={next === null} onClick={() => setPage("last")}>
              Newest
            </button>
          </div>
        )}
      </div>
      {selected && <LifetimePanel block={selected} />}
    </div>
  );
}

function LifetimePanel({ block }: { block: BlockLifetime }) {
  const { go, info } = useSession();
  const span = { address: BigInt(block.address), size: Math.max(1, block.size) };
  const around = Math.max(4096, 4 * span.size);
  const window = formatSpan(moved({ ...span, size: 2 * around + span.size }, -around));
  return (
    <aside className="panel" aria-label="Selected block">
      <div className="row">
        <h2 className="mono">{block.address}</h2>
        <button
          className="push"
          onClick={() =>
            go({
              view: "map",
              at: afterEvent(block.allocated),
              window,
              windowHeap: block.heap,
              picked: formatSpan(span),
            })
          }
        >
          Show in the map
        </button>
      </div>
      <StackSection title="Allocated by" id={block.stack} />
      {block.ended && (info.free_stacks || block.ended.stack !== 0) && (
        <StackSection title="Ended by" id={block.ended.stack} />
      )}
      {block.ended?.stack === 0 && !info.free_stacks && (
        <p className="dim">
          To see who freed it, record with <code>--free-stacks</code>.
        </p>
      )}
    </aside>
  );
}
