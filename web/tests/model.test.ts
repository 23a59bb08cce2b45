import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { setImmediate as turn, setTimeout as sleep } from "node:timers/promises";
import { gridOf, parseSpan, piecesOf } from "../src/model/addresses";
import type { Timeline, Tree } from "../src/model/api";
import { layOut } from "../src/model/flame";
import { formatBytes, formatRoundBytes } from "../src/model/format";
import { Loader } from "../src/model/loader";
import { formatState, parseState } from "../src/model/state";
import { orderOf, visibleRows } from "../src/model/table";
import { atSeconds, stackSeries, zoomTo } from "../src/model/time";
import { buildTree, findNode, selfOf } from "../src/model/tree";

const TREE: Tree = {
  path: [],
  names: ["Everything", "b", "a", "c"].map((name) => [name, name, "stack"]),
  nodes: [
    [0, 0, 100, 10, 1, 5, 1],
    [1, 1, 60, 3, 0, 0, 0],
    [2, 3, 20, 1, 0, 0, 0],
    [1, 2, 30, 5, 0, 0, 0],
  ],
};

test("the state survives a URL, which leaves out the defaults", () => {
  const state = { ...parseState(""), at: "mark:a&b=#%2C", hide: ["^f(int, char)$", "g+"], since: "@5" };
  assert.deepEqual(parseState(formatState(state)), state);
  assert.equal(formatState(parseState("#view=flame&nonsense=1")), "#");
});

test("figures read as on the command line", () => {
  assert.deepEqual([1023, 1024, 1048064, -2621440].map(formatBytes), [
    "1023 B",
    "1.00 KiB",
    "1.00 MiB",
    "−2.50 MiB",
  ]);
  assert.deepEqual([100, 10240, 1536].map(formatRoundBytes), ["100 B", "10 KiB", "1.5 KiB"]);
  assert.deepEqual([0, 10, 1e-7].map(atSeconds), ["0s", "10s", "0.0000001s"]);
});

test("a zoom stays inside the trace", () => {
  assert.deepEqual(zoomTo({ from: 9, to: 11 }, 10, 1e-6), { from: "8s", to: "10s" });
  assert.deepEqual(zoomTo({ from: -1, to: 11 }, 10, 1e-6), { from: "", to: "" });
});

test("stacked heaps reach the most that they held together", () => {
  const series = [
    [10, 0],
    [30, 0],
  ].map((bytes) => ({ heap: 1, bytes }));
  assert.deepEqual(stackSeries({ series, total: [32, 0] } as Timeline), [
    [8, 0],
    [32, 0],
  ]);
});

test("a tree keeps what was pruned apart from a node's own bytes", () => {
  const root = buildTree(TREE, "");
  assert.equal(selfOf(root, "bytes"), 5);
  assert.equal(findNode(root, "b.c")?.bytes, 20);
  const boxes = layOut(root, "bytes")
    .flat()
    .map(({ node, left }) => `${node.name} ${left}`);
  assert.deepEqual(boxes, ["Everything 0", "a 0", "b 0.3", "c 0.3"]);
});

test("a page of children takes the place of the row for the rest", () => {
  const listed = (pages: Tree[]) => {
    const options = {
      isOpen: () => true,
      order: orderOf("count", "new"),
      pages: new Map([["", pages.map((page) => buildTree(page, ""))]]),
    };
    return visibleRows(buildTree(TREE, ""), options).map((row) =>
      row.kind === "node" ? row.node.path : "rest",
    );
  };
  assert.deepEqual(listed([]), ["", "a", "b", "b.c", "rest"]);
  assert.deepEqual(listed([{ ...TREE, nodes: [...TREE.nodes, [1, 3, 5, 1, 0, 0, 0]] }]), [
    "",
    "a",
    "b",
    "b.c",
    "c",
  ]);
});

test("addresses past 2^53 stay exact", () => {
  const span = parseSpan("0xffffff0000000011+100");
  assert.ok(span);
  const grid = gridOf(span, 4);
  assert.deepEqual(grid, { address: 0xffffff0000000000n, size: 128, rowBytes: 32, rows: 4 });
  assert.deepEqual(
    [...piecesOf(grid, 24, 16)],
    [
      { row: 0, left: 0.75, right: 1 },
      { row: 1, left: 0, right: 0.25 },
    ],
  );
});

test("a loader skips the questions in between, and gives up one that has gone stale", async () => {
  const load = mock.fn((key: string, signal: AbortSignal) => {
    return key === "slow" ? sleep(1e6, key, { signal }) : turn(key);
  });
  const loader = new Loader(load);
  const answered = new Promise<void>((resolve) => loader.subscribe(resolve));
  for (const key of ["slow", "skipped", "last"]) loader.want(key);
  await answered;
  assert.deepEqual(loader.get(), { key: "last", value: "last" });
  assert.deepEqual(
    load.mock.calls.map((call) => call.arguments[0]),
    ["slow", "last"],
  );
});
