// What a page from `export --format html` holds. src/server/saved_page.cpp writes it.
import type { Excerpt, Findings, Info, Processes, Timeline, Tree } from "./api";

export interface SavedGraph {
  /** `peak`, `end`, `allocations`, `asked`, or the `@EVENT` of a mark. */
  id: string;
  title: string;
  seconds: number;
  tree: Tree;
  /** Each is `FILE:LINE` or empty. A node has the position of its heaviest line. */
  places: string[];
  place_of_node: number[];
}

export interface SavedTrace {
  info: Info;
  findings: Findings;
  timeline: Timeline;
  graphs: SavedGraph[];
}

export interface Saved {
  heap: string;
  /** The one that was exported, and then the largest others of its recording. */
  traces: [SavedTrace, ...SavedTrace[]];
  processes: Processes;
  excerpts: [place: string, excerpt: Excerpt][];
  licences: string;
}
