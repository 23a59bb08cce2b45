import { type KeyboardEvent, useLayoutEffect, useMemo, useRef, useState } from "react";
import {
  type AddressSpan,
  contains,
  formatSpan,
  gridOf,
  moved,
  parseSpan,
  spanParameters,
  zoomed,
} from "../model/addresses";
import type { AddressWindow } from "../model/api";
import { AGES, ageColour, blockColour } from "../model/colours";
import { counted, formatAddress, formatBytes, formatRoundBytes, formatSeconds } from "../model/format";
import { clamp } from "../model/time";
import { useAnswer } from "./answers";
import { pointIn, prepareCanvas } from "./canvas";
import { IconButton, type Pointer, Segments, Swatch, Tooltip } from "./controls";
import { useSize, useWheel, zoomFactor } from "./hooks";
import { Busy, Failure } from "./notices";
import { useSession } from "./session";
import { LABELS, drawWindow, partAt } from "./window_picture";

const LEAST_ROW = 12;
const CELLS_PER_ROW = 256;
const LISTED_NAMES = 12;

interface WindowMapProps {
  window: AddressSpan;
  /** The heap and the range that the window belongs to, as the state has them. */
  place: { windowHeap: string; range: string };
  /** The heap's ranges. What lies outside them is not its free space. */
  ranges: AddressSpan[];
  /** The range that the window lies in. */
  whole?: AddressSpan;
}

