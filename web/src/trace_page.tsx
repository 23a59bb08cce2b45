import { useEffect, useMemo, useState } from "react";
import { formatCount } from "./model/format";
import { useAnswer } from "./parts/answers";
import { Header, TraceTitle } from "./parts/header";
import { useBeat, useKeys } from "./parts/hooks";
import { Answered } from "./parts/notices";
import { GrowthContext, InfoContext, usePage, useSession } from "./parts/session";
import { AddressView } from "./views/address";
import { AnomaliesView } from "./views/anomalies";
import { FlameView } from "./views/flame";
import { MapView } from "./views/map";
import { ProcessesView } from "./views/processes";
import { ResidentView } from "./views/resident";
import { TableView } from "./views/table";
import { TimelineView } from "./views/timeline";

const VIEWS = [
  { id: "flame", title: "Flame graph", View: FlameView },
  { id: "table", title: "Tree", View: TableView },
  { id: "map", title: "Address map", View: MapView },
  { id: "address", title: "Address search", View: AddressView },
  { id: "resident", title: "Resident memory", View: ResidentView },
  { id: "anomalies", title: "Anomalies", View: AnomaliesView },
  { id: "processes", title: "Processes", View: ProcessesView },
] as const;

export function TracePage({ inFolder }: { inFolder: boolean }) {
  const { state } = usePage();
  const [growing, setGrowing] = useState(false);
  const answer = useAnswer("info", { trace: state.trace }, useBeat(growing));
  const info = answer.value;
  const summary = info?.summary;
  useEffect(() => {
    setGrowing(summary?.state === "recording");
    document.title = summary ? `${summary.name} · memreel` : "memreel";
  }, [summary]);

  return (
    <>
      <Header inFolder={inFolder}>{info && <TraceTitle info={info} />}</Header>
      {info ? (
        <InfoContext.Provider value={info}>
          <GrowthContext.Provider value={info.summary.bytes}>
            <TimelineView />
            <Views />
          </GrowthContext.Provider>
        </InfoContext.Provider>
      ) : (
        <Answered answer={answer} doing="Opening the trace">
          {() => null}
        </Answered>
      )}
    </>
  );
}

function Views() {
  const { state, go, info } = useSession();
  const shown = VIEWS.find(({ id }) => id === state.view) ?? VIEWS[0];
  useKeys(useMemo(() => Object.fromEntries(VIEWS.map(({ id }, i) => [i + 1, () => go({ view: id })])), [go]));
  return (
    <>
      <nav className="tabs" role="tablist" aria-label="Views">
        {VIEWS.map(({ id, title }) => (
          <button key={id} role="tab" aria-selected={id === shown.id} onClick={() => go({ view: id })}>
            {title}
            {id === "anomalies" && info.anomalies > 0 && (
              <span className="badge warning">{formatCount(info.anomalies)}</span>
            )}
          </button>
        ))}
      </nav>
      <main role="tabpanel" aria-label={shown.title}>
        <shown.View />
      </main>
    </>
  );
}
