import { useCallback, useMemo } from "react";
import type { Holders } from "../model/api";
import { formatBytes, formatCount, signed } from "../model/format";
import { secondsIn } from "../model/time";
import {
  type TreeNode,
  ancestorsOf,
  buildTree,
  changeOf,
  findNode,
  selectedPath,
  selectionOf,
  selfOf,
} from "../model/tree";
import { useAnswer } from "../parts/answers";
import { Bytes, Figures, Link, Panel } from "../parts/controls";
import { useKeys } from "../parts/hooks";
import { Answered, Notice, Warnings } from "../parts/notices";
import { SearchField } from "../parts/search";
import { useSession } from "../parts/session";
import { SnapshotFrame, SnapshotOptions, useSnapshot } from "../parts/snapshots";
import { StackSection } from "../parts/stack";
import { TreeTable } from "../parts/tree/tree_table";

const SHARE_THAT_OPENS = 0.05;

export function HoldersView() {
  const { state, info, go } = useSession();
  const at = useSnapshot();
  const answer = useAnswer("holders", at ? { at, since: state.earlier, focus: state.search } : undefined, {
    still: true,
  });
  const holders = answer.value;
  const root = useMemo(() => holders && buildTree(holders, ""), [holders]);
  const opensByItself = useCallback(
    (node: TreeNode) => node.bytes >= SHARE_THAT_OPENS * (root?.bytes ?? 0),
    [root],
  );
  const selected = root && state.selected ? findNode(root, selectedPath(state.selected)) : undefined;
  useKeys({ Escape: () => go({ selected: "" }) });

  const before = info.snapshots.filter(({ seconds }) => seconds < (secondsIn(at) ?? 0));
  const tools = (
    <>
      {before.length > 0 && (
        <select
          aria-label="Compare with"
          value={state.earlier}
          onChange={({ target }) => go({ snapshot: at, earlier: target.value })}
        >
          <option value="">Not compared</option>
          <SnapshotOptions snapshots={before} prefix="Since the snapshot" />
        </select>
      )}
      {holders && holders.lost_bytes > 0 && (
        <Link to={{ view: "leaks", snapshot: at }}>{formatBytes(holders.lost_bytes)} more is lost</Link>
      )}
      <SearchField />
    </>
  );
  return (
    <SnapshotFrame at={at} tools={tools}>
      <Warnings texts={holders?.snapshot.caveats ?? []} />
      <div className="split">
        <div className="pane">
          <Answered answer={answer} doing="Finding what holds each block">
            {() =>
              root?.children.length ? (
                <TreeTable
                  {...{ root, opensByItself }}
                  label="Holders"
                  titles={{
                    bytes: <span title="What would be freed with the holder">Retained</span>,
                    self: "Own",
                  }}
                  weight="bytes"
                  side="new"
                  ready={!answer.pending}
                />
              ) : (
                <Notice
                  title={
                    state.search
                      ? "No holder, type or function has this in its name"
                      : "No root holds any block"
                  }
                />
              )
            }
          </Answered>
        </div>
        {holders && selected?.parent && <HolderPanel node={selected} holders={holders} />}
      </div>
    </SnapshotFrame>
  );
}

function HolderPanel({ node, holders }: { node: TreeNode; holders: Holders }) {
  const { go } = useSession();
  const detail = holders.details[node.index];
  return (
    <Panel label="Selected holder" title={node.name} onClose={() => go({ selected: "" })}>
      <Figures>
        {{
          Retained: <Bytes value={node.bytes} />,
          Own: <Bytes value={selfOf(node, "bytes")} />,
          Blocks: formatCount(node.count),
          ...(node.other && { Change: signed(changeOf(node, "bytes", "new"), formatBytes) }),
        }}
      </Figures>
      <section aria-label="Path from a root">
        <h3>Path from a root</h3>
        <ol className="chain">
          {ancestorsOf(node)
            .slice(1)
            .map(({ path, name }) => (
              <li key={path}>
                <Link to={{ selected: selectionOf(path) }}>{name}</Link>
              </li>
            ))}
          <li>{node.name}</li>
        </ol>
      </section>
      {detail && detail.referrers.length > 0 && (
        <section>
          <h3>
            Reached from <small>so freeing any one of these frees none of it</small>
          </h3>
          {detail.referrers.map((referrer, i) => (
            <p key={i}>{referrer}</p>
          ))}
        </section>
      )}
      {typeof detail?.stack === "number" && (
        <StackSection title="Mostly allocated by" id={detail.stack} withSource />
      )}
    </Panel>
  );
}
