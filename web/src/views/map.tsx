import { useLayoutEffect, useRef, useState } from "react";
import { formatSpan, parseSpan, spanParameters } from "../model/addresses";
import type { MapRange } from "../model/api";
import { formatBytes, formatPercent } from "../model/format";
import { useAnswer } from "../parts/answers";
import { prepareCanvas } from "../parts/canvas";
import { AddressLink, Bytes, Figures, IconButton, TimeLink } from "../parts/controls";
import { useKeys } from "../parts/hooks";
import { colourOfHeap } from "../parts/legend";
import { Answered, Notice, Pager } from "../parts/notices";
import { selectable } from "../parts/selectable";
import { useSession } from "../parts/session";
import { StackList } from "../parts/stack";
import { WindowMap } from "../parts/window_map";

const STRIP = { width: 256, height: 10 };

export function MapView() {
  const { state, go, info } = useSession();
  const [page, setPage] = useState(0);
  const answer = useAnswer("map", { trace: state.trace, heap: state.heap, at: state.at, page });
  const ranges = answer.value?.ranges ?? [];
  const heapOf = (range?: MapRange) => info.heaps.find(({ id }) => id === range?.heap)?.name ?? "";
  const spanOf = (range: MapRange) => ({ address: BigInt(range.address), size: Math.max(1, range.size) });

  const window = parseSpan(state.window) ?? (ranges[0] && spanOf(ranges[0]));
  const heap = state.window ? state.windowHeap : heapOf(ranges[0]);
  const shown =
    window &&
    ranges.find((range) => {
      const { address, size } = spanOf(range);
      return (
        heapOf(range) === heap &&
        address < window.address + BigInt(window.size) &&
        window.address < address + BigInt(size)
      );
    });
  useKeys({ Escape: () => go({ picked: "" }) });

  return (
    <div className="split">
      <div className="ranges">
        <Answered answer={answer} doing="Measuring the ranges">
          {(list) => (
            <>
              <div role="listbox" aria-label="Address ranges">
                {ranges.map((range, i) => (
                  <div
                    key={i}
                    role="option"
                    {...selectable(range === shown, () =>
                      go({ window: formatSpan(spanOf(range)), windowHeap: heapOf(range), picked: "" }),
                    )}
                  >
                    <RangeCard range={range} />
                  </div>
                ))}
              </div>
              <Pager list={list} shown={ranges.length} page={page} onPage={setPage} />
            </>
          )}
        </Answered>
      </div>
      <div className="pane">
        {window && <WindowMap window={window} heap={heap} whole={shown && spanOf(shown)} />}
        {!window && answer.value && (
          <Notice title="No heap has any addresses at the cursor">
            Drag along the timeline, or press p for the peak.
          </Notice>
        )}
      </div>
      {state.picked && <BlockPanel heap={heap} />}
    </div>
  );
}

function RangeCard({ range }: { range: MapRange }) {
  const { info, theme } = useSession();
  const canvas = useRef<HTMLCanvasElement>(null);
  const colour = colourOfHeap(
    info.heaps.find(({ id }) => id === range.heap),
    info,
    theme,
  );
  useLayoutEffect(() => {
    const context = prepareCanvas(canvas.current, STRIP.width, STRIP.height);
    if (!context) return;
    context.fillStyle = colour;
    const edge = (cell: number) => Math.round((cell * STRIP.width) / range.strip.length);
    range.strip.forEach((percent, cell) => {
      context.globalAlpha = percent && 0.3 + 0.007 * percent;
      context.fillRect(edge(cell), 0, edge(cell + 1) - edge(cell), STRIP.height);
    });
  }, [range, colour]);
  return (
    <>
      <div className="row">
        <b className="clip">{range.name}</b>
        <code className="dim" title={range.inferred ? "Inferred from its blocks" : "Declared by the program"}>
          {range.address}
        </code>
        <span className="push">{formatBytes(range.size)}</span>
      </div>
      <canvas ref={canvas} />
      <div className="row dim">
        <span data-figure="live">
          <Bytes value={range.live_bytes} /> live
        </span>
        <span className="push" data-figure="gap">
          largest gap <Bytes value={range.largest_gap} />
        </span>
      </div>
      {range.free_bytes > 0 && (
        <div className="row dim">
          {formatBytes(range.free_bytes)} free
          <span className="push" title="The share of the free bytes that lie outside the largest gap">
            {formatPercent(range.fragmentation, 1)} fragmented
          </span>
        </div>
      )}
    </>
  );
}

function BlockPanel({ heap }: { heap: string }) {
  const { state, go } = useSession();
  const picked = parseSpan(state.picked);
  const addresses = picked && spanParameters(picked);
  const answer = useAnswer(
    "block",
    addresses && { trace: state.trace, heap: state.heap, owner: heap, at: state.at, ...addresses },
  );
  const address = answer.value?.address ?? addresses?.address ?? "";
  return (
    <aside className="panel" aria-label="Selected block">
      <div className="row">
        <h2 className="mono">{address}</h2>
        <span className="push" />
        <IconButton icon="close" label="Close" shortcut="Esc" onClick={() => go({ picked: "" })} />
      </div>
      <Answered answer={answer} doing="Looking for the block">
        {(block) =>
          block ? (
            <Figures>
              {{
                Size: <Bytes value={block.size} />,
                Heap: block.heap,
                Allocated: <TimeLink at={block.allocated} />,
                ...Object.fromEntries(block.labels),
              }}
            </Figures>
          ) : (
            <p className="dim">No block is here at the cursor.</p>
          )
        }
      </Answered>
      <div>
        <AddressLink address={address}>History of this address</AddressLink>
      </div>
      {answer.value && (
        <section>
          <h3>Allocated by</h3>
          <StackList stack={answer.value.stack} />
        </section>
      )}
    </aside>
  );
}
