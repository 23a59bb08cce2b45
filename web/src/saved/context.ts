import { createContext } from "react";
import type { Saved, SavedTrace } from "../model/saved";
import { usePage, useProvided } from "../parts/session";

export const SavedContext = createContext<{ saved: Saved; trace: SavedTrace } | undefined>(undefined);

/** With the graph that `at` names, or else the first. */
export function useSaved() {
  const { saved, trace } = useProvided(SavedContext);
  const { at } = usePage().state;
  const graph = trace.graphs.find(({ id }) => id === at) ?? trace.graphs[0];
  return { saved, trace, graph };
}

/** Shows one of the saved graphs. That of all allocations was pruned by their number, and is drawn so. */
export const toGraph = (id: string) => ({
  view: "flame",
  at: id,
  weight: id === "allocations" ? "count" : "bytes",
});