/** The blocks of one heap in a window of addresses, wrapped into rows. */
export function WindowMap({ window, place, ranges, whole }: WindowMapProps) {
  const { state, go, glide, theme } = useSession();
  const box = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width, height } = useSize(box);
  const { address, size } = window;
  const layout = useMemo(() => {
    const grid = gridOf({ address, size }, clamp(Math.floor(height / LEAST_ROW) - 1, 1, 100));
    return { grid, width, rowHeight: Math.min(40, Math.floor(height / grid.rows)) };
  }, [address, size, width, height]);
  const { grid, rowHeight } = layout;

  const question = {
    heap: state.heap,
    owner: place.windowHeap,
    at: state.at,
    colour: state.colour,
    cells: grid.rows * CELLS_PER_ROW,
    ...spanParameters(grid),
  };
  const answer = useAnswer("window", height > 0 ? question : undefined);
  const picture = answer.value;
  // As text, so that the same ranges in a new list draw nothing again.
  const spans = ranges.map(formatSpan).join(" ");
  useLayoutEffect(() => {
    const context = prepareCanvas(canvas.current, width, height);
    if (context)
      drawWindow(
        context,
        layout,
        picture,
        spans.split(" ").flatMap((span) => parseSpan(span) ?? []),
        parseSpan(state.picked),
        theme,
      );
  }, [layout, width, height, picture, spans, state.picked, theme]);

  const offsetAt = (at: Pointer) => {
    const { x, y } = box.current ? pointIn(box.current, at) : { x: 0, y: 0 };
    const row = clamp(Math.floor(y / rowHeight), 0, grid.rows - 1);
    return Math.floor((row + clamp((x - LABELS) / (width - LABELS), 0, 0.9999)) * grid.rowBytes);
  };
  const addressAt = (at: Pointer) => grid.address + BigInt(offsetAt(at));
  const partUnder = (at: Pointer) =>
    picture && !answer.pending
      ? partAt(picture, offsetAt(at), (4 * grid.rowBytes) / (width - LABELS))
      : undefined;
  const show = (next: AddressSpan) => glide({ ...place, window: formatSpan(next) });
  const zoom = (factor: number, offset = size / 2) => show(zoomed(window, factor, offset));
  const pick = (offset: number, bytes: number) =>
    go({
      ...place,
      window: formatSpan(window),
      picked: formatSpan(moved({ ...grid, size: Math.max(1, bytes) }, offset)),
    });
  useWheel(box, (event) => {
    if (event.shiftKey) show(moved(window, Math.sign(event.deltaY || event.deltaX) * 2 * grid.rowBytes));
    else zoom(zoomFactor(event), offsetAt(event) - Number(address - grid.address));
  });

  /** Picks the next block, or the next cell that has one. */
  const pickNext = (direction: number) => {
    if (!picture) return;
    const cells = picture.fills.flatMap((fill, cell) =>
      fill ? [[cell * picture.cell_bytes, picture.cell_bytes] as const] : [],
    );
    const parts = [...picture.blocks, ...cells];
    const from = Number((parseSpan(state.picked)?.address ?? grid.address - 1n) - grid.address);
    const next = (direction > 0 ? parts : parts.reverse()).find(
      ([offset]) => (offset - from) * direction > 0,
    );
    if (next) pick(next[0], next[1]);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const action = {
      ArrowUp: () => show(moved(window, -grid.rowBytes)),
      ArrowDown: () => show(moved(window, grid.rowBytes)),
      ArrowLeft: () => pickNext(-1),
      ArrowRight: () => pickNext(1),
      "+": () => zoom(0.5),
      "-": () => zoom(2),
    }[event.key];
    if (!action || event.altKey || event.ctrlKey) return;
    event.preventDefault();
    action();
  };

  const [pointer, setPointer] = useState<Pointer>();
  const hovered = pointer && partUnder(pointer);
  const pressed = useRef(0);
  return (
    <>
      <Busy on={answer.pending} />
      <div className="toolbar">
        <Segments
          label="Colour"
          value={state.colour}
          options={{ site: "Site", scope: "Scope", age: "Age" }}
          onChange={(colour) => go({ colour })}
        />
        <span className="dim clip">
          {picture && `${formatBytes(picture.live_bytes)} in ${counted(picture.count, "block")} · `}
          {formatRoundBytes(grid.rowBytes)} per row
        </span>
        <span className="push" />
        {whole && formatSpan(whole) !== formatSpan(window) && (
          <button onClick={() => show(whole)}>Whole range</button>
        )}
        <div className="buttons">
          <IconButton icon="minus" label="Show more addresses" onClick={() => zoom(4)} />
          <IconButton icon="plus" label="Show fewer addresses" onClick={() => zoom(0.25)} />
        </div>
      </div>
      {answer.error && <Failure>{answer.error}</Failure>}
      <div
        className="window"
        ref={box}
        tabIndex={0}
        role="application"
        aria-label="Blocks. Left and right pick one, up and down scroll, plus and minus zoom."
        onKeyDown={onKeyDown}
        onPointerMove={({ clientX, clientY }) => setPointer({ clientX, clientY })}
        onPointerLeave={() => setPointer(undefined)}
        onClick={(event) => {
          if (event.detail > 1) return zoom(1 / 16, pressed.current);
          pressed.current = offsetAt(event);
          const part = partUnder(event);
          pick(part?.offset ?? pressed.current, part?.size ?? 1);
        }}
      >
        <canvas ref={canvas} />
      </div>
      <div className="key">{picture && <ColourKey picture={picture} />}</div>
      {pointer && picture && (
        <Tooltip at={pointer}>
          <code>{formatAddress(hovered?.address ?? addressAt(pointer))}</code>
          {hovered && picture.colour !== "age" && <b>{nameOf(picture, hovered.colour)}</b>}
          <div className="dim">
            {!hovered
              ? ranges.some((range) => contains(range, addressAt(pointer)))
                ? "free"
                : `outside the ranges of ${place.windowHeap}`
              : hovered.fill
                ? `${hovered.fill}% of ${formatBytes(hovered.size)} in use: scroll to zoom in`
                : formatBytes(hovered.wholeSize)}
          </div>
        </Tooltip>
      )}
    </>
  );
}

const nameOf = (picture: AddressWindow, colour: number) =>
  (picture.legend[colour]?.name ?? "others") || `no ${picture.colour}`;

function ColourKey({ picture }: { picture: AddressWindow }) {
  const { theme } = useSession();
  const ages = Array.from({ length: AGES }, (_, age) => ageColour(age));
  return (
    <>
      {picture.resident && (
        <span title={`From the sample at ${formatSeconds(picture.resident.seconds)}`}>
          <span className="swatch bar" /> resident pages
        </span>
      )}
      {picture.colour === "age" && (
        <span>
          first event{" "}
          <span className="ramp" style={{ background: `linear-gradient(90deg, ${ages.join()})` }} /> the
          cursor
        </span>
      )}
      {picture.legend.slice(0, LISTED_NAMES).map(({ name, bytes }, i) => (
        <span key={i}>
          <Swatch colour={blockColour(name, theme)} />
          <span className="clip">{nameOf(picture, i)}</span>
          <span className="dim">{formatBytes(bytes)}</span>
        </span>
      ))}
    </>
  );
}
