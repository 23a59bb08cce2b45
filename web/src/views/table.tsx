import { useVirtualizer } from "@tanstack/react-virtual";
import { type KeyboardEvent, useEffect, useMemo, useRef, useState } from "react";
import { formatBytes, formatCount, formatPercent, signed } from "../model/format";
import { PAGE_CHILDREN, type TableRow, opensByItself, orderOf, visibleRows } from "../model/table";
import {
  type TreeNode,
  buildTree,
  changeOf,
  hasChildren,
  isFunction,
  isWithin,
  matches,
  selectedPath,
  selectionOf,
  selfOf,
} from "../model/tree";
import { parameterOf, useAnswers } from "../parts/answers";
import { Bytes, Icon, Meter } from "../parts/controls";
import { useLatest } from "../parts/hooks";
import { Busy, Failure } from "../parts/notices";
import { useSession } from "../parts/session";
import { TreeFrame, useTreeParameters, useWeight, useZoomKeys } from "../parts/tree_frame";

const ROW = 24;
/** Deeper rows move left together, so that the selected one stays in sight. */
const MOST_INDENTS = 16;

/** The rows of a tree that the server has pruned, with the children that were asked for besides. */
function useRows(root: TreeNode) {
  const { state } = useSession();
  const weight = useWeight();
  const [toggled, setToggled] = useState(new Map<string, boolean>());
  const [pageCounts, setPageCounts] = useState(new Map<string, number>());
  const parameters = useTreeParameters();
  const wanted = [...pageCounts].filter(([path]) => isWithin(path, root.path) && toggled.get(path) !== false);
  const answers = useAnswers(
    "tree",
    wanted.flatMap(([node, length]) => Array.from({ length }, (_, page) => ({ ...parameters, node, page }))),
  );

  const pages = useMemo(() => {
    const byPath = new Map<string, TreeNode[]>();
    for (const { url, value } of answers.value ?? []) {
      const path = parameterOf(url, "node");
      byPath.set(path, [...(byPath.get(path) ?? []), buildTree(value, path)]);
    }
    return byPath;
  }, [answers.value]);
  const [first] = useState(selectedPath(state.selected));
  const rows = useMemo(() => {
    const leadsToFirst = (node: TreeNode) => node.path !== first && isWithin(first, node.path);
    const isOpen = (node: TreeNode) =>
      toggled.get(node.path) ?? (opensByItself(node, root, weight) || leadsToFirst(node));
    return visibleRows(root, { isOpen, pages, order: orderOf(state.sort || weight, state.side) });
  }, [root, pages, toggled, first, weight, state.sort, state.side]);

  const showMore = (node: TreeNode) => {
    const listed = Math.max(pageCounts.get(node.path) ?? 0, Math.floor(node.children.length / PAGE_CHILDREN));
    setPageCounts(new Map(pageCounts).set(node.path, listed + 1));
  };
  const toggle = (node: TreeNode, open: boolean) => {
    const next = new Map(toggled).set(node.path, open);
    // Opening a node also opens each node below it that is an only child.
    for (let link = node; open && link.children.length === 1 && link.children[0]?.children.length;) {
      next.set((link = link.children[0]).path, true);
    }
    setToggled(next);
    if (open && node.children.length === 0 && !pageCounts.has(node.path)) showMore(node);
  };
  return { rows, toggle, showMore, answers };
}

