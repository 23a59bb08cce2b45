// The answers of the server's routes, which are in src/server/routes/. tests/api.test.ts checks these types
// against real answers.

export interface Instant {
  event: number;
  seconds: number;
}

export interface Summary {
  name: string;
  command: string;
  state: "complete" | "recording" | "stopped" | "cut short" | "lost events" | "damaged";
  ending: string;
  problem: string;
  bytes: number;
  seconds: number;
  /** Every event up to this time is in the trace. It passes `seconds` while an idle process is recorded. */
  current_until_seconds: number;
  events: number;
  peak_bytes: number;
}

export interface Heap {
  id: number;
  name: string;
  in_total: boolean;
}

export interface Info {
  summary: Summary;
  tick: number;
  heaps: Heap[];
  heap_count: number;
  marks: number;
  anomalies: number;
  caveats: string[];
  sample_gap: number;
  free_stacks: boolean;
  perspectives: { name: string; axes: string }[];
  axes: string[];
  baseline: Summary | null;
}

export interface Mark {
  name: string;
  at: Instant;
  count: number;
}

export interface Timeline {
  from: number;
  to: number;
  exact: boolean;
  /** A series without a heap is that of all the smaller ones. */
  series: { heap: number | null; bytes: number[] }[];
  total: number[];
  allocations: number[];
  highest: Instant;
  marks: Mark[];
  collections: Mark[];
  resident: [seconds: number, bytes: number][];
}

export interface Moment {
  at: Instant;
  last: { kind: string; address: string | null; size: number | null; text: string } | null;
  total_bytes: number;
  heap_bytes: number[];
  resident_bytes: number | null;
}

export interface Tree {
  path: string[];
  names: [key: string, name: string, axis: string][];
  nodes: [
    depth: number,
    name: number,
    bytes: number,
    count: number,
    prunedChildren: number,
    prunedBytes: number,
    prunedCount: number,
    otherBytes?: number,
    otherCount?: number,
  ][];
}

export interface Stack {
  frames: { name: string; whole: string; file: string; line: number; wrapper: boolean }[];
  omitted: number;
}

export interface Tally {
  bytes: number;
  count: number;
}

export interface NodeDetail extends Tally {
  name: string;
  whole: string;
  lines: ({ file: string; line: number } & Tally)[];
  heaviest: Stack | null;
}

export interface MapRange {
  heap: number;
  name: string;
  inferred: boolean;
  address: string;
  size: number;
  live_bytes: number;
  blocks: number;
  free_bytes: number;
  largest_gap: number;
  fragmentation: number;
  strip: number[];
}

export interface AddressWindow {
  address: string;
  size: number;
  colour: "site" | "scope" | "age";
  live_bytes: number;
  count: number;
  blocks: [offset: number, size: number, colour: number][];
  cell_bytes: number;
  fills: number[];
  colours: number[];
  legend: { name: string; bytes: number }[];
  resident: { seconds: number; runs: [firstCell: number, cells: number][] } | null;
}

export interface Block {
  address: string;
  size: number;
  heap: string;
  allocated: Instant;
  labels: [kind: string, text: string][];
  stack: Stack;
}

export interface BlockLifetime {
  heap: string;
  address: string;
  size: number;
  site: string;
  allocated: Instant;
  stack: number;
  ended: { at: Instant; cause: string; stack: number } | null;
}

export interface Anomaly {
  what: string;
  at: Instant;
  heap: string;
  address: string;
  site: string;
  stack: number;
}

export interface Recording {
  id: number;
  trace: string;

  takes_marks: boolean;
}

export interface Paged {
  first: number;
  count: number;
}

export interface Traces extends Paged {
  folder: string | null;
  traces: (Summary | { name: string; state: "unreadable"; problem: string })[];
  listener: { address: string; recordings: Recording[]; problems: string[] } | null;
}

export interface ResidentSite {
  name: string;
  stack: number;
  bytes: number;
  live_bytes: number;
}

export interface Resident {
  unknown: null;
  seconds: number;
  largest_seconds: number;
  resident_bytes: number;
  heap_bytes: number;
  unexplained_bytes: number;
  parts: {
    kind: number;
    name: string;
    bytes: number;
    details: { name: string; stack: number | null; bytes: number }[];
  }[];
  pinning: ResidentSite[];
  untouched: ResidentSite[];
  remedies: string[];
  caveats: string[];
}

export interface Process {
  trace: string;
  pid: number;
  depth: number;
  command: string;
  ending: string;
  from: number;
  to: number;
  peak_bytes: number;
  peak_resident_bytes: number | null;
  inherited_bytes: number;
}

export interface Processes extends Paged {
  processes: Process[];
  /** When the viewed trace begins, on the clock of the recording. */
  start: number;
  seconds: number;
  peak: { bytes: number; seconds: number; running: number };
  problems: string[];
}

export interface Answers {
  anomalies: { anomalies: Anomaly[] } & Paged;
  block: Block | null;
  curve: { from: number; to: number; exact: boolean; bytes: number[] };
  info: Info;
  lifetimes: { lifetimes: Tally[]; sizes: Tally[] };
  map: { ranges: MapRange[] } & Paged;
  moment: Moment;
  node: NodeDetail;
  processes: Processes;
  resident: Resident | { unknown: string };
  source: { path: string | null; first: number; lines: string[] };
  stack: Stack;
  timeline: Timeline;
  traces: Traces;
  tree: Tree;
  who: { blocks: BlockLifetime[]; next: number | null };
  window: AddressWindow;
}

export type Route = keyof Answers;
/** Empty values are left out, and a list repeats its name. */
export type Parameters = Record<string, string | number | string[]>;

export function urlOf(route: string, parameters: Parameters): string {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values].flat()) if (value !== "") query.append(name, String(value));
  }
  return `api/${route}?${query.toString()}`;
}

export async function fetchJson<Answer>(url: string, options?: RequestInit): Promise<Answer> {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server does not answer. Is `memreel view` still running?");
  });
  if (response.ok) return (await response.json()) as Answer;
  const refusal = (await response.json().catch(() => null)) as { error: string } | null;
  throw new Error(refusal?.error ?? `The server answered with status ${response.status}.`);
}

export const ask = <R extends Route>(route: R, parameters: Parameters) =>
  fetchJson<Answers[R]>(urlOf(route, parameters));

export const post = (action: "rename" | "mark" | "stop", parameters: Parameters) =>
  fetchJson<unknown>(urlOf(action, parameters), { method: "POST" });

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));
