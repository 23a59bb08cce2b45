// Traces that change while they are viewed, and a server that comes and goes.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { setting, settled } from "../../tools/viewer";
import {
  bytesOfTree,
  check,
  click,
  cornersProgram,
  enter,
  folder,
  json,
  open,
  press,
  record,
  totalOf,
  viewerOf,
  visit,
} from "./harness";

/** Records a shell that runs each line that it is sent. */
function startShell(...flags: string[]) {
  const client = spawn(setting("MEMREEL"), ["record", ...flags, "--", "sh"], {
    stdio: ["pipe", "pipe", "ignore"],
  });
  const closed = once(client, "close");
  return {
    run: (line: string) => {
      client.stdin.write(`${line}; echo\n`);
      return once(client.stdout, "data");
    },
    end: () => {
      client.stdin.end();
      return closed;
    },
  };
}

const untilText = (page: Page, selector: string, text: string | RegExp) =>
  page.locator(selector, { hasText: text }).first().waitFor();

check("a trace or a baseline that is recorded again is shown anew, with a notice", async () => {
  const [trace, baseline] = [record("again", [], "/bin/true"), record("again-old", [], "/bin/true")];
  const page = await open(trace, "view=flame&at=start", "--baseline", baseline);
  record("again", [], cornersProgram());
  await untilText(page, ".banner", "again.reel was recorded again");
  await page.locator(`.crumbs data[value="${bytesOfTree(trace)}"]`).waitFor();
  record("again-old", [], cornersProgram());
  await untilText(page, ".banner", "baseline again-old.reel was recorded again");
  await untilText(page, ".crumbs", ", 0 B against the baseline");
});

check("errors go when the server is back, and an old address says so in words", async () => {
  const trace = record("lost", [], cornersProgram());
  const page = await open(trace, "view=flame");
  await page.evaluate(() => {
    const working = fetch;
    window.fetch = () => Promise.reject(new TypeError("cut off"));
    addEventListener("online", () => (window.fetch = working));
  });
  await press(page, "+", "Home", "0", "End");
  await click(page.getByLabel("Heaps").getByRole("button", { name: "malloc" }));
  assert.match(await page.locator(".timeline .failure").innerText(), /server does not answer/);
  await page.evaluate(() => dispatchEvent(new Event("online")));
  await page.waitForFunction(() => !document.querySelector("[role=alert], [role=note]"));
  await settled(page);
  assert.equal(await totalOf(page), bytesOfTree(trace, "--heap", "malloc", "--at", "end"));

  await page.goto(new URL(`/${"0".repeat(32)}/`, (await viewerOf(trace)).url).href);
  assert.match(await page.locator("body").innerText(), /^memreel cannot show this page: .*earlier viewer/);
});

check(
  "a live recording is followed, shows its idle parent's children, and takes a mark, a snapshot and a stop",
  async () => {
    const trace = join(folder, "live.reel");
    const shell = startShell("-o", trace);
    try {
      await shell.run("mkfifo " + join(folder, "gate"));
      await shell.run(`(read line < ${join(folder, "gate")}; ${cornersProgram()}) & true`);
      const page = await open(trace, "view=processes&at=end");
      await once(spawn("sh", ["-c", `echo > ${join(folder, "gate")}`]), "close");
      await untilText(page, "tbody tr", "viewer_corners");

      await press(page, "+", "+", "+");
      await enter(page.getByLabel("Add a mark"), "here");
      await untilText(page, ".mark", "here");
      await click(page.getByRole("button", { name: "Snapshot", exact: true }));
      await page.getByRole("button", { name: "Snapshot on request" }).waitFor();
      await page.getByRole("button", { name: "Stop" }).click();
      await untilText(page, "header .badge", "stopped");
    } finally {
      await shell.end();
    }
  },
);

check("two clients keep their rows, and the right one is marked, stopped and renamed", async () => {
  const arrivals = join(folder, "arrivals");
  const viewer = await viewerOf(arrivals, "--listen", "--listen-port", "0");
  const address = (await viewer.nextLine()).replace("Listening on ", "");
  const page = await visit(viewer.url);
  await page.getByText("No traces here yet").waitFor();
  const rows = page.locator("tbody tr");
  const first = startShell("--connect", address);
  await untilText(page, "tbody tr", "recording");
  const name = await rows.getByRole("link").innerText();
  const second = startShell("--connect", address);
  try {
    await rows.nth(1).getByText("recording").waitFor();
    // The mark makes the older trace the one that changed last.
    const before = await rows.nth(1).innerText();
    await first.run("x=$PATH$PATH");
    await enter(rows.nth(1).getByLabel("Add a mark"), "here");
    await page.waitForFunction(
      (text) => document.querySelectorAll<HTMLElement>("tbody tr")[1]?.innerText !== text,
      before,
    );
    assert.equal(await rows.nth(1).getByRole("link").innerText(), name);
    await rows.nth(1).getByRole("button", { name: "Stop" }).click();
    await rows.nth(1).getByText("stopped").waitFor();
    assert.match(await rows.nth(0).innerText(), /recording/);
  } finally {
    await Promise.all([first.end(), second.end()]);
  }
  assert.deepEqual(
    json<{ marks: { name: string }[] }>("info", join(arrivals, name)).marks.map((mark) => mark.name),
    ["here"],
  );

  for (const newName of ["", "kept"]) {
    await rows.nth(1).getByRole("button", { name: "Rename" }).click();
    await enter(page.getByLabel("New name"), newName);
    await rows
      .nth(1)
      .getByText(newName ? "kept.reel" : "A trace needs a name.")
      .waitFor();
  }
  assert.ok(existsSync(join(arrivals, "kept.reel")));
});
