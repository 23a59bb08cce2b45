import { useEffect, useState } from "react";
import { pageOf, sortOf } from "../model/state";
import { useAnswer } from "../parts/answers";
import { SortButton } from "../parts/controls";
import { useBeat } from "../parts/hooks";
import { Answered, Pager, isCurrent } from "../parts/notices";
import { ProcessTable } from "../parts/process_table";
import { Scrolling } from "../parts/scroll";
import { usePage } from "../parts/session";
import { useSeconds } from "../parts/time";

const heading = (column: string, title: string) => (
  <SortButton column={column} usual="tree">
    {title}
  </SortButton>
);

export function ProcessesView() {
  const { state } = usePage();
  // The other processes go on while this one is idle or has ended, so its own growth is no guide.
  const [running, setRunning] = useState(false);
  const answer = useAnswer(
    "processes",
    { ...sortOf(state.sort), page: pageOf(state) },
    { round: useBeat(running) },
  );
  useEffect(() => setRunning((before) => answer.value?.running ?? before), [answer.value]);
  const cursor = useSeconds(state.at);
  return (
    <Scrolling ready={isCurrent(answer)}>
      <Answered answer={answer} doing="Opening the other traces">
        {(family) => (
          <>
            <ProcessTable {...{ family, cursor, heading }} />
            <Pager list={family} shown={family.processes.length} />
          </>
        )}
      </Answered>
    </Scrolling>
  );
}
