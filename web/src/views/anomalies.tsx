import { useState } from "react";
import { useAnswer } from "../parts/answers";
import { AddressLink, TimeLink } from "../parts/controls";
import { Answered, Notice, Pager } from "../parts/notices";
import { selectable } from "../parts/selectable";
import { useSession } from "../parts/session";
import { StackSection } from "../parts/stack";

export function AnomaliesView() {
  const { state, info } = useSession();
  const { trace, since, until } = state;
  const [page, setPage] = useState(0);
  const [chosen, choose] = useState(0);
  const answer = useAnswer("anomalies", { trace, since, until, page });
  const selected = answer.value?.anomalies[chosen];
  return (
    <div className="split">
      <div className="pane scrolls">
        <Answered answer={answer} doing="Listing the anomalies">
          {(list) =>
            list.count === 0 ? (
              <Notice title={info.anomalies > 0 ? "No anomaly in this range" : "No anomalies"}>
                An anomaly is an event that contradicts the state of a heap, such as a double free.
              </Notice>
            ) : (
              <>
                <table aria-label="Anomalies">
                  <thead>
                    <tr>
                      <th className="figure">Time</th>
                      <th>What</th>
                      <th>Heap</th>
                      <th>Address</th>
                      <th className="wide">Site</th>
                    </tr>
                  </thead>
                  <tbody>
                    {list.anomalies.map((anomaly, i) => (
                      <tr key={i} {...selectable(i === chosen, () => choose(i))}>
                        <td className="figure">
                          <TimeLink at={anomaly.at} />
                        </td>
                        <td>{anomaly.what}</td>
                        <td>{anomaly.heap}</td>
                        <td>{anomaly.address !== "0x0" && <AddressLink address={anomaly.address} />}</td>
                        <td className="wide">{anomaly.site}</td>
                      </tr>
                    ))}
                  </tbody>
                </table>
                <Pager list={list} shown={list.anomalies.length} page={page} onPage={setPage} />
              </>
            )
          }
        </Answered>
      </div>
      {selected && (
        <aside className="panel" aria-label="Selected anomaly">
          <h2>{selected.what}</h2>
          <StackSection title="Stack" id={selected.stack} />
        </aside>
      )}
    </div>
  );
}
