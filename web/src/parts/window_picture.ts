import { type AddressSpan, type Grid, piecesOf } from "../model/addresses";
import type { AddressWindow } from "../model/api";
import { type Theme, ageColour, blockColour } from "../model/colours";
import { formatAddress } from "../model/format";
import { cssValue } from "./canvas";

/** The room at the left for addresses. */
export const LABELS = 116;
const RESIDENT_BAR = 3;

export interface Layout {
  grid: Grid;
  width: number;
  rowHeight: number;
}

/**
 * What lies at a byte of the window: a block, a thin one within `slack` bytes, or else the cell. `offset` and
 * `size` are those of its part in the window, and `address` and `wholeSize` its own.
 */
export function partAt(window: AddressWindow, offset: number, slack: number) {
  const part = (start: number, size: number, colour: number, fill?: number) => ({
    ...{ offset: start, size, colour, fill },
    ...{ address: BigInt(window.address) + BigInt(start), wholeSize: size },
  });
  const block =
    window.blocks.find(([start, size]) => offset >= start && offset < start + size) ??
    window.blocks.find(([start, size]) => size < slack && Math.abs(start - offset) <= slack);
  if (block) {
    const cut = window.cut.find(({ index }) => window.blocks[index] === block);
    return { ...part(...block), ...(cut && { address: BigInt(cut.address), wholeSize: cut.size }) };
  }
  const cell = Math.floor(offset / window.cell_bytes);
  const fill = window.fills[cell];
  return fill
    ? part(cell * window.cell_bytes, window.cell_bytes, window.colours[cell] ?? 0, fill)
    : undefined;
}

/** `window` may be an earlier answer, for other addresses than the grid's. */
export function drawWindow(
  context: CanvasRenderingContext2D,
  { grid, width, rowHeight }: Layout,
  window: AddressWindow | undefined,
  ranges: AddressSpan[],
  picked: AddressSpan | undefined,
  theme: Theme,
) {
  const across = width - LABELS;
  const height = rowHeight - (window?.resident ? RESIDENT_BAR + 3 : 2);
  const eachPiece = (offset: number, size: number, paint: (x: number, y: number, wide: number) => void) => {
    for (const { row, left, right } of piecesOf(grid, offset, size)) {
      const x = Math.round(left * across);
      paint(LABELS + x, row * rowHeight, Math.max(1, Math.round(right * across) - x));
    }
  };

  context.font = `11px ${cssValue("--mono")}`;
  context.fillStyle = cssValue("--dim");
  for (let row = 0; row < grid.rows; row += rowHeight < 16 ? 2 : 1) {
    context.fillText(
      formatAddress(grid.address + BigInt(row * grid.rowBytes)),
      0,
      row * rowHeight + height / 2 + 1,
      LABELS - 6,
    );
  }
  context.fillStyle = cssValue("--free");
  for (const { address, size } of ranges)
    eachPiece(Number(address - grid.address), size, (x, y, wide) => context.fillRect(x, y, wide, height));
  if (!window) return;

  const shift = Number(BigInt(window.address) - grid.address);
  const colours = new Map<number, string>();
  const setColour = (index: number) => {
    if (!colours.has(index))
      colours.set(
        index,
        window.colour === "age" ? ageColour(index) : blockColour(window.legend[index]?.name, theme),
      );
    context.fillStyle = colours.get(index) ?? "";
  };
  for (const [offset, size, colour] of window.blocks) {
    setColour(colour);
    eachPiece(shift + offset, Math.max(1, size), (x, y, wide) =>
      context.fillRect(x, y, wide > 4 ? wide - 1 : Math.max(2, wide), height),
    );
  }
  // A cell is filled from below, as far as it is occupied.
  window.fills.forEach((percent, cell) => {
    if (percent === 0) return;
    setColour(window.colours[cell] ?? 0);
    const tall = Math.max(2, Math.round((height * percent) / 100));
    eachPiece(shift + cell * window.cell_bytes, window.cell_bytes, (x, y, wide) =>
      context.fillRect(x, y + height - tall, wide, tall),
    );
  });
  context.fillStyle = cssValue("--resident");
  for (const [first, cells] of window.resident?.runs ?? []) {
    eachPiece(shift + first * window.cell_bytes, cells * window.cell_bytes, (x, y, wide) =>
      context.fillRect(x, y + height + 1, wide, RESIDENT_BAR - 1),
    );
  }
  if (!picked) return;
  context.strokeStyle = cssValue("--text");
  context.lineWidth = 2;
  eachPiece(Number(picked.address - grid.address), picked.size, (x, y, wide) =>
    context.strokeRect(x, y + 1, wide, height - 1),
  );
}
