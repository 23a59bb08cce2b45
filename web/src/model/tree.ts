import type { Tally, Tree } from "./api";

export type Weight = keyof Tally;

export interface TreeNode extends Tally {
  /** The keys from `Everything` down to here, joined by dots. */
  path: string;
  name: string;
  axis: string;
  /** Its position in the answer. */
  index: number;
  depth: number;
  parent?: TreeNode;
  children: TreeNode[];
  /** The children that the server left out. */
  pruned: Tally & { children: number };
  /** The same node in the other trace, when two are compared. */
  other?: Tally;
}

/** `rootPath` is the path of the node that was asked for. */
export function buildTree(tree: Tree, rootPath: string): TreeNode {
  const ancestors: TreeNode[] = [];
  for (const [index, row] of tree.nodes.entries()) {
    const [depth, nameIndex, bytes, count, children, prunedBytes, prunedCount, otherBytes, otherCount] = row;
    const [key, name, axis] = tree.names[nameIndex] ?? ["", "", ""];
    const parent = ancestors[depth - 1];
    const node: TreeNode = {
      ...{ name, index, depth, parent, bytes, count },
      axis: parent || rootPath ? axis : "",
      path: parent ? childPath(parent.path, key) : rootPath,
      children: [],
      pruned: { children, bytes: prunedBytes, count: prunedCount },
      other: otherBytes === undefined ? undefined : { bytes: otherBytes, count: otherCount ?? 0 },
    };
    parent?.children.push(node);
    ancestors[depth] = node;
  }
  if (!ancestors[0]) throw new Error("The server sent a tree without a root.");
  return ancestors[0];
}

const childPath = (path: string, key: string) => (path ? `${path}.${key}` : key);
export const pathPrefix = (path: string, keys: number) => path.split(".").slice(0, keys).join(".");
export const isWithin = (path: string, outer: string) => !outer || `${path}.`.startsWith(`${outer}.`);

/** A short name for a whole path. src/query/tree/outline.hpp has the same formula. */
export function numberOf(path: string): string {
  const keys = path ? path.split(".") : [];
  return keys
    .reduce((number, key) => (Math.imul(number, 1_000_003) + (parseInt(key, 36) % 2 ** 32)) >>> 0, 0)
    .toString(16);
}

/** The path of `Everything` is empty, and that would mean no selection, so it is written as a dot. */
export const selectionOf = (path: string) => path || ".";
export const selectedPath = (selected: string) => (selected === "." ? "" : selected);

export function findNode(root: TreeNode, path: string): TreeNode | undefined {
  let node: TreeNode | undefined = root;
  while (node && node.path !== path) node = node.children.find((child) => isWithin(path, child.path));
  return node;
}

export const ancestorsOf = (node: TreeNode): TreeNode[] =>
  node.parent ? [...ancestorsOf(node.parent), node.parent] : [];

export function selfOf(node: TreeNode, weight: Weight): number {
  return node.children.reduce((rest, child) => rest - child[weight], node[weight] - node.pruned[weight]);
}

export const isFunction = (node: Pick<TreeNode, "axis">) =>
  ["stack", "callers", "function"].includes(node.axis);
export const hasChildren = (node: TreeNode) => node.children.length + node.pruned.children > 0;

/** The new figure minus the old. `side` says which of the two traces the tree is of. */
export function changeOf(node: TreeNode, weight: Weight, side: string): number {
  const difference = node[weight] - (node.other?.[weight] ?? node[weight]);
  return side === "old" ? -difference : difference;
}

export const matches = (node: TreeNode, search: string) =>
  search !== "" && node.name.toLowerCase().includes(search.toLowerCase());
