import type { Anomaly, BlockLifetime } from "../model/api";
import { pageOf } from "../model/state";
import { afterEvent } from "../model/time";
import { useAnswer } from "../parts/answers";
import { AddressLink, Bytes, Figures, Panel, TimeLink } from "../parts/controls";
import { Answered, Notice, Pager, isCurrent } from "../parts/notices";
import { Scrolling } from "../parts/scroll";
import { useRows } from "../parts/selectable";
import { useSession } from "../parts/session";
import { BlockStacks, StackSection } from "../parts/stack";

export function AnomaliesView() {
  const { state, info } = useSession();
  const { since, until } = state;
  const answer = useAnswer("anomalies", { since, until, page: pageOf(state) });
  const { selected, propsOf } = useRows(answer.value?.anomalies ?? [], ({ at }) => at.event);
  return (
    <div className="split">
      <Scrolling ready={isCurrent(answer)}>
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
                    {list.anomalies.map((anomaly) => (
                      <tr key={anomaly.at.event} {...propsOf(anomaly)}>
                        <td className="figure">
                          <TimeLink at={anomaly.at} />
                        </td>
                        <td>{anomaly.what}</td>
                        <td>{anomaly.heap}</td>
                        <td className="mono">{anomaly.address !== "0x0" && anomaly.address}</td>
                        <td className="wide">{anomaly.site}</td>
                      </tr>
                    ))}
                  </tbody>
                </table>
                <Pager list={list} shown={list.anomalies.length} />
              </>
            )
          }
        </Answered>
      </Scrolling>
      {selected && <AnomalyPanel anomaly={selected} />}
    </div>
  );
}

function AnomalyPanel({ anomaly }: { anomaly: Anomaly }) {
  const answer = useAnswer("anomaly", anomaly.address === "0x0" ? undefined : { event: anomaly.at.event }, {
    still: true,
  });
  return (
    <Panel label="Selected anomaly" title={anomaly.what}>
      {anomaly.address !== "0x0" && (
        <Answered answer={answer} doing="Looking for the block">
          {({ block, searched_all }) =>
            block ? (
              <BlockSummary block={block} anomaly={anomaly} />
            ) : (
              <p className="dim">
                {searched_all
                  ? "No block of this heap was at this address before."
                  : "No recent block was at this address. Address search goes further back."}{" "}
                <AddressLink address={anomaly.address} also={{ at: afterEvent(anomaly.at) }} />
              </p>
            )
          }
        </Answered>
      )}
      <StackSection title="Happened in" id={anomaly.stack} />
      {answer.value?.block && <BlockStacks block={answer.value.block} endTitle="First freed by" />}
    </Panel>
  );
}

function BlockSummary({ block, anomaly }: { block: BlockLifetime; anomaly: Anomaly }) {
  return (
    <Figures>
      {{
        Block: (
          <AddressLink address={block.address} also={{ at: afterEvent(anomaly.at), row: String(block.id) }} />
        ),
        Size: <Bytes value={block.size} />,
        Allocated: <TimeLink at={block.allocated} />,
        "First freed": block.ended ? <TimeLink at={block.ended.at} /> : "not yet",
      }}
    </Figures>
  );
}
