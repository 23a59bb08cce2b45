import type { TreeNode, Weight } from "./tree";

/** A node's place in its row, from 0 to 1. */
export interface Box {
  node: TreeNode;
  left: number;
  width: number;
}

/** Row by row from the root. Siblings stand in the order of their names, so that a scrub does not shuffle them. */
export function layOut(root: TreeNode, weight: Weight): Box[][] {
  const rows: Box[][] = [];
  const whole = root[weight] || 1;
  for (let row: Box[] = [{ node: root, left: 0, width: 1 }]; row.length > 0;) {
    rows.push(row);
    row = row.flatMap((parent) => {
      let left = parent.left;
      const children = [...parent.node.children].sort((a, b) =>
        a.name < b.name ? -1 : Number(a.name > b.name),
      );
      return children.map((node) => {
        const box = { node, left, width: node[weight] / whole };
        left += box.width;
        return box;
      });
    });
  }
  return rows;
}

/** The height of the trunk: the rows at the top that one node all but fills, such as `main`. */
export function trunkOf(rows: Box[][]): number {
  const split = rows.findIndex((row) => row.every(({ width }) => width < 0.9));
  return split < 0 ? rows.length : split;
}

export const boxAt = (rows: Box[][], depth: number, x: number) =>
  rows[depth]?.find(({ left, width }) => x >= left && x < left + width);

/** The node that an arrow key leads to. */
export function neighbour(rows: Box[][], node: TreeNode, key: string): TreeNode | undefined {
  if (key === "ArrowUp") return node.parent;
  if (key === "ArrowDown") return node.children[0];
  const row = rows[node.depth - (rows[0]?.[0]?.node.depth ?? 0)] ?? [];
  return row[row.findIndex((box) => box.node === node) + (key === "ArrowLeft" ? -1 : 1)]?.node;
}
