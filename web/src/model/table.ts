import type { Change, ViewState } from "./state";
import { type TreeNode, numberOf, pathPrefix } from "./tree";

export type TableRow =
  | { kind: "node"; node: TreeNode; level: number; open: boolean }
  /** Stands for the children of `node` that are not listed. */
  | { kind: "rest"; node: TreeNode; level: number };

type Openings = Pick<ViewState, "opened" | "closed">;

const setOf = (list: string) => new Set(list.split(".").filter(Boolean));

/** `opensByItself` decides for the nodes that the user has neither opened nor closed. */
export function visibleRows(root: TreeNode, openings: Openings, opensByItself: (node: TreeNode) => boolean) {
  const [opened, closed] = [setOf(openings.opened), setOf(openings.closed)];
  const rowOf = (node: TreeNode, level: number): TableRow => {
    const number = numberOf(node.path);
    const wanted = level === 0 || opened.has(number) || (!closed.has(number) && opensByItself(node));
    return { kind: "node", node, level, open: wanted && node.children.length > 0 };
  };
  const rows: TableRow[] = [];
  const waiting = [rowOf(root, 0)];
  for (let row = waiting.pop(); row; row = waiting.pop()) {
    rows.push(row);
    if (row.kind === "rest" || !row.open) continue;
    const level = row.level + 1;
    if (row.node.pruned.children > 0) waiting.push({ kind: "rest", node: row.node, level });
    for (const child of [...row.node.children].reverse()) waiting.push(rowOf(child, level));
  }
  return rows;
}

export function toggled(openings: Openings, paths: string[], open: boolean): Change {
  const [opened, closed] = [setOf(openings.opened), setOf(openings.closed)];
  for (const number of paths.map(numberOf)) {
    (open ? opened : closed).add(number);
    (open ? closed : opened).delete(number);
  }
  return { opened: [...opened].join("."), closed: [...closed].join(".") };
}

/** Opens all on the way to a node. The node itself too, since an open node is listed whatever its rank. */
export function revealed(openings: Openings, path: string): Change {
  return toggled(
    openings,
    path.split(".").map((_, i) => pathPrefix(path, i + 1)),
    true,
  );
}

/** The row that a key leads to, or undefined if it is no key that moves. */
export function rowAfterKey(rows: TableRow[], position: number, key: string, pageRows: number) {
  const row = rows[position];
  const strides: Record<string, number | undefined> = {
    ...{ ArrowUp: -1, ArrowDown: 1, PageUp: -pageRows, PageDown: pageRows },
    ...{ Home: -Infinity, End: Infinity, ArrowRight: row?.kind === "node" && !row.open ? 0 : 1 },
  };
  if (key === "ArrowLeft") {
    const parent = rows
      .slice(0, Math.max(0, position))
      .map(({ level }) => level)
      .lastIndexOf((row?.level ?? 0) - 1);
    return Math.max(0, parent);
  }
  const stride = strides[key];
  return stride === undefined ? undefined : Math.min(rows.length - 1, Math.max(0, position + stride));
}
