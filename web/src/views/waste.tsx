import type { WasteList } from "../model/api";
import { formatCount } from "../model/format";
import { useAnswer } from "../parts/answers";
import { Bytes, Panel, SiteName } from "../parts/controls";
import { Answered, Warnings, isCurrent } from "../parts/notices";
import { Scrolling } from "../parts/scroll";
import { type Rows, useRows } from "../parts/selectable";
import { usePage } from "../parts/session";
import { SnapshotFrame, useSnapshot } from "../parts/snapshots";
import { StackSection } from "../parts/stack";

type Finding = WasteList["findings"][number];

const idOf = ({ kind, site }: Finding) => `${kind}.${site.stack}`;

export function WasteView() {
  const { heap } = usePage().state;
  const at = useSnapshot();
  const answer = useAnswer("waste", at ? { at, heap } : undefined, { still: true });
  const waste = answer.value;
  const { selected, propsOf } = useRows(waste ? [...waste.held.findings, ...waste.work.findings] : [], idOf);
  return (
    <SnapshotFrame at={at}>
      <Warnings texts={waste?.snapshot.caveats ?? []} />
      <div className="split">
        <Scrolling ready={isCurrent(answer)}>
          <Answered answer={answer} doing="Replaying the trace">
            {({ held, work }) => (
              <>
                <Findings title="Memory that could be saved" list={held} propsOf={propsOf} />
                <Findings
                  title="Bytes copied or allocated for nothing, over the whole run"
                  list={work}
                  propsOf={propsOf}
                />
              </>
            )}
          </Answered>
        </Scrolling>
        {selected && (
          <Panel label="Selected finding" title={selected.remedy}>
            <p>{selected.evidence}.</p>
            <StackSection title="Allocated by" id={selected.site.stack} withSource />
          </Panel>
        )}
      </div>
    </SnapshotFrame>
  );
}

function Findings({
  title,
  list,
  propsOf,
}: { title: string; list: WasteList } & Pick<Rows<Finding>, "propsOf">) {
  const unlisted = list.count - list.findings.length;
  return (
    <table className="two-lines" aria-label={title}>
      <thead>
        <tr>
          <th colSpan={3}>{title}</th>
        </tr>
      </thead>
      <tbody>
        {list.findings.map((finding) => (
          <tr key={idOf(finding)} {...propsOf(finding)}>
            <td className="figure amount">
              <Bytes value={finding.bytes} />
            </td>
            <td className="kind">
              <span className="badge">{finding.kind}</span>
            </td>
            <td className="wide">
              <SiteName site={finding.site} />
              <div className="dim clip">{finding.evidence}</div>
            </td>
          </tr>
        ))}
        {(list.count === 0 || unlisted > 0) && (
          <tr>
            <td colSpan={3} className="dim">
              {unlisted > 0
                ? `and ${formatCount(unlisted)} smaller, which \`memreel waste --json\` lists`
                : "Nothing worth a change."}
            </td>
          </tr>
        )}
      </tbody>
    </table>
  );
}
