// Uses the page as a user would, and compares its figures with the command line's.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import type { Browser, Locator, Page } from "playwright-core";
import {
  type Viewer,
  memreel,
  openPage,
  pointOf,
  setting,
  settled,
  startBrowser,
  startViewer,
} from "../tools/viewer";

interface CliTree {
  name: string;
  bytes: number;
  children: CliTree[];
}

const MARKUP = "<img src=x onerror=console.error(1)>";
const folder = mkdtempSync(join(tmpdir(), "memreel-test-"));
const [game, names, fewerNames] = ["game", "names", "fewer"].map((name) => join(folder, `${name}.reel`)) as [
  string,
  string,
  string,
];
let browser: Browser;

const json = <Result>(...words: string[]) => JSON.parse(memreel(...words, "--json")) as Result;
const figureIn = async (element: Locator) =>
  Number(await element.locator("data").first().getAttribute("value"));
const stateOf = (page: Page, name: string) =>
  new URLSearchParams(new URL(page.url()).hash.slice(1)).get(name);

async function click(element: Locator, options?: Parameters<Locator["click"]>[0]) {
  await element.click(options);
  await settled(element.page());
}

async function press(page: Page, ...keys: string[]) {
  for (const key of keys) {
    await page.keyboard.press(key);
    await settled(page);
  }
}

/** Fails if the page has complained, unless that is expected. */
async function viewing(
  words: string[],
  visit: (page: Page, viewer: Viewer) => Promise<void>,
  expected: string[] = [],
) {
  const viewer = await startViewer(...words);
  const complaints: string[] = [];
  try {
    const page = await openPage(browser, viewer.url, complaints);
    try {
      await visit(page, viewer);
    } finally {
      await page.close();
    }
  } finally {
    await viewer.stop();
  }
  assert.deepEqual([...new Set(complaints)], expected);
}

