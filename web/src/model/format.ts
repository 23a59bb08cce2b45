// Figures read as they do on the command line.

export function formatBytes(bytes: number): string {
  if (bytes < 0) return `−${formatBytes(-bytes)}`;
  if (bytes < 1024) return `${Math.round(bytes)} B`;
  let value = bytes / 1024;
  let unit = 0;
  for (; value >= 1023.5; ++unit) value /= 1024;
  return `${value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0)} ${"KMGTPE"[unit] ?? "?"}iB`;
}

/** Without trailing zeros, for scales. */
export const formatRoundBytes = (bytes: number) =>
  formatBytes(bytes)
    .replace(/(\.\d*?)0+ /, "$1 ")
    .replace(". ", " ");

const COUNT = new Intl.NumberFormat("en-US");
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

export const formatCount = (count: number) => COUNT.format(count).replace("-", "−");
export const formatCompact = (count: number) => COMPACT.format(count);
export const counted = (count: number, noun: string) =>
  `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
export const formatPercent = (part: number, whole: number) =>
  `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
export const signed = (value: number, format: (value: number) => string) =>
  (value > 0 ? "+" : "") + format(value);

/** Per second, or per a longer time if that would be only a few bytes. */
export function formatRate(bytesPerSecond: number): string {
  const periods = [
    ["s", 1],
    ["min", 60],
    ["h", 3600],
  ] as const;
  const [unit, seconds] = periods.find(
    ([, length]) => !bytesPerSecond || Math.abs(bytesPerSecond) * length >= 10,
  ) ?? ["d", 86400];
  return `${signed(Math.round(bytesPerSecond * seconds), formatBytes)}/${unit}`;
}

export function formatSeconds(seconds: number): string {
  if (seconds === 0) return "0 s";
  if (seconds < 0.0009995) return `${(seconds * 1e6).toFixed(0)} µs`;
  if (seconds < 0.99995) return `${(seconds * 1e3).toFixed(seconds < 0.009995 ? 2 : 1)} ms`;
  return `${seconds.toFixed(3)} s`;
}

/** With as many digits as tell it from a time `step` away. `latest` decides the unit. */
export function formatTick(seconds: number, step: number, latest: number): string {
  const [scale, unit] = latest >= 1 ? [1, "s"] : latest >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  const digits = Math.ceil(-Math.log10(step * scale) - 1e-9);
  return `${(seconds * scale).toFixed(Math.min(9, Math.max(0, digits)))} ${unit}`;
}

/** A focus or hide pattern for a chip: of an exact name, only what comes before its parameters. */
export const formatPattern = (pattern: string) =>
  pattern.startsWith("exact:") ? pattern.slice(6).replace(/(.)\((?!anonymous).*$/, "$1") : pattern;

export const formatAddress = (address: bigint) => `0x${address.toString(16)}`;
export const fileName = (path: string) =>
  path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);

/** The classes of src/query/lifetimes/lifetimes.hpp, then the blocks that never ended. */
export const LIFETIME_NAMES = [
  ..."1 µs,10 µs,100 µs,1 ms,10 ms,100 ms,1 s,10 s,100 s,1000 s".split(",").map((limit) => `under ${limit}`),
  "longer",
  "never freed",
];

export const sizeClassName = (index: number) => `up to ${formatRoundBytes(8 * 2 ** index)}`;
