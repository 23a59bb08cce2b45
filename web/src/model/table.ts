import { type TreeNode, type Weight, changeOf, hasChildren, selfOf } from "./tree";

export const PAGE_CHILDREN = 200;

export type TableRow =
  | { kind: "node"; node: TreeNode; level: number; open: boolean }
  /** Stands for the children of `node` that are not listed. */
  | { kind: "rest"; node: TreeNode; level: number; rest: TreeNode["pruned"] };

export interface TableOptions {
  isOpen: (node: TreeNode) => boolean;
  /** Pages of children that were asked for by themselves, by their parent's path. */
  pages: Map<string, TreeNode[]>;
  order: (a: TreeNode, b: TreeNode) => number;
}

/** `sort` is a column's name, with `-` before it to turn it round. Figures start with the largest. */
export function orderOf(sort: string, side: string): TableOptions["order"] {
  const column = sort.replace("-", "");
  const figure = (node: TreeNode) => {
    if (column === "self") return selfOf(node, "bytes");
    if (column === "change") return changeOf(node, "bytes", side);
    return node[column === "count" ? "count" : "bytes"];
  };
  const direction = sort.startsWith("-") ? -1 : 1;
  return (a, b) => direction * (column === "name" ? a.name.localeCompare(b.name) : figure(b) - figure(a));
}

function listedChildren(node: TreeNode, pages: TreeNode[] = []) {
  const children = new Map(node.children.map((child) => [child.path, child]));
  const rest = { ...node.pruned };
  for (const child of pages.flatMap((page) => page.children)) {
    if (children.has(child.path)) continue;
    children.set(child.path, child);
    rest.children -= 1;
    rest.bytes -= child.bytes;
    rest.count -= child.count;
  }
  return { children: [...children.values()], rest };
}

export function visibleRows(root: TreeNode, { isOpen, pages, order }: TableOptions): TableRow[] {
  const rows: TableRow[] = [];
  const rowOf = (node: TreeNode, level: number): TableRow => {
    return { kind: "node", node, level, open: hasChildren(node) && isOpen(node) };
  };
  const waiting = [rowOf(root, 0)];
  for (let row = waiting.pop(); row; row = waiting.pop()) {
    rows.push(row);
    if (row.kind === "rest" || !row.open) continue;
    const { children, rest } = listedChildren(row.node, pages.get(row.node.path));
    const level = row.level + 1;
    if (rest.children > 0) waiting.push({ kind: "rest", node: row.node, level, rest });
    for (const child of children.sort(order).reverse()) waiting.push(rowOf(child, level));
  }
  return rows;
}

/** At first, the nodes with a good part of the whole are open. */
export const opensByItself = (node: TreeNode, root: TreeNode, weight: Weight) =>
  node === root || (node.children.length > 0 && node[weight] >= 0.3 * root[weight]);
