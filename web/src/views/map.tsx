import { useLayoutEffect, useRef } from "react";
import { contains, overlap, parseAddress, parseSpan, spanParameters } from "../model/addresses";
import type { MapRange } from "../model/api";
import { formatAddress, formatBytes, formatPercent } from "../model/format";
import { colourOfHeap } from "../model/layers";
import { pageOf } from "../model/state";
import { useAnswer } from "../parts/answers";
import { prepareCanvas } from "../parts/canvas";
import { AddressLink, Bytes, Figures, Panel, TimeLink } from "../parts/controls";
import { useKeys } from "../parts/hooks";
import { Answered, Notice, Pager, isCurrent } from "../parts/notices";
import { Scrolling } from "../parts/scroll";
import { selectable } from "../parts/selectable";
import { useSession } from "../parts/session";
import { StackList } from "../parts/stack";
import { WindowMap } from "../parts/window_map";

const STRIP = { width: 256, height: 10 };

const spanOf = (range: MapRange) => ({ address: BigInt(range.address), size: Math.max(1, range.size) });

/** An inferred range begins at its first block, and so its start is the likeliest part of it to go. */
const anchorOf = ({ address, size, inferred }: MapRange) =>
  formatAddress(BigInt(address) + (inferred ? BigInt(size) / 2n : 0n));

export function MapView() {
  const { state, go, info } = useSession();
  const answer = useAnswer("map", { heap: state.heap, at: state.at, page: pageOf(state) });
  const ranges = answer.value?.ranges ?? [];
  const heapOf = (range?: MapRange) => info.heaps.find(({ id }) => id === range?.heap)?.name ?? "";
  const heap = state.windowHeap || heapOf(ranges[0]);
  const own = ranges.filter((range) => heapOf(range) === heap);

  // A pool that was made anew lies elsewhere. The heap's largest range then stands in for the chosen one, whose
  // window and pick no longer apply. On a list of several pages, the chosen one may merely be on another.
  const [anchor, zoom] = [parseAddress(state.range), parseSpan(state.window)];
  const chosen =
    own.find((range) => anchor !== undefined && contains(spanOf(range), anchor)) ??
    own.find((range) => zoom && (range.inferred || anchor === undefined) && overlap(spanOf(range), zoom));
  const applies = chosen !== undefined || (state.window !== "" && ranges.length < (answer.value?.count ?? 0));
  const shown = applies ? chosen : own[0];
  const window = (applies ? zoom : undefined) ?? (shown && spanOf(shown));
  const place = { windowHeap: heap, range: (applies && state.range) || (shown ? anchorOf(shown) : "") };
  useKeys({ Escape: () => go({ picked: "" }) });

  return (
    <div className="split">
      <Scrolling className="ranges" ready={isCurrent(answer)}>
        <Answered answer={answer} doing="Measuring the ranges">
          {(list) => (
            <>
              <div role="listbox" aria-label="Address ranges">
                {ranges.map((range, i) => (
                  <div
                    key={i}
                    role="option"
                    {...selectable(range === shown, () =>
                      go({ windowHeap: heapOf(range), range: anchorOf(range), window: "", picked: "" }),
                    )}
                  >
                    <RangeCard range={range} />
                  </div>
                ))}
              </div>
              <Pager list={list} shown={ranges.length} />
            </>
          )}
        </Answered>
      </Scrolling>
      <div className="pane">
        {window && (
          <WindowMap {...{ window, place }} ranges={own.map(spanOf)} whole={shown && spanOf(shown)} />
        )}
        {!window && answer.value && (
          <Notice title={`${heap ? `The heap ${heap} has no` : "No heap has any"} addresses at the cursor`}>
            Drag along the timeline, or press p for the peak.
          </Notice>
        )}
      </div>
      {state.picked && applies && <BlockPanel heap={heap} />}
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
    addresses && { heap: state.heap, owner: heap, at: state.at, ...addresses },
  );
  const address = answer.value?.address ?? addresses?.address ?? "";
  return (
    <Panel
      label="Selected block"
      title={<span className="mono">{address}</span>}
      onClose={() => go({ picked: "" })}
    >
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
    </Panel>
  );
}
