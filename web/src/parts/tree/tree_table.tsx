import { useVirtualizer } from "@tanstack/react-virtual";
import {
  type KeyboardEvent,
  type ReactNode,
  useEffect,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "react";
import { formatCount, formatPercent, signed } from "../../model/format";
import { type TableRow, revealed, rowAfterKey, toggled, visibleRows } from "../../model/table";
import {
  type TreeNode,
  type Weight,
  changeOf,
  hasChildren,
  isFunction,
  isWithin,
  matches,
  numberOf,
  selectedPath,
  selectionOf,
  selfOf,
} from "../../model/tree";
import { Icon, Meter, SortButton, Sum } from "../controls";
import { bringIntoSight, useScroll } from "../scroll";
import { usePage, useSums } from "../session";

const ROW = 24;
/** Deeper rows move left together, so that the selected one stays in sight. */
const MOST_INDENTS = 16;
const KEYS = /^(Arrow\w+|Page\w+|Home|End|Enter)$/;

interface TreeTableProps {
  root: TreeNode;
  label: string;
  titles: { bytes: ReactNode; self: ReactNode };
  weight: Weight;
  /** Which of two compared traces the tree is of. */
  side: string;
  /** False while `root` answers an earlier question. */
  ready: boolean;
  opensByItself: (node: TreeNode) => boolean;
  /** For a tree whose rows the server ranks and pages. It can also be zoomed. */
  sortable?: boolean;
  hasMore?: boolean;
}

type Actions = ReturnType<typeof useActions>;

function useActions({ sortable, hasMore }: TreeTableProps) {
  const { go, glide, current } = usePage();
  return {
    // A row for the rest is no node. It is chosen through `row`, and the selected node stays.
    select: ({ kind, node }: TableRow, apply = go) =>
      apply({
        selected: kind === "node" ? selectionOf(node.path) : current().selected,
        row: kind === "rest" ? numberOf(node.path) : "",
      }),
    toggle: (node: TreeNode, open: boolean) => glide(toggled(current(), [node.path], open)),
    zoom: (node: TreeNode) => sortable && go({ root: node.path }),
    showMore: hasMore
      ? (node: TreeNode) => go({ more: [current().more, numberOf(node.path)].filter(Boolean).join(".") })
      : undefined,
  };
}

/** A key acts on the rows that the one before has opened, so keys wait while those are on their way. */
function useKeyQueue(ready: boolean, act: (key: string) => void) {
  const [queue, setQueue] = useState<string[]>([]);
  // One key for each render, so that the next sees what this one has changed.
  // eslint-disable-next-line react-hooks/exhaustive-deps
  useLayoutEffect(() => {
    const [key, ...rest] = queue;
    if (!ready || key === undefined) return;
    setQueue(rest);
    act(key);
  });
  return (event: KeyboardEvent) => {
    if (event.altKey || event.target !== event.currentTarget || !KEYS.test(event.key)) return;
    event.preventDefault();
    // A held key must not run on after it is let go.
    if (!event.repeat || queue.length === 0) setQueue((keys) => [...keys, event.key].slice(0, 20));
  };
}

export function TreeTable(props: TreeTableProps) {
  const { root, label, titles, weight, ready, opensByItself, sortable } = props;
  const { state, glide, amend } = usePage();
  const { opened, closed } = state;
  const rows = useMemo(
    () => visibleRows(root, { opened, closed }, opensByItself),
    [root, opened, closed, opensByItself],
  );
  const actions = useActions(props);
  const selectedAt = rows.findIndex(
    ({ kind, node }) => kind === "node" && selectionOf(node.path) === state.selected,
  );
  const restAt = state.row
    ? rows.findIndex(({ kind, node }) => kind === "rest" && numberOf(node.path) === state.row)
    : -1;
  const position = restAt >= 0 ? restAt : selectedAt;

  // A node that was selected in another view is opened up to, once.
  const [arriving, setArriving] = useState(true);
  useEffect(() => {
    if (!arriving || !ready) return;
    setArriving(false);
    const path = selectedPath(state.selected);
    if (path && selectedAt < 0 && isWithin(path, root.path)) amend(revealed(state, path));
  }, [arriving, ready, selectedAt, root.path, state, amend]);

  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW,
    overscan: 10,
  });
  useScroll(scroller, ready && !arriving, (box) =>
    (position + 1) * ROW > box.clientHeight ? position * ROW - box.clientHeight / 2 : 0,
  );

  const onKeyDown = useKeyQueue(ready, (key) => {
    const row = rows[position];
    if (row?.kind === "rest" && (key === "Enter" || key === "ArrowRight"))
      return actions.showMore?.(row.node);
    if (row?.kind === "node") {
      if (key === "Enter") return actions.zoom(row.node);
      if (key === "ArrowRight" && !row.open && hasChildren(row.node)) return actions.toggle(row.node, true);
      if (key === "ArrowLeft" && row.open && row.level > 0) return actions.toggle(row.node, false);
    }
    const next =
      rowAfterKey(rows, position, key, Math.floor((scroller.current?.clientHeight ?? 0) / ROW)) ?? -1;
    const target = rows[next];
    if (!target || !scroller.current) return;
    actions.select(target, glide);
    bringIntoSight(scroller.current, next * ROW, ROW);
  });

  const heading = (column: string, title: ReactNode) => (
    <span role="columnheader">
      {sortable ? (
        <SortButton column={column} usual={weight}>
          {title}
        </SortButton>
      ) : (
        title
      )}
    </span>
  );
  const items = list.getVirtualItems();
  const middle =
    rows[items.some(({ index }) => index === position) ? position : (items[items.length >> 1]?.index ?? 0)];
  const shift = Math.max(0, (middle?.level ?? 0) - MOST_INDENTS);

  return (
    <div
      className={`tree ${root.other ? "compared" : ""}`}
      role="treegrid"
      aria-label={label}
      aria-rowcount={rows.length + 1}
    >
      <div className="heading" role="row">
        {heading("bytes", titles.bytes)}
        <span role="columnheader">Share</span>
        {root.other && heading("change", "Change")}
        {heading("self", titles.self)}
        {heading("count", "Blocks")}
        {heading("name", "Name")}
      </div>
      <div className="rows" ref={scroller} tabIndex={0} role="rowgroup" onKeyDown={onKeyDown}>
        <div style={{ height: rows.length * ROW }}>
          {items.map(({ index, start }) => {
            const row = rows[index];
            return (
              row && (
                <Row
                  key={row.kind + row.node.path}
                  {...{ row, actions }}
                  table={props}
                  top={start}
                  indent={Math.max(0, row.level - shift)}
                  selected={index === position}
                />
              )
            );
          })}
        </div>
      </div>
    </div>
  );
}

