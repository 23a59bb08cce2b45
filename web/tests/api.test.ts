// Holds the types of src/model/api.ts to what the routes really send.
//
// Each answer is pasted into a TypeScript file as a literal of its route's type, and the compiler checks that
// file. It rejects a key that is missing, a key that the type lacks, and a value of another type.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, describe, it } from "node:test";
import ts from "typescript";
import { type Answers, type Parameters, type Route, fetchJson, urlOf } from "../src/model/api";
import { memreel, setting, startViewer } from "../tools/viewer";

const folder = mkdtempSync(join(tmpdir(), "memreel-test-"));

/** The compiler's complaints about the answers. */
function typeErrors(answers: [Route, unknown][]): string[] {
  // A few items of each list have all its shapes, and thousands would only take time. No tuple is this long.
  const shortened = (_: string, value: unknown): unknown =>
    Array.isArray(value) && value.length > 20
      ? value.filter((_, i) => i < 10 || i >= value.length - 10)
      : value;
  const file = join(folder, "answers.ts");
  const lines = answers.map(
    ([route, answer], i) =>
      `export const ${route}${i}: Answers["${route}"] = ${JSON.stringify(answer, shortened)};`,
  );
  writeFileSync(
    file,
    [`import type { Answers } from ${JSON.stringify(resolve("web/src/model/api"))};`, ...lines].join("\n"),
  );
  const program = ts.createProgram([file], {
    strict: true,
    noEmit: true,
    types: [],
    target: ts.ScriptTarget.ES2022,
    module: ts.ModuleKind.ESNext,
    moduleResolution: ts.ModuleResolutionKind.Bundler,
  });
  const source = program.getSourceFile(file);
  return [...program.getSyntacticDiagnostics(source), ...program.getSemanticDiagnostics(source)].map(
    ({ messageText }) => ts.flattenDiagnosticMessageText(messageText, "\n"),
  );
}

/** Asks every route in each way that changes the shape of its answer. */
async function askAll(url: string, trace: string): Promise<[Route, unknown][]> {
  const ask = <R extends Route>(route: R, parameters: Parameters) =>
    fetchJson<Answers[R]>(url + urlOf(route, { trace, ...parameters }));
  const range =
    (await ask("map", {})).ranges.sort((a, b) => b.blocks - a.blocks)[0] ?? assert.fail("no range");
  const place = { address: range.address, size: range.size };
  const { names, nodes } = await ask("tree", { by: "function" });
  const node = { by: "function", node: names[nodes[1]?.[1] ?? 0]?.[0] ?? "" };
  const line = (await ask("node", node)).lines[0] ?? assert.fail("no source line");
  const hasSnapshot = (await ask("info", {})).snapshots.length > 0;
  const ofSnapshot = (parameters: Parameters) => (hasSnapshot ? [parameters] : []);
  const leaks = hasSnapshot ? (await ask("leaks", {})).groups : [];
  // The type makes a route that has no question here an error.
  const questions: Record<Route, Parameters[]> = {
    anomalies: [{}],
    anomaly: (await ask("anomalies", {})).anomalies.map(({ at }) => ({ event: at.event })),
    block: [place, { address: "0x1" }],
    curve: [node],
    findings: [{}],
    growth: [{}],
    holders: ofSnapshot({}),
    info: [{}],
    leaks: ofSnapshot({}),
    lifetimes: [node],
    map: [{}],
    moment: [{}, { at: "start" }, { at: "start", move: "next-mark" }],
    node: [node, { ...node, at: "start" }],
    origin: [{}],
    outline: [{}],
    path: leaks.slice(0, 1).map(({ address }) => ({ address })),
    processes: [{}],
    resident: [{}],
    sites: [{}],
    source: [{ file: line.file, line: line.line }],
    stack: [{ id: 1 }],
    timeline: [{}],
    traces: [{}],
    tree: [{}],
    waste: ofSnapshot({}),
    who: [place, { ...place, at: "end" }, { ...place, page: "last" }],
    window: [place, { ...place, colour: "age" }],
  };
  const answers: [Route, unknown][] = [];
  for (const route of Object.keys(questions) as Route[]) {
    for (const parameters of questions[route]) answers.push([route, await ask(route, parameters)]);
  }
  return answers;
}

async function answersOf(trace: string, ...words: string[]): Promise<[Route, unknown][]> {
  const viewer = await startViewer(...words);
  try {
    return await askAll(viewer.url, trace);
  } finally {
    await viewer.stop();
  }
}

describe("the types of the answers", () => {
  after(() => rmSync(folder, { recursive: true }));

  it("fit what the routes send", async () => {
    const traces = join(folder, "traces");
    mkdirSync(traces);
    const [game, names, imported] = ["game", "names", "imported"].map((name) =>
      join(traces, `${name}.reel`),
    ) as [string, string, string];
    const program = join(folder, "names");
    execFileSync("gcc", ["-g", "-Iinclude", "tests/e2e/programs/hostile_names.c", "-o", program]);
    memreel("record", "-o", names, "--", program);
    memreel("record", "-o", game, "--", setting("MEMREEL_GAME"));
    memreel("export", names, "--format", "mtrace", "-o", join(folder, "names.mtrace"));
    memreel("import", join(folder, "names.mtrace"), "-o", imported);
    writeFileSync(join(traces, "junk.reel"), "junk");

    const answers = [
      ...(await answersOf("", game, "--baseline", names)),
      ...(await answersOf("", imported, "--source-root", traces)),
      ...(await answersOf("names.reel", traces, "--listen", "--listen-port", "0")),
    ];
    assert.ok(
      answers.some(([route, answer]) => route === "anomalies" && (answer as Answers["anomalies"]).count > 0),
    );
    assert.deepEqual(typeErrors(answers), []);
  });

  it("do not fit a key that is missing, added or changed", () => {
    const frame = { name: "f", whole: "f()", file: "f.c", line: 1, wrapper: false };
    const errors = typeErrors([
      ["stack", { frames: [frame], omitted: 0, site: 0 }],
      ["stack", { frames: [frame], site: 0 }],
      ["stack", { frames: [{ ...frame, column: 1 }], omitted: 0, site: 0 }],
      ["stack", { frames: [{ ...frame, line: "1" }], omitted: 0, site: 0 }],
    ]);
    assert.equal(errors.length, 3, errors.join("\n"));
  });
});
