import { type Context, createContext, useContext } from "react";
import type { Info } from "../model/api";
import type { Theme } from "../model/colours";
import { formatBytes, formatCount } from "../model/format";
import type { Change, ViewState } from "../model/state";
import type { Weight } from "../model/tree";

interface Page {
  state: ViewState;
  /** The current state, for callbacks that run after the render that created them. */
  current: () => ViewState;
  /** See Navigation for these three. */
  go: (change: Change) => void;
  glide: (change: Change) => void;
  amend: (change: Change) => void;
  theme: Theme;
  switchTheme: () => void;
}

export const PageContext = createContext<Page | undefined>(undefined);
export const InfoContext = createContext<Info | undefined>(undefined);

export function useProvided<Value>(context: Context<Value | undefined>): Value {
  const value = useContext(context);
  if (value === undefined) throw new Error("A view is shown outside its page.");
  return value;
}

export const usePage = () => useProvided(PageContext);
export const useSession = () => ({ ...usePage(), info: useProvided(InfoContext) });

export const useWeight = (): Weight => (usePage().state.weight === "count" ? "count" : "bytes");

const EXACT = { bytes: formatBytes, count: formatCount };
const ESTIMATED = {
  bytes: (value: number) => (value > 0 ? "≈" : "") + formatBytes(value),
  count: (value: number) => (value > 0 ? "≈" : "") + formatCount(value),
};

/** Formats sums of blocks. Those of a sampled trace are estimates, and say so. Mappings are never sampled. */
export function useSums() {
  const { state, info } = useSession();
  return info.sample_gap > 0 && state.heap !== "mmap" ? ESTIMATED : EXACT;
}