interface RowProps {
  row: TableRow;
  table: TreeTableProps;
  actions: Actions;
  top: number;
  indent: number;
  selected: boolean;
}

function Row({ row, table: { root, weight, side }, actions, top, indent, selected }: RowProps) {
  const sums = useSums();
  const { node } = row;
  const own = row.kind === "node";
  const tally = own ? node : node.pruned;
  const self = own ? selfOf(node, weight) : 0;
  const change = own ? changeOf(node, weight, side) : 0;
  const opens = own && row.level > 0 && hasChildren(node);
  return (
    <div
      role="row"
      aria-level={row.level + 1}
      aria-selected={selected}
      aria-expanded={opens ? row.open : undefined}
      className={own ? "" : "dim"}
      style={{ top }}
      onClick={() => (own ? actions.select(row) : actions.showMore?.(node))}
      onDoubleClick={() => own && actions.zoom(node)}
    >
      <span role="gridcell">
        <Sum value={tally.bytes} />
      </span>
      <span role="gridcell" className="share">
        <Meter share={tally[weight] / root[weight]} />
        {formatPercent(tally[weight], root[weight])}
      </span>
      {root.other && (
        <span role="gridcell" className={change > 0 ? "grew" : "shrank"}>
          {change !== 0 && signed(change, sums[weight])}
        </span>
      )}
      <span role="gridcell">
        {self > 0 && (weight === "bytes" ? <Sum value={self} /> : sums.count(self))}
      </span>
      <span role="gridcell">{sums.count(tally.count)}</span>
      <span role="gridcell" className="name" style={{ paddingLeft: 8 + 14 * indent }}>
        <span
          className="twisty"
          onDoubleClick={(event) => event.stopPropagation()}
          onClick={(event) => {
            if (!opens) return;
            event.stopPropagation();
            actions.toggle(node, !row.open);
          }}
        >
          {opens && <Icon name="forward" />}
        </span>
        {own ? (
          <NodeName node={node} side={side} />
        ) : (
          <Rest count={node.pruned.children} canShow={actions.showMore !== undefined} />
        )}
      </span>
    </div>
  );
}

function NodeName({ node, side }: { node: TreeNode; side: string }) {
  const { search } = usePage().state;
  return (
    <>
      <span className={`clip ${matches(node, search) ? "found" : ""}`} title={node.name}>
        {node.name}
      </span>
      {node.axis && !isFunction(node) && <span className="badge">{node.axis}</span>}
      {node.other && node.count === 0 && <span className="badge">{side === "old" ? "new" : "gone"}</span>}
    </>
  );
}

function Rest({ count, canShow }: { count: number; canShow: boolean }) {
  const word = usePage().state.sort ? "more" : "smaller";
  if (!canShow) return `${formatCount(count)} ${word}: search to narrow the list`;
  return <span className="link">{`Show ${formatCount(count)} ${word}`}</span>;
}
