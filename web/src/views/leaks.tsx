import type { LeakGroup } from "../model/api";
import { counted, formatBytes, formatCount } from "../model/format";
import { pageOf } from "../model/state";
import { useAnswer } from "../parts/answers";
import { AddressLink, Bytes, Figures, Link, Meter, Panel, SiteName } from "../parts/controls";
import { Answered, Notice, Pager, Warnings, isCurrent } from "../parts/notices";
import { Scrolling } from "../parts/scroll";
import { useRows } from "../parts/selectable";
import { usePage } from "../parts/session";
import { SnapshotFrame, useSnapshot } from "../parts/snapshots";
import { StackSection } from "../parts/stack";

export function LeaksView() {
  const { state } = usePage();
  const at = useSnapshot();
  const answer = useAnswer("leaks", at ? { at, page: pageOf(state) } : undefined, { still: true });
  const leaks = answer.value;
  const { selected, propsOf } = useRows(leaks?.groups ?? [], (group) => group.address);
  const tools = leaks && (
    <>
      <span data-figure="lost">
        <b>
          <Bytes value={leaks.lost_bytes} />
        </b>{" "}
        in {counted(leaks.lost_count, "block")} that no root reaches
      </span>
      <Link to={{ view: "holders", snapshot: at }}>
        {formatBytes(leaks.reachable_bytes)} is still reachable
      </Link>
    </>
  );
  return (
    <SnapshotFrame at={at} tools={tools}>
      <Warnings texts={leaks?.snapshot.caveats ?? []} />
      <div className="split">
        <Scrolling ready={isCurrent(answer)}>
          <Answered answer={answer} doing="Looking for lost blocks">
            {(list) =>
              list.count === 0 ? (
                <Notice title="Nothing is lost">
                  A root reaches every block. If memory grows all the same, Holders shows what keeps it.
                </Notice>
              ) : (
                <>
                  <table aria-label="Leaks">
                    <thead>
                      <tr>
                        <th className="figure">Lost</th>
                        <th />
                        <th>What</th>
                        <th className="wide">Allocated by</th>
                      </tr>
                    </thead>
                    <tbody>
                      {list.groups.map((group) => (
                        <tr key={group.address} {...propsOf(group)}>
                          <td className="figure">
                            <Bytes value={group.bytes} />
                          </td>
                          <td className="bar">
                            <Meter share={group.bytes / list.lost_bytes} />
                          </td>
                          <td>{whatOf(group)}</td>
                          <td className="wide">
                            <SiteName site={group.site} />
                          </td>
                        </tr>
                      ))}
                    </tbody>
                  </table>
                  <Pager list={list} shown={list.groups.length} />
                </>
              )
            }
          </Answered>
        </Scrolling>
        {selected && <LeakPanel group={selected} at={at} />}
      </div>
    </SnapshotFrame>
  );
}

const whatOf = ({ count, is_cycle, type }: LeakGroup) =>
  counted(count, is_cycle ? "cycle" : "block") + (type && ` of ${type}`);

function LeakPanel({ group, at }: { group: LeakGroup; at: string }) {
  return (
    <Panel label="Selected leak" title={whatOf(group)}>
      <Figures>
        {{
          Lost: <Bytes value={group.bytes} />,
          "Hanging from them": <Bytes value={group.bytes - group.own_bytes} />,
          Blocks: formatCount(group.blocks),
          "One is at": <AddressLink address={group.address} also={{ at }} />,
        }}
      </Figures>
      {group.cycle.length > 0 && (
        <section>
          <h3>The cycle</h3>
          <p>{group.cycle.join(" → ")}</p>
        </section>
      )}
      <StackSection title="Allocated by" id={group.site.stack} withSource />
    </Panel>
  );
}
