import { useMemo, useState, useSyncExternalStore } from "react";
import type { Navigation } from "./model/state";
import { useAnswer } from "./parts/answers";
import { Header } from "./parts/header";
import { Help } from "./parts/help";
import { useKeys, useTheme } from "./parts/hooks";
import { Answered } from "./parts/notices";
import { PageContext } from "./parts/session";
import { TracePage } from "./trace_page";
import { FolderView } from "./views/folder";

export function App({ navigation }: { navigation: Navigation }) {
  const state = useSyncExternalStore(navigation.subscribe, navigation.get);
  const [theme, switchTheme] = useTheme();
  const [helping, setHelping] = useState(false);
  useKeys({ "?": () => setHelping(true), t: switchTheme });
  const page = useMemo(
    () => ({
      ...{ state, theme, switchTheme },
      go: navigation.go,
      glide: navigation.glide,
      current: navigation.get,
      showHelp: () => setHelping(true),
    }),
    [state, theme, switchTheme, navigation],
  );
  return (
    <PageContext.Provider value={page}>
      <Contents trace={state.trace} />
      {helping && <Help onClose={() => setHelping(false)} />}
    </PageContext.Provider>
  );
}

function Contents({ trace }: { trace: string }) {
  const listing = useAnswer("traces", { brief: 1 });
  if (!listing.value) {
    return (
      <>
        <Header />
        <Answered answer={listing} doing="Opening">
          {() => null}
        </Answered>
      </>
    );
  }
  const inFolder = listing.value.folder !== null;
  return inFolder && !trace ? <FolderView /> : <TracePage key={trace} inFolder={inFolder} />;
}
