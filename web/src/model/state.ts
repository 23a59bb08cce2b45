// The state of the page. All of it is in the address, so that Back, reload and a copied link show the same.
// A component keeps for itself only what lasts no longer than a gesture, such as the pointer or a draft.

/** With the defaults, which an address leaves out. Times are as on the command line. */
const DEFAULTS = {
  trace: "",
  view: "findings",
  heap: "",
  at: "peak",
  /** The range. Its ends are never `peak`, which would move when a heap is chosen. */
  since: "",
  until: "",

  /** The zoom of the timeline, in seconds. */
  from: "",
  to: "",
  /** Whether the timeline has the line of resident memory: `on`, `off`, or empty for automatic. */
  rss: "",
  stack: "heaps",

  /** The filters on blocks. */
  thread: [] as string[],
  minSize: "",
  maxSize: "",
  minLifetime: "",
  maxLifetime: "",
  focus: [] as string[],

  /** The question of the flame graph and the tree. */
  show: "live",
  by: "heap,stack",
  weight: "bytes",
  wrappers: "hide",
  search: "",
  hide: [] as string[],
  side: "new",
  baselineAt: "cursor",
  /** Paths of node keys. `selected` is `.` for the root of everything. */
  root: "",
  selected: "",
  /** The chosen source line of the selected node, as `FILE:LINE`. */
  line: "",

  /** Times of snapshots: the one that is shown, where `end` is the last, and an earlier one to compare it with. */
  snapshot: "",
  earlier: "",

  /** The address map: a heap and an address in one of its ranges, then the window and the pick as `ADDRESS+SIZE`. */
  windowHeap: "",
  range: "",
  window: "",
  picked: "",
  colour: "site",
  /** What Address search looks for. */
  address: "",
  size: "",

  /** The place in whichever list is shown. A `sort` is a column, with `-` before it to turn it round. */
  sort: "",
  page: "",
  row: "",
  /** Numbers of nodes, joined by dots. `more` has a node once for each further page of its children. */
  opened: "",
  closed: "",
  more: "",
  scroll: "",
};

export type ViewState = typeof DEFAULTS;
export type Change = Partial<ViewState>;
type Name = keyof ViewState;
/** A piece of the state, or something that follows from it. */
type Source = Name | ((state: ViewState) => unknown);

const FILTERS = ["thread", "minSize", "maxSize", "minLifetime", "maxLifetime", "focus"] as const;
/** When one of these changes, the same path means another node. */
const SHAPE: Source[] = ["heap", "by", "wrappers", "hide", ({ view }) => view === "holders"];

/**
 * Each piece on the left means something only as long as those on the right stay the same. It goes back to its
 * default when one of them changes. A piece comes after all that it depends on.
 */
const DEPENDS_ON: Partial<Record<Name, Source[]>> = {
  root: SHAPE,
  selected: SHAPE,
  line: ["selected", "side"],
  earlier: ["snapshot"],
  windowHeap: ["heap"],
  range: ["heap", "windowHeap"],
  window: ["heap", "windowHeap", "range"],
  picked: ["heap", "windowHeap", "range"],
  sort: ["view"],
  page: ["view", "heap", "since", "until", "snapshot", "address", "size", "sort", ...FILTERS],
  row: [
    "view",
    "heap",
    "since",
    "until",
    "snapshot",
    "address",
    "size",
    "sort",
    ...FILTERS,
    "page",
    "selected",
  ],
  opened: SHAPE,
  closed: SHAPE,
  more: [...SHAPE, "sort", "search"],
  scroll: ["view", ...SHAPE, "root", "snapshot", "address", "size", "sort", "search", ...FILTERS, "page"],
};

/** The state after a change, in which what depended on the old values is reset unless the change sets it. */
export function changed(before: ViewState, change: Change): ViewState {
  const after = { ...before, ...change };
  const differs = (source: Source) =>
    typeof source === "function"
      ? source(after) !== source(before)
      : String(after[source]) !== String(before[source]);
  for (const [name, sources] of Object.entries(DEPENDS_ON) as [Name, Source[]][]) {
    if (!(name in change) && sources.some(differs)) Object.assign(after, { [name]: DEFAULTS[name] });
  }
  return after;
}

const defaultsOf = (...names: Name[]): Change =>
  Object.fromEntries(names.map((name) => [name, DEFAULTS[name]]));

export const NO_RANGE = defaultsOf("since", "until", "show");
export const NO_FILTERS = defaultsOf(...FILTERS, "search");
/** Takes away all that could keep a block out of the tree. */
export const WHOLE_TREE = { ...NO_RANGE, ...NO_FILTERS, ...defaultsOf("root", "selected", "side", "hide") };
/** Takes away the times, addresses and numbers, which mean nothing in another run of the program. */
export const ANOTHER_RUN = {
  ...NO_RANGE,
  ...defaultsOf("at", "from", "to", "snapshot", "earlier", "windowHeap", "range", "window", "picked"),
  ...defaultsOf("heap", "root", "selected", "address", "size", "page", "row", "scroll"),
};

export function parseState(hash: string): ViewState {
  const query = new URLSearchParams(hash.replace(/^#/, ""));
  const entries = Object.entries(DEFAULTS).map(([name, usual]) => [
    name,
    Array.isArray(usual) ? query.getAll(name) : (query.get(name) ?? usual),
  ]);
  return Object.fromEntries(entries) as ViewState;
}

export function formatState(state: Change): string {
  const query = new URLSearchParams();
  for (const name of Object.keys(DEFAULTS) as Name[]) {
    for (const value of [state[name] ?? []].flat()) if (value !== DEFAULTS[name]) query.append(name, value);
  }
  return `#${query.toString().replace(/%2C|%40|%3A/g, decodeURIComponent)}`;
}

export const pageOf = ({ page }: ViewState) => (/^\d{1,9}$/.test(page) ? Number(page) : 0);

export const sortOf = (sort: string) => ({
  order: sort.replace(/^-/, ""),
  reversed: Number(sort.startsWith("-")),
});

/** A pattern that matches one function and no other, even if its name has a `*`. */
export const exactly = (whole: string) => `exact:${whole}`;

export function filterParameters({
  heap,
  thread,
  focus,
  minSize,
  maxSize,
  minLifetime,
  maxLifetime,
}: ViewState) {
  return {
    ...{ heap, thread, focus },
    ...{
      min_block_size: minSize,
      max_block_size: maxSize,
      min_lifetime: minLifetime,
      max_lifetime: maxLifetime,
    },
  };
}

/** The parameters that the routes about a tree share. Those that cannot matter are left empty. */
export function treeParameters(state: ViewState) {
  const { by, weight, wrappers, search, hide, show, side } = state;
  const ranged = show !== "live";
  return {
    ...filterParameters(state),
    ...{ by, weight, wrappers, search, hide, show, side },
    at: show === "allocated" ? "" : state.at,
    since: ranged ? state.since : "",
    until: ranged ? state.until : "",
    baseline_at: state.baselineAt,
  };
}
