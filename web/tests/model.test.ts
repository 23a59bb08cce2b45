import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { setImmediate as turn, setTimeout as sleep } from "node:timers/promises";
import { gridOf, parseSpan, piecesOf } from "../src/model/addresses";
import type { Tree } from "../src/model/api";
import { layOut } from "../src/model/flame";
import { formatBytes, formatRoundBytes } from "../src/model/format";
import { Loader } from "../src/model/loader";
import { markAt, placeMarks } from "../src/model/marks";
import { changed, formatState, parseState } from "../src/model/state";
import { toggled, visibleRows } from "../src/model/table";
import { atSeconds, stackSeries, typedTime, zoomTo } from "../src/model/time";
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
  assert.equal(formatState(parseState("#view=findings&nonsense=1")), "#");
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
  assert.deepEqual(zoomTo({ from: 9, to: 11 }, { from: 0, to: 10 }, 1e-6), { from: "8s", to: "10s" });
  assert.deepEqual(zoomTo({ from: -1, to: 11 }, { from: 0, to: 10 }, 1e-6), { from: "", to: "" });
});

test("stacked heaps reach the most that they held together", () => {
  const series = [
    [10, 0],
    [30, 0],
  ].map((bytes) => ({ heap: 1, bytes }));
  assert.deepEqual(stackSeries(series, [32, 0]), [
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

test("a table has the open nodes, and a row for those that were left out", () => {
  const listed = (openings: { opened?: string; closed?: string }) =>
    visibleRows(buildTree(TREE, ""), { opened: "", closed: "", ...openings }, () => true).map((row) =>
      row.kind === "node" ? row.node.path : "rest",
    );
  assert.deepEqual(listed({}), ["", "b", "b.c", "a", "rest"]);
  assert.deepEqual(listed(toggled({ opened: "", closed: "" }, ["b"], false)), ["", "b", "a", "rest"]);
});

test("a change resets what depended on the old value, unless it sets that too", () => {
  const state = parseState("#root=a&selected=a.b&line=f:1&opened=1&page=2&row=7&scroll=90&range=0x10&at=1s");
  assert.equal(formatState(changed(state, { heap: "pool" })), "#heap=pool&at=1s");
  assert.equal(formatState(changed(state, { heap: "pool", root: "c" })), "#heap=pool&at=1s&root=c");
  assert.deepEqual(
    ["table", "holders"].map((view) => changed(state, { view }).selected),
    ["a.b", ""],
  );
  assert.deepEqual(changed(state, { at: "2s", heap: "" }), { ...state, at: "2s" });
});

test("times may be typed as the page prints them", () => {
  const typed = ["0,5", "@12,345", "event 12,345", "850 µs", "1.5 s", ".5", "1,500", "mark:a,b", "end-30s"];
  assert.deepEqual(typed.map(typedTime), [
    "0.5s",
    "@12345",
    "@12345",
    "850us",
    "1.5s",
    "0.5s",
    "1,500",
    "mark:a,b",
    "end-30s",
  ]);
});

test("labels of marks take turns in two lanes, and a label counts as its mark", () => {
  const marks = [0, 20, 30, 190].map((seconds, event) => ({ name: "", at: { event, seconds }, count: 1 }));
  const placed = placeMarks(
    marks,
    (seconds) => seconds,
    200,
    () => 40,
  );
  assert.deepEqual(
    placed.map(({ label }) => label && [label.lane, label.left]),
    [[0, 0], [1, 20], undefined, [0, 150]],
  );
  assert.deepEqual(
    [0, 1, 5].map((lane) => markAt(placed, 32, lane)?.at.event),
    [0, 1, 2],
  );
  assert.equal(markAt(placed, 100, 5), undefined);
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
