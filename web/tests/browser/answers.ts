// The findings, and the views that each stand for one command.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { settled } from "../../tools/viewer";
import {
  type CliTree,
  back,
  check,
  click,
  bytesOfTree,
  compiled,
  corners,
  cornersProgram,
  press,
  figureIn,
  folder,
  game,
  json,
  open,
  record,
  rowOf,
  tab,
  totalOf,
} from "./harness";

check("the first page has the report's findings, each a link to its evidence", async () => {
  const page = await open(game());
  const report = json<{ peak_bytes: number; at_peak: { sites: [{ bytes: number }] } }>("report", game());
  assert.equal(await figureIn(page.locator("[data-finding=peak] h2")), report.peak_bytes);
  assert.match(await page.locator("[data-finding=peak] .finding").first().innerText(), /in malloc/);
  await click(page.locator("[data-finding=peak] .finding a").first());
  assert.equal(await page.getByLabel("Selected site").locator("h2").innerText(), "load_asset");
  assert.ok((await totalOf(page)) >= report.at_peak.sites[0].bytes);
  await back(page);

  await click(page.getByRole("link", { name: "is lost" }));
  const leaks = json<{ lost_bytes: number; groups: { bytes: number }[] }>("leaks", game());
  assert.equal(await figureIn(page.locator("[data-figure=lost]")), leaks.lost_bytes);
  assert.equal(await page.locator("tbody tr").count(), leaks.groups.length);
  await click(page.locator("tbody tr", { hasText: "cycle" }).first());
  assert.match(await page.getByLabel("Selected leak").innerText(), /on_finish.*start_quest/s);
  await click(page.getByLabel("Selected leak").getByTitle("Show the history of this address"));
  assert.match(await page.getByLabel("Path from a root").innerText(), /No root reaches this block/);
});

check("a snapshot on the timeline opens its holders, with the path from a root", async () => {
  const page = await open(game());
  await click(page.getByRole("button", { name: "Snapshot at exit" }));
  const renderer = json<CliTree>("holders", game(), "--at", "end").children[0] ?? assert.fail();
  assert.equal(await figureIn(rowOf(page, renderer.name)), renderer.bytes);
  await click(page.getByRole("row", { name: "shader_cache" }));
  assert.match(await page.getByLabel("Path from a root").innerText(), /g_renderer.*shader_cache/s);
  await page.getByLabel("Compare with").selectOption({ index: 1 });
  await settled(page);
  assert.match(await rowOf(page, renderer.name).locator(".grew").innerText(), /^\+/);
});

check("waste, growth and resident memory are as on the command line", async () => {
  const page = await open(game(), "view=waste&since=mark:menu:2&until=mark:menu:4");
  const waste =
    json<{ findings: { kind: string; bytes: number }[] }>("waste", game()).findings[0] ?? assert.fail();
  assert.equal(
    await figureIn(page.locator("tbody tr", { has: page.getByText(waste.kind, { exact: true }) }).first()),
    waste.bytes,
  );

  await tab(page, "Growth");
  const growth = json<{ delta_bytes: number; sites: [{ delta_bytes: number }] }>(
    "growth",
    game(),
    "--since",
    "mark:menu:2",
    "--until",
    "mark:menu:4",
  );
  assert.equal(await figureIn(page.locator("[data-figure=growth]")), growth.delta_bytes);
  assert.equal(await figureIn(page.locator("tbody")), growth.sites[0].delta_bytes);

  await tab(page, "Resident memory");
  const rss = json<{ resident_bytes: number; parts: [{ name: string; bytes: number }] }>("rss", game());
  assert.equal(
    await figureIn(page.locator(".figures div", { hasText: "With the recorder" })),
    rss.resident_bytes,
  );
  assert.equal(
    await figureIn(page.getByRole("row", { name: rss.parts[0].name }).first()),
    rss.parts[0].bytes,
  );
  assert.match(await page.getByLabel("Parts").innerText(), /assets\.cpp:\d+.*others/s);
  assert.equal(await page.getByRole("button", { name: "RSS" }).locator("data").count(), 0);
});

check("processes can be sorted, the largest is marked, and a child leads to the first", async () => {
  const family = record("family", [], "sh", "-c", `/bin/true; ${cornersProgram()}; /bin/true`);
  const child =
    json<{ processes: { trace: string }[] }>("processes", family).processes.at(-1)?.trace ?? assert.fail();
  const page = await open(child, "view=processes");
  await click(page.getByRole("button", { name: "Peak heap" }));
  assert.match(await page.locator("tbody tr").first().innerText(), /viewer_corners\s+largest/);
  await click(page.getByRole("link", { name: "First process" }));
  assert.equal(await page.locator("h1").innerText(), "family.reel");
});

check("a failed allocation is among the findings and on the timeline", async () => {
  const page = await open(corners());
  assert.match(await page.getByLabel("Failed allocations").innerText(), /128 TiB.*ask_too_much/s);
  await click(page.getByRole("button", { name: "A request for 128 TiB" }));
  assert.match(await page.locator(".event").innerText(), /fail.*128 TiB.*ask_too_much/s);
});

check("a trace whose start is dropped begins where it is kept", async () => {
  const kept = record("kept", ["--keep-size", "64k"], compiled("gcc", "long_run.c")(), "10000");
  const page = await open(kept);
  assert.match(
    await page.locator("[data-finding=peak]").innerText(),
    /before the part that is kept.*early_peak/s,
  );
  assert.equal(await page.locator("[data-finding=peak] a[href]").count(), 0);
  await press(page, "1", "Home");
  assert.equal(await totalOf(page), bytesOfTree(kept, "--at", "start"));
  const cursor = page.getByRole("slider");
  const { first_seconds } = json<{ first_seconds: number }>("info", kept);
  assert.equal(Number(await cursor.getAttribute("aria-valuemin")), first_seconds);
  assert.ok(((await cursor.boundingBox())?.x ?? 0) < 70);
  for (const one of await page.getByRole("tab").all()) {
    await click(one);
    assert.equal(await page.getByRole("alert").count(), 0);
  }
});

check("a Python site leads to its line of the script", async () => {
  const script = join(folder, "script.py");
  writeFileSync(script, "def load():\n    return bytearray(30_000_000)\n\nkept = load()\n");
  const page = await open(
    record("python", ["--snapshot", "none"], "/usr/bin/python3", "-S", script),
    "",
    "--source-root",
    folder,
  );
  await click(page.locator("[data-finding=peak] .finding a").first());
  assert.match(await page.locator(".source .current").innerText(), /28\.6 MiB\s*return bytearray/);
});
