import { Observable } from "./observable";

/** All that a URL keeps, with the defaults that it leaves out. Times are as on the command line. */
const DEFAULTS = {
  trace: "",
  view: "flame",
  heap: "",
  at: "peak",
  since: "",
  until: "",
  /** The zoom of the timeline, in seconds. */
  from: "",
  to: "",
  /** Whether the timeline has the line of resident memory: `on`, `off`, or empty for automatic. */
  rss: "",
  show: "live",
  by: "heap,stack",
  weight: "bytes",
  wrappers: "hide",
  search: "",
  hide: [] as string[],
  focus: [] as string[],
  sort: "",
  /** Paths of node keys. `selected` is `.` for the root of everything. */
  root: "",
  selected: "",
  side: "new",
  baselineAt: "",
  /** The address map's window as `ADDRESS+SIZE`, the heap that it shows, and the picked addresses. */
  window: "",
  windowHeap: "",
  picked: "",
  colour: "site",
  address: "",
  size: "",
};

export type ViewState = typeof DEFAULTS;
export type Change = Partial<ViewState>;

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
  for (const name of Object.keys(DEFAULTS) as (keyof ViewState)[]) {
    for (const value of [state[name] ?? []].flat()) if (value !== DEFAULTS[name]) query.append(name, value);
  }
  return `#${query.toString().replace(/%2C|%40|%3A/g, decodeURIComponent)}`;
}

const PAUSE_MS = 300;

/** The state of the page, kept in step with the browser's history. */
export class Navigation extends Observable<ViewState> {
  private timer?: ReturnType<typeof setTimeout>;

  constructor() {
    super(parseState(location.hash));
    addEventListener("popstate", () => {
      clearTimeout(this.timer);
      this.set(parseState(location.hash));
    });
  }

  readonly go = (change: Change) => {
    this.set({ ...this.get(), ...change });
    this.remember();
  };

  /** Changes the state during a drag or a held key. A run of calls is one step of the history. */
  readonly glide = (change: Change) => {
    this.set({ ...this.get(), ...change });
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.remember(), PAUSE_MS);
  };

  private remember() {
    clearTimeout(this.timer);
    const hash = formatState(this.get());
    if (hash !== formatState(parseState(location.hash))) history.pushState(null, "", hash);
  }
}

/** The parameters that the routes about a tree share. Those that cannot matter are left empty. */
export function treeParameters(state: ViewState) {
  const { trace, heap, by, weight, wrappers, search, hide, focus, show } = state;
  const ranged = show !== "live";
  return {
    ...{ trace, heap, by, weight, wrappers, search, hide, focus, show },
    at: show === "allocated" ? "" : state.at,
    since: ranged ? state.since : "",
    until: ranged ? state.until : "",
  };
}

export const baselineMoment = (state: ViewState) => state.baselineAt || (state.at === "end" ? "end" : "peak");