describe("the viewer", () => {
  before(async () => {
    const program = join(folder, "names");
    execFileSync("gcc", ["-g", "-Iinclude", "tests/e2e/programs/hostile_names.c", "-o", program]);
    memreel("record", "-o", names, "--", program, "900");
    memreel("record", "-o", fewerNames, "--", program);
    memreel("record", "-o", game, "--", setting("MEMREEL_GAME"));
    browser = await startBrowser();
  });
  after(async () => {
    await browser.close();
    rmSync(folder, { recursive: true });
  });

  it("finds the game's leak between two menus", () =>
    viewing([game], async (page) => {
      const menus = page.locator(".mark button[title^=menu]");
      await click(menus.nth(1));
      await click(menus.nth(2), { modifiers: ["Shift"] });
      const tree = json<CliTree>(
        "tree",
        game,
        "--since",
        "mark:menu:2",
        "--until",
        "mark:menu:3",
        "--at",
        "mark:menu:3",
      );
      assert.equal(await figureIn(page.locator(".crumbs")), tree.bytes);

      // Down the middle of the flame graph.
      const path = [tree];
      while (!path.at(-1)?.name.includes("start_ambience"))
        path.push(path.at(-1)?.children[0] ?? assert.fail("no leak"));
      await click(page.locator(".flame"), { position: { x: 600, y: 20 * path.length - 10 } });
      const panel = page.getByLabel("Selected site");
      assert.equal(await panel.locator("h2").innerText(), "Level::start_ambience");
      assert.equal(await figureIn(panel), path.at(-1)?.bytes);
      assert.match(await panel.locator(".source .current").innerText(), /ambience\.ogg/);
      assert.match(await panel.getByLabel("Lifetimes").innerText(), /never freed/);

      await click(page.getByRole("tab", { name: "Tree" }));
      assert.equal(await figureIn(page.getByRole("row", { selected: true })), path.at(-1)?.bytes);
    }));

  it("finds why the boss has no room", () =>
    viewing([game], async (page) => {
      await click(page.locator(".mark button[title^=boss]").first());
      await click(page.getByLabel("Heaps").getByRole("button", { name: /^entities/ }));
      await click(page.getByRole("tab", { name: "Address map" }));
      type Range = { address: string; size: number; live_bytes: number; largest_gap: number };
      const [range] = json<{ ranges: [Range] }>(
        "map",
        game,
        "--heap",
        "entities",
        "--at",
        "mark:boss:1",
      ).ranges;
      assert.equal(await figureIn(page.locator("[data-figure=live]")), range.live_bytes);
      assert.equal(await figureIn(page.locator("[data-figure=gap]")), range.largest_gap);
      assert.ok(range.largest_gap < 128 * 1024 && range.size - range.live_bytes > 512 * 1024);

      await click(page.locator(".window"), { position: { x: 130, y: 4 } });
      await press(page, "ArrowRight");
      const panel = page.getByLabel("Selected block");
      assert.match(await panel.innerText(), /spawn_monsters/);
      const address = await panel.locator("h2").innerText();
      await click(panel.getByText("History of this address"));
      const { blocks } = json<{ blocks: { heap: string }[] }>("who", game, address);
      assert.equal(
        await page.locator("tbody tr").count(),
        blocks.filter(({ heap }) => heap === "entities").length,
      );
    }));

  it("draws a range at the cursor, not at its own heap's peak", () =>
    viewing([game], async (page) => {
      const [range] = json<{ ranges: { heap: string; blocks: number }[] }>("map", game).ranges.filter(
        ({ heap }) => heap === "entities",
      );
      await click(page.getByRole("tab", { name: "Address map" }));
      await click(page.getByRole("option").filter({ hasText: "entities" }));
      assert.equal(await page.getByText(` in ${range?.blocks} blocks ·`).count(), 1);
    }));

  it("follows a drag, keys and Back", () =>
    viewing([game], async (page) => {
      const expectAt = async (time: string) => {
        await page.waitForURL(() => (stateOf(page, "at") ?? "peak") === time);
        await settled(page);
        assert.equal(
          await figureIn(page.locator(".crumbs")),
          json<CliTree>("tree", game, "--at", time).bytes,
        );
      };
      await page.mouse.move(...(await pointOf(page, ".tracks", 0.1)));
      await page.mouse.down();
      await page.mouse.move(...(await pointOf(page, ".tracks", 0.2)), { steps: 10 });
      await page.mouse.up();
      const slider = Number(await page.getByRole("slider").getAttribute("aria-valuenow"));
      await page.waitForURL(() => parseFloat(stateOf(page, "at") ?? "") === slider);
      const dragged = stateOf(page, "at") ?? "";
      await expectAt(dragged);
      await press(page, "p");
      await expectAt("peak");
      await page.goBack();
      await expectAt(dragged);

      await press(page, "Home", ".", ".", ".", ",");
      await expectAt("@2");
      await press(page, "Home", "]", "]", "]", "[");
      await page.locator(".event", { hasText: "markforest" }).waitFor();
      await page.waitForURL(new RegExp(`at=@${await figureIn(page.locator(".event"))}$`));
      const url = page.url();
      await page.reload();
      await page.locator(".event", { hasText: "markforest" }).waitFor();
      assert.equal(page.url(), url);
      await press(page, "?");
      assert.ok(await page.getByRole("dialog").isVisible());
    }));

  it("searches, focuses, hides and sorts", () =>
    viewing([game], async (page) => {
      await press(page, "2");
      await page.getByLabel("Search").fill("LOAD_SOUNDS");
      await settled(page);
      const focused = json<CliTree>("tree", game, "--focus", "load_sounds").bytes;
      assert.equal(await figureIn(page.locator(".crumbs")), focused);
      await click(page.getByRole("row").getByText("Level::load_sounds"));
      await click(page.getByRole("button", { name: "Focus" }));
      await page.getByLabel("Search").fill("");
      await settled(page);
      assert.equal(await figureIn(page.locator(".crumbs")), focused);
      await click(page.getByRole("row").getByText("Level::Level"));
      await press(page, "h");
      assert.equal(await page.getByRole("row").getByText("Level::Level").count(), 0);

      await click(page.getByLabel("Undo focus"));
      await page.getByLabel("Group by").selectOption("asset-type,heap");
      await click(page.getByRole("button", { name: "Name" }));
      const types = await page.locator("[aria-level='2'] .name .clip").allInnerTexts();
      assert.ok(types.length > 2);
      assert.deepEqual(
        types,
        [...types].sort((a, b) => a.localeCompare(b)),
      );
    }));

  it("explains resident memory as the command line does", () =>
    viewing([game], async (page) => {
      await click(page.getByRole("tab", { name: "Resident memory" }));
      const rss = json<{ resident_bytes: number; parts: [{ name: string; bytes: number }] }>("rss", game);
      assert.equal(await figureIn(page.locator(".figures")), rss.resident_bytes);
      assert.equal(
        await figureIn(page.getByRole("row", { name: rss.parts[0].name }).first()),
        rss.parts[0].bytes,
      );
    }));

  it("shows markup in names as text, in every view", () =>
    viewing([names], async (page) => {
      await click(page.getByLabel("Heaps").getByRole("button", { name: MARKUP }));
      await page.getByLabel("Group by").selectOption("scope,stack");
      await page.mouse.move(...(await pointOf(page, ".tracks", 0.5)));
      await page.getByRole("tooltip").getByText(MARKUP).waitFor();
      for (const tab of await page.getByRole("tab").all()) {
        await click(tab);
        assert.equal(await page.locator("img[src=x]").count(), 0);
      }
      for (const name of ["Anomalies", "Address map", "Tree"]) {
        await click(page.getByRole("tab", { name }));
        assert.ok((await page.locator("main").innerText()).includes(MARKUP), name);
      }
      await click(page.getByText("Show 900 smaller"));
      assert.equal(await page.getByRole("treegrid").getAttribute("aria-rowcount"), String(1 + 1 + 200 + 1));
    }));

  it("says what is wrong with a time", () =>
    viewing(
      [game],
      async (page) => {
        await page.getByLabel("Time of the cursor").fill("mark:bos");
        await press(page, "Enter");
        assert.match(await page.locator("main [role=alert]").innerText(), /boss/);
      },
      ["Failed to load resource: the server responded with a status of 400 (Bad Request)"],
    ));

  it("shows the change from a baseline", () =>
    viewing([names, "--baseline", fewerNames], async (page) => {
      await click(page.getByLabel("Heaps").getByRole("button", { name: MARKUP }));
      assert.match(await page.locator(".crumbs").innerText(), /\+14\.1 KiB against the baseline/);
      await click(page.getByRole("tab", { name: "Tree" }));
      assert.equal(await page.getByRole("row", { name: "flood" }).locator(".grew").innerText(), "+14.1 KiB");
    }));

  it("watches a recording grow, stops it and renames it", () =>
    viewing([join(folder, "arrivals"), "--listen", "--listen-port", "0"], async (page, viewer) => {
      await page.getByText("No traces here yet").waitFor();
      const address = (await viewer.nextLine()).replace("Listening on ", "");
      const script = "import sys\nkept = [bytes(1 << 20) for line in sys.stdin]";
      const client = spawn(setting("MEMREEL"), [
        "record",
        "--connect",
        address,
        "--",
        "/usr/bin/python3",
        "-c",
        script,
      ]);
      const closed = once(client, "close");
      const feeding = setInterval(() => client.stdin.write("\n"), 100);
      try {
        await page.locator("tr", { hasText: "recording" }).getByRole("link").click();
        await page.locator(".crumbs data").waitFor();
        const first = await figureIn(page.locator(".crumbs"));
        await page.waitForFunction(
          (bytes) => Number(document.querySelector<HTMLDataElement>(".crumbs data")?.value) > bytes,
          first,
        );
        await page.getByRole("button", { name: "Stop" }).click();
        await page.locator("header .badge.warning").first().waitFor();
      } finally {
        clearInterval(feeding);
        client.stdin.end();
        await closed;
      }
      await page.getByText("All traces").click();
      await page.getByRole("button", { name: "Rename" }).click();
      await page.getByLabel("New name").fill("kept");
      await page.keyboard.press("Enter");
      await page.getByRole("link", { name: "kept.reel" }).waitFor();
      assert.ok(existsSync(join(folder, "arrivals/kept.reel")));
    }));
});
