import { memo, useEffect, useRef, useState } from "react";
import type { Info } from "./model/api";
import { formatCount } from "./model/format";
import { ANOTHER_RUN, formatState } from "./model/state";
import { useAnswer } from "./parts/answers";
import { IconButton } from "./parts/controls";
import { Header, TraceTitle } from "./parts/header";
import { HelpButton } from "./parts/help";
import { useBeat, useLast, useStable } from "./parts/hooks";
import { Answered, Warnings } from "./parts/notices";
import { RecordingButtons } from "./parts/recording";
import { InfoContext, usePage } from "./parts/session";
import { Tabs } from "./parts/tabs";
import { AddressView } from "./views/address";
import { AnomaliesView } from "./views/anomalies";
import { FindingsView } from "./views/findings";
import { FlameView } from "./views/flame";
import { GrowthView } from "./views/growth";
import { HoldersView } from "./views/holders";
import { LeaksView } from "./views/leaks";
import { MapView } from "./views/map";
import { ProcessesView } from "./views/processes";
import { ResidentView } from "./views/resident";
import { TableView } from "./views/table";
import { TimelineView } from "./views/timeline";
import { WasteView } from "./views/waste";

/** It looks at the file each second, since that may grow or be recorded again at any time. */
export function TracePage({ inFolder }: { inFolder: boolean }) {
  const answer = useAnswer("info", { trace: usePage().state.trace }, { round: useBeat(true) });
  const info = useStable(useLast(answer.value));
  const summary = info?.summary;
  useEffect(() => void (document.title = summary ? `${summary.name} · memreel` : "memreel"), [summary]);
  return (
    <>
      <Header end={<HelpButton />}>
        {inFolder && <a href={formatState({})}>All traces</a>}
        {info?.is_child && <FirstProcess trace={info.summary.name} />}
        {info && <TraceTitle info={info} />}
        {summary?.state === "recording" && <RecordingButtons trace={summary.name} />}
      </Header>
      {info ? (
        <>
          <Warnings texts={answer.error ? [answer.error] : []} />
          <NewRunNotice info={info} />
          <Run key={info.summary.run} info={info} />
        </>
      ) : (
        <Answered answer={answer} doing="Opening the trace">
          {() => null}
        </Answered>
      )}
    </>
  );
}

function FirstProcess({ trace }: { trace: string }) {
  const origin = useAnswer("origin", { trace }).value;
  return origin && <a href={formatState({ trace: origin.trace })}>First process</a>;
}

function NewRunNotice({ info: { summary, baseline } }: { info: Info }) {
  const { amend } = usePage();
  const known = useRef({ own: summary.run, baseline: baseline?.run });
  const [text, setText] = useState("");
  useEffect(() => {
    if (known.current.own !== summary.run) {
      amend(ANOTHER_RUN);
      setText(`${summary.name} was recorded again. This is the new run.`);
    } else if (baseline && known.current.baseline !== baseline.run) {
      setText(`The baseline ${baseline.name} was recorded again. The changes are from its new run.`);
    }
    known.current = { own: summary.run, baseline: baseline?.run };
  }, [summary, baseline, amend]);
  return (
    text && (
      <p className="banner row" role="status">
        {text}
        <span className="push" />
        <IconButton icon="close" label="Dismiss" onClick={() => setText("")} />
      </p>
    )
  );
}

/** All that shows one run. A new run makes it anew, so that no answer of the old one is left. */
const Run = memo(function Run({ info }: { info: Info }) {
  const anomalies = info.anomalies > 0 && formatCount(info.anomalies);
  return (
    <InfoContext.Provider value={info}>
      <TimelineView />
      <Tabs
        views={[
          { id: "findings", title: "Findings", key: "r", Contents: FindingsView },
          { id: "flame", title: "Flame graph", key: "1", Contents: FlameView },
          { id: "table", title: "Tree", key: "2", Contents: TableView },
          { id: "growth", title: "Growth", key: "g", Contents: GrowthView },
          { id: "holders", title: "Holders", key: "8", Contents: HoldersView },
          { id: "leaks", title: "Leaks", key: "9", Contents: LeaksView },
          { id: "waste", title: "Waste", key: "w", Contents: WasteView },
          { id: "map", title: "Address map", key: "3", Contents: MapView },
          { id: "address", title: "Address search", key: "4", Contents: AddressView },
          { id: "resident", title: "Resident memory", key: "5", Contents: ResidentView },
          { id: "anomalies", title: "Anomalies", key: "6", Contents: AnomaliesView, badge: anomalies },
          { id: "processes", title: "Processes", key: "7", Contents: ProcessesView },
        ]}
      />
    </InfoContext.Provider>
  );
});
