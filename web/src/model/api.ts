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
  /** Later than 0 if the start of the recording was dropped. */
  first_seconds: number;
  sample_gap: number;
  /** Changes when the file is recorded again. */
  run: string;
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
  snapshots: { seconds: number; when: string; bytes: number }[];
  why_no_snapshot: string;
  is_child: boolean;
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
  failures: Mark[];
  resident: [seconds: number, bytes: number][];
}

export interface FunctionName {
  name: string;
  whole: string;
  /** Of its nodes in a tree. */
  key: string;
}

export interface SiteCurves {
  from: number;
  to: number;
  exact: boolean;
  /** The series without a function is that of all the smaller ones. */
  series: { function: FunctionName | null; bytes: number[] }[];
}

export interface Moment {
  at: Instant;
  /** The time that was asked for, which may lie in the pause after `at`. */
  seconds: number;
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
  /** The position of the frame that asked for the memory. */
  site: number;
}

export interface Site {
  name: string;
  /** From the allocation site outwards. A place is a file's name and a line, or empty. */
  calls: { name: string; place: string }[];
  stack: number;
}

export interface Excerpt {
  path: string | null;
  first: number;
  lines: string[];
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
  /** Those of `blocks` that reach beyond the window, as they really are. */
  cut: { index: number; address: string; size: number }[];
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
  id: number;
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

export interface ResidentSite extends Site {
  bytes: number;
  live_bytes: number;
}

export interface Resident {
  unknown: null;
  seconds: number;
  largest_seconds: number;
  resident_bytes: number;
  /** Without the recorder's own. */
  program_bytes: number;
  states: Record<`${"private" | "shared" | "huge" | "lazily_freed" | "swapped"}_bytes`, number> | null;
  heap_bytes: number;
  unexplained_bytes: number;
  parts: {
    kind: number;
    name: string;
    bytes: number;
    details: (Omit<Site, "stack"> & { stack: number | null; bytes: number })[];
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
  /** The trace of the process that says most. */
  largest: string;
  running: boolean;
  problems: string[];
}

export interface ChosenSnapshot {
  seconds: number;
  caveats: string[];
}

export interface Holders extends Tree {
  /** One for each name. */
  details: { type: string; site: string; stack: number | null; referrers: string[] }[];
  snapshot: ChosenSnapshot;
  lost_bytes: number;
}

export interface PathStep {
  name: string;
  site: string;
  address: string;
  size: number;
  /** Blocks like this one between it and the step before. */
  skipped: number;
}

export interface LeakGroup {
  is_cycle: boolean;
  site: Site;
  type: string;
  cycle: string[];
  count: number;
  own_bytes: number;
  bytes: number;
  blocks: number;
  address: string;
}

export interface Leaks extends Paged {
  snapshot: ChosenSnapshot;
  lost_bytes: number;
  lost_count: number;
  reachable_bytes: number;
  groups: LeakGroup[];
}

export interface WasteList {
  findings: { kind: string; site: Site; bytes: number; evidence: string; remedy: string }[];
  count: number;
}

export interface Ranking extends Tally {
  site_count: number;
  /** `caller` is the one through which over half of it came, if there is one. */
  sites: ({
    function: FunctionName;
    place: string;
    /** Empty if all the listed sites are of one heap. */
    heap: string;
    caller: string;
    caller_share: number;
    library_call: string;
  } & Tally)[];
}

export interface Headline {
  kind: "failed" | "anomaly" | "process" | "peak" | "resident" | "lost" | "held" | "allocations" | "other";
  sentence: string;
  at: Instant | null;
  function: FunctionName | null;
  trace: string;
}

export interface Growth {
  delta_bytes: number;
  delta_count: number;
  bytes_per_second: number;
  live_bytes: number;
  curve: number[];
  trend: string;
}

export type SiteGrowth = Growth & { site: Site; heap: number };

export interface Findings {
  headlines: Headline[];
  failures: { count: number; largest: string; last: Instant; site: Site }[];
  peak: Instant;
  at_peak: Ranking;
  /** Null if it would repeat the peak. */
  at_end: Ranking | null;
  by_allocations: Ranking;
  resident: {
    seconds: number;
    bytes: number;
    parts: { name: string; bytes: number }[];
    remedies: string[];
  } | null;
  not_seen: string[];
}

export interface Answers {
  anomalies: { anomalies: Anomaly[] } & Paged;
  anomaly: { block: BlockLifetime | null; searched_all: boolean };
  block: Block | null;
  curve: { from: number; to: number; exact: boolean; bytes: number[] };
  findings: Findings;
  growth: { from: number; to: number; total: Growth; has_fallen: boolean; sites: SiteGrowth[] } & Paged;
  holders: Holders;
  info: Info;
  leaks: Leaks;
  lifetimes: { lifetimes: Tally[]; sizes: Tally[] };
  map: { ranges: MapRange[] } & Paged;
  moment: Moment;
  node: NodeDetail;
  origin: { trace: string } | null;
  /** `full` says that no more rows fit. */
  outline: Tree & { full: boolean };
  path: { snapshot: ChosenSnapshot; block: PathStep; steps: PathStep[] };
  processes: Processes;
  resident: Resident | { unknown: string };
  sites: SiteCurves;
  source: Excerpt;
  stack: Stack;
  timeline: Timeline;
  traces: Traces;
  tree: Tree;
  waste: { snapshot: ChosenSnapshot; held: WasteList; work: WasteList };
  who: { blocks: BlockLifetime[]; next: number | null; previous: number | null; chosen: number | null };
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

/** A failure that may pass, so that the same question is worth asking again. */
export class Unreachable extends Error {}

/** The server begins an error with the name of the parameter, which means nothing to someone at the page. */
export function asSentence(error: string): string {
  const text = error
    .replace(/^[a-z_]+: /, "")
    .replace(/^[a-z]+ /, (word) => word.charAt(0).toUpperCase() + word.slice(1));
  return /[.?!]$/.test(text) ? text : `${text}.`;
}

export async function fetchJson<Answer>(url: string, options?: RequestInit): Promise<Answer> {
  const unreachable = () => {
    throw new Unreachable("The server does not answer. Is `memreel view` still running?");
  };
  const response = await fetch(url, options).catch(unreachable);
  if (response.ok) return (await response.json().catch(unreachable)) as Answer;
  const refusal = (await response.json().catch(() => null)) as { error: string } | null;
  if (refusal) throw new Error(asSentence(refusal.error));
  throw new Unreachable(`The server answered with status ${response.status}.`);
}

export const ask = <R extends Route>(route: R, parameters: Parameters) =>
  fetchJson<Answers[R]>(urlOf(route, parameters));

export const post = (action: "rename" | "mark" | "snapshot" | "stop", parameters: Parameters) =>
  fetchJson<unknown>(urlOf(action, parameters), { method: "POST" });

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));