function Table({ root }: { root: TreeNode }) {
  const { state, go, glide } = useSession();
  const weight = useWeight();
  const { rows, toggle, showMore, answers } = useRows(root);
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW,
    overscan: 10,
  });
  const items = list.getVirtualItems();
  const position = rows.findIndex(
    (row) => row.kind === "node" && selectionOf(row.node.path) === state.selected,
  );
  const latestPosition = useLatest(position);
  useEffect(() => {
    if (latestPosition.current >= 0) list.scrollToIndex(latestPosition.current);
  }, [state.selected, list, latestPosition]);

  const zoomKey = useZoomKeys();
  const onKeyDown = (event: KeyboardEvent) => {
    if (
      event.altKey ||
      event.target !== event.currentTarget ||
      (!zoomKey(event) && !event.key.startsWith("Arrow"))
    )
      return;
    event.preventDefault();
    const row = rows[position];
    const select = (next?: TableRow) => next && glide({ selected: selectionOf(next.node.path) });
    const above = rows.slice(0, Math.max(0, position)).reverse();
    if (row?.kind !== "node") return select(rows[0]);
    if (event.key === "ArrowUp") select(above.find(({ kind }) => kind === "node"));
    if (event.key === "ArrowDown" || (event.key === "ArrowRight" && row.open)) {
      const next = rows[position + 1];
      if (next?.kind === "rest" && event.key === "ArrowDown") showMore(next.node);
      else select(rows.slice(position + 1).find(({ kind }) => kind === "node"));
    }
    if (event.key === "ArrowRight" && !row.open) toggle(row.node, true);
    if (event.key === "ArrowLeft" && row.open) toggle(row.node, false);
    if (event.key === "ArrowLeft" && !row.open) select(above.find(({ level }) => level < row.level));
  };

  const sort = state.sort || weight;
  const heading = (column: string, title: string) => (
    <span
      role="columnheader"
      aria-sort={sort === column ? "descending" : sort === `-${column}` ? "ascending" : undefined}
    >
      <button className="plain" onClick={() => go({ sort: sort === column ? `-${column}` : column })}>
        {title}
      </button>
    </span>
  );
  const middle =
    rows[
      position >= 0 && items.some(({ index }) => index === position)
        ? position
        : (items[items.length >> 1]?.index ?? 0)
    ];
  const shift = Math.max(0, (middle?.level ?? 0) - MOST_INDENTS);

  return (
    <div
      className={`tree ${root.other ? "compared" : ""}`}
      role="treegrid"
      aria-label="Tree"
      aria-rowcount={rows.length + 1}
    >
      <Busy on={answers.pending} />
      <div className="heading" role="row">
        {heading("bytes", "Bytes")}
        <span role="columnheader">Share</span>
        {root.other && heading("change", "Change")}
        {heading("self", "Self")}
        {heading("count", "Blocks")}
        {heading("name", "Name")}
      </div>
      {answers.error && <Failure>{answers.error}</Failure>}
      <div className="rows" ref={scroller} tabIndex={0} role="rowgroup" onKeyDown={onKeyDown}>
        <div style={{ height: list.getTotalSize() }}>
          {items.map(({ index, start }) => {
            const row = rows[index];
            return (
              row && (
                <Row
                  key={row.kind + row.node.path}
                  {...{ row, root, toggle, showMore }}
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
  root: TreeNode;
  top: number;
  indent: number;
  selected: boolean;
  toggle: (node: TreeNode, open: boolean) => void;
  showMore: (node: TreeNode) => void;
}

function Row({ row, root, top, indent, selected, toggle, showMore }: RowProps) {
  const { state, go } = useSession();
  const weight = useWeight();
  const { node } = row;
  const own = row.kind === "node";
  const tally = own ? node : row.rest;
  const self = own ? selfOf(node, "bytes") : 0;
  const change = own ? changeOf(node, "bytes", state.side) : 0;
  return (
    <div
      role="row"
      aria-level={row.level + 1}
      aria-selected={selected}
      aria-expanded={own && hasChildren(node) ? row.open : undefined}
      className={own ? "" : "dim"}
      style={{ top }}
      onClick={() => (own ? go({ selected: selectionOf(node.path) }) : showMore(node))}
      onDoubleClick={() => own && go({ root: node.path })}
    >
      <span role="gridcell">
        <Bytes value={tally.bytes} />
      </span>
      <span role="gridcell" className="share">
        <Meter share={tally[weight] / root[weight]} />
        {formatPercent(tally[weight], root[weight])}
      </span>
      {root.other && (
        <span role="gridcell" className={change > 0 ? "grew" : "shrank"}>
          {change !== 0 && signed(change, formatBytes)}
        </span>
      )}
      <span role="gridcell">{self > 0 && <Bytes value={self} />}</span>
      <span role="gridcell">{formatCount(tally.count)}</span>
      <span role="gridcell" className="name" style={{ paddingLeft: 8 + 14 * indent }}>
        <span
          className="twisty"
          onDoubleClick={(event) => event.stopPropagation()}
          onClick={(event) => {
            if (!own || !hasChildren(node)) return;
            event.stopPropagation();
            toggle(node, !row.open);
          }}
        >
          {own && hasChildren(node) && <Icon name="forward" />}
        </span>
        {own ? (
          <span className={`clip ${matches(node, state.search) ? "found" : ""}`} title={node.name}>
            {node.name}
          </span>
        ) : (
          <span className="link">Show {formatCount(row.rest.children)} smaller</span>
        )}
        {own && node.axis && !isFunction(node) && <span className="badge">{node.axis}</span>}
      </span>
    </div>
  );
}

export function TableView() {
  const { by, heap, wrappers, hide } = useSession().state;
  // Paths mean something else in another kind of tree.
  return <TreeFrame>{(root) => <Table key={[by, heap, wrappers, hide].join()} root={root} />}</TreeFrame>;
}
