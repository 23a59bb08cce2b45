import { type ReactNode, useMemo, useSyncExternalStore } from "react";
import type { Navigation } from "../model/navigation";
import { useKeys, useTheme } from "./hooks";
import { PageContext } from "./session";

/** Gives all below it the state and the theme. */
export function Page({ navigation, children }: { navigation: Navigation; children: ReactNode }) {
  const state = useSyncExternalStore(navigation.subscribe, navigation.get);
  const [theme, switchTheme] = useTheme();
  useKeys({ t: switchTheme });
  const page = useMemo(() => {
    const { go, glide, amend, get: current } = navigation;
    return { state, theme, switchTheme, go, glide, amend, current };
  }, [state, theme, switchTheme, navigation]);
  return <PageContext.Provider value={page}>{children}</PageContext.Provider>;
}
