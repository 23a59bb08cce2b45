import { type Context, createContext, useContext } from "react";
import type { Info } from "../model/api";
import type { Theme } from "../model/colours";
import type { Change, ViewState } from "../model/state";

interface Page {
  state: ViewState;
  /** The current state, for callbacks that run after the render that created them. */
  current: () => ViewState;
  go: (change: Change) => void;
  glide: (change: Change) => void;
  theme: Theme;
  switchTheme: () => void;
  showHelp: () => void;
}

export const PageContext = createContext<Page | undefined>(undefined);
export const InfoContext = createContext<Info | undefined>(undefined);
/** Changes when the trace has grown, and so renews every answer. */
export const GrowthContext = createContext(0);

function useProvided<Value>(context: Context<Value | undefined>): Value {
  const value = useContext(context);
  if (value === undefined) throw new Error("A view is shown outside its page.");
  return value;
}

export const usePage = () => useProvided(PageContext);
export const useSession = () => ({ ...usePage(), info: useProvided(InfoContext) });
