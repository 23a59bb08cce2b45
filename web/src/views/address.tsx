import { type FormEvent, useEffect, useRef } from "react";
import { formatSpan, moved } from "../model/addresses";
import type { Answers, BlockLifetime } from "../model/api";
import { afterEvent } from "../model/time";
import { useAnswer } from "../parts/answers";
import { Bytes, Panel, TimeLink } from "../parts/controls";
import { Answered, Notice, isCurrent } from "../parts/notices";
import { RootPath } from "../parts/root_path";
import { Scrolling } from "../parts/scroll";
import { selectable } from "../parts/selectable";
import { useSession } from "../parts/session";
import { BlockStacks } from "../parts/stack";

export function AddressView() {
  const { state, go, current } = useSession();
  const field = useRef<HTMLInputElement>(null);
  // Someone who comes by a link has an address already, and wants the keys for the cursor.
  useEffect(() => void (current().address || field.current?.focus()), [current]);
  const onSubmit = (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const text = (name: string) => (form.get(name) as string).trim();
    go({ address: text("address"), size: text("size"), page: "", row: "" });
  };
  const question = [state.address, state.size].join();
  return (
    <>
      <form
        className="toolbar"
        key={question}
        onSubmit={onSubmit}
        onKeyDown={({ key, target }) => key === "Escape" && (target as HTMLElement).blur()}
      >
        <input
          ref={field}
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
  const { state, glide } = useSession();
  const { heap, address, size, at, page, row } = state;
  const answer = useAnswer("who", { heap, address, size, at, page, block: page ? "" : row });
  const now = useAnswer("moment", { heap, at }).value?.at.event ?? -1;
  const isLive = ({ allocated, ended }: BlockLifetime) =>
    allocated.event <= now && (!ended || ended.at.event > now);
  const blocks = answer.value?.blocks ?? [];
  const withId = (wanted: unknown) => blocks.find(({ id }) => String(id) === String(wanted));
  const selected = withId(row) ?? withId(answer.value?.chosen) ?? blocks[0];
  // The page is pinned too, or it would move to keep the chosen row near its top.
  const choose = (block: BlockLifetime) =>
    glide({ page: page || String(blocks[0]?.id), row: String(block.id), scroll: state.scroll });
  return (
    <div className="split">
      <Scrolling ready={isCurrent(answer)}>
        <Answered answer={answer} doing="Searching the trace">
          {(history) =>
            history.chosen === null ? (
              <Notice
                title={`No ${heap === "mmap" ? "mapping" : "block or mapping"} ever overlapped ${address}`}
              />
            ) : (
              <>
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
                    {blocks.map((block) => (
                      <tr key={block.id} {...selectable(block === selected, () => choose(block))}>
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
                <HistoryPager history={history} />
              </>
            )
          }
        </Answered>
      </Scrolling>
      {selected && <LifetimePanel block={selected} />}
    </div>
  );
}

function HistoryPager({ history: { previous, next } }: { history: Answers["who"] }) {
  const { state, go } = useSession();
  if (previous === null && next === null) return null;
  const button = (title: string, page: string, enabled: boolean) => (
    <button disabled={!enabled} onClick={() => go({ page, row: "" })}>
      {title}
    </button>
  );
  return (
    <div className="pager">
      {button("Oldest", "0", previous !== null)}
      {button("Older", String(previous), previous !== null)}
      {button("At the cursor", "", state.page !== "" || state.row !== "")}
      {button("Newer", String(next), next !== null)}
      {button("Newest", "last", next !== null)}
    </div>
  );
}

function LifetimePanel({ block }: { block: BlockLifetime }) {
  const { go, info } = useSession();
  const span = { address: BigInt(block.address), size: Math.max(1, block.size) };
  const around = Math.max(4096, 4 * span.size);
  const place = {
    ...{ windowHeap: block.heap, range: block.address, picked: formatSpan(span) },
    window: formatSpan(moved({ ...span, size: 2 * around + span.size }, -around)),
  };
  // The map lists only the ranges of the chosen heap, and this block may be another's.
  const heap = info.heaps.some(({ name, in_total }) => name === block.heap && in_total) ? "" : block.heap;
  return (
    <Panel label="Selected block" title={<span className="mono">{block.address}</span>}>
      <div>
        <button onClick={() => go({ view: "map", heap, at: afterEvent(block.allocated), ...place })}>
          Show in the map
        </button>
      </div>
      <BlockStacks block={block} endTitle="Ended by" />
      {!heap && <RootPath address={block.address} allocated={block.allocated} ended={block.ended?.at} />}
    </Panel>
  );
}
