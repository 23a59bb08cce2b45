import { formatAddress } from "./format";

export interface AddressSpan {
  address: bigint;
  size: number;
}

const LAST_ADDRESS = 2n ** 64n - 1n;
const SMALLEST_WINDOW = 256;

/** From `ADDRESS+SIZE`. */
export function parseSpan(text: string): AddressSpan | undefined {
  const [, address, size] = /^(0x[0-9a-f]{1,16})\+([1-9]\d{0,19})$/i.exec(text) ?? [];
  return address && size ? { address: BigInt(address), size: Number(size) } : undefined;
}

export const parseAddress = (text: string) => parseSpan(`${text}+1`)?.address;
export const contains = ({ address, size }: AddressSpan, other: bigint) =>
  other >= address && other - address < BigInt(size);

export const overlap = (a: AddressSpan, b: AddressSpan) => contains(a, b.address) || contains(b, a.address);

export const formatSpan = ({ address, size }: AddressSpan) => `${formatAddress(address)}+${BigInt(size)}`;
export const spanParameters = ({ address, size }: AddressSpan) => ({
  address: formatAddress(address),
  size: String(BigInt(size)),
});

/** A window wrapped like text, in rows of a power of two bytes that start at round addresses. */
export interface Grid extends AddressSpan {
  rowBytes: number;
  rows: number;
}

export function gridOf(window: AddressSpan, mostRows: number): Grid {
  const rowBytes = Math.max(16, 2 ** Math.ceil(Math.log2(window.size / mostRows)));
  // A page is round enough, and a coarser start would leave much of the first row empty.
  const slack = window.address % BigInt(Math.min(rowBytes, 4096));
  const rows = Math.ceil((Number(slack) + window.size) / rowBytes);
  return { address: window.address - slack, size: Math.min(rows * rowBytes, 2 ** 63), rowBytes, rows };
}

export function moved({ address, size }: AddressSpan, bytes: number): AddressSpan {
  const start = address + BigInt(Math.round(bytes));
  return { address: start < 0n ? 0n : start >= LAST_ADDRESS ? LAST_ADDRESS - 1n : start, size };
}

/** Keeps the byte at `offset` at about the same height. */
export function zoomed(window: AddressSpan, factor: number, offset: number): AddressSpan {
  const size = Math.min(2 ** 63, Math.max(SMALLEST_WINDOW, Math.round(window.size * factor)));
  return moved({ address: window.address, size }, offset - (offset * size) / window.size);
}

/** The rows that `size` bytes from `offset` lie in, with their start and end in each from 0 to 1. */
export function* piecesOf(grid: Grid, offset: number, size: number) {
  const end = Math.min(offset + size, grid.size);
  for (let from = Math.max(0, offset); from < end;) {
    const row = Math.floor(from / grid.rowBytes);
    const to = Math.min(end, (row + 1) * grid.rowBytes);
    yield { row, left: from / grid.rowBytes - row, right: to / grid.rowBytes - row };
    from = to;
  }
}
