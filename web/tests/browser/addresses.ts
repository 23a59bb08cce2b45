// The map, Address search and the anomalies.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { pointOf, settled } from "../../tools/viewer";
import {
  back,
  check,
  click,
  corners,
  enter,
  figureIn,
  game,
  heap,
  json,
  open,
  press,
  reload,
  tab,
} from "./harness";

interface Range {
  heap: string;
  address: string;
  size: number;
  blocks: number;
  live_bytes: number;
  largest_gap: number;
}

const poolAt = (trace: string, name: string, at: string) =>
  json<{ ranges: Range[] }>("map", trace, "--at", at).ranges.find(({ heap }) => heap === name) ??
  assert.fail("no pool");
const panelOf = (page: Page) => page.getByLabel("Selected block");

check("the map shows why the boss has no room, in each level's pool", async () => {
  const page = await open(game(), "view=map&at=mark:boss:1");
  const card = page.getByRole("option").filter({ hasText: "entities" });
  await click(card);
  const first = poolAt(game(), "entities", "mark:boss:1");
  assert.equal(await figureIn(card.locator("[data-figure=live]")), first.live_bytes);
  assert.equal(await figureIn(card.locator("[data-figure=gap]")), first.largest_gap);
  await click(page.locator(".window"), { position: { x: 130, y: 4 } });
  await press(page, "ArrowRight");
  assert.match(await panelOf(page).innerText(), /spawn_monsters/);

  const second = poolAt(game(), "entities", "mark:boss:2");
  assert.notEqual(second.address, first.address);
  await click(page.locator(".mark button[title^=boss]").nth(1));
  assert.equal(await page.getByText(` in ${second.blocks} blocks ·`).count(), 1);
  assert.equal(await card.getAttribute("aria-selected"), "true");
});

check("the map tells a cut block's own address and size, and what is outside the pool", async () => {
  const pool = BigInt(poolAt(corners(), "pool", "end").address);
  const hex = (offset: bigint) => `0x${(pool + offset).toString(16)}`;
  const page = await open(
    corners(),
    `view=map&at=end&windowHeap=pool&range=${hex(0n)}&window=${hex(2048n)}%2B4096`,
  );
  const tipAt = async (down: number) => {
    await page.mouse.move(...(await pointOf(page, ".window", 0.5, down)));
    await settled(page);
    return page.getByRole("tooltip").innerText();
  };
  assert.match(await tipAt(0.05), new RegExp(`^${hex(1024n)}.*2\\.00 KiB`, "s"));
  assert.match(await tipAt(0.85), /outside the ranges of pool/);
});

check("address search opens on the block at the cursor, whatever heap is chosen", async () => {
  const page = await open(corners(), "at=mark:lent");
  await heap(page, "malloc");
  await tab(page, "Address search");
  await page.keyboard.type(poolAt(corners(), "pool", "end").address);
  await press(page, "Enter");
  assert.match(await page.getByRole("row", { selected: true }).innerText(), /pool.*live at cursor.*lend/s);
  await enter(page.getByLabel("Time of the cursor"), "end");
  assert.match(await page.getByRole("row", { selected: true }).innerText(), /lend_last/);
  await click(page.getByRole("button", { name: "Oldest" }));
  assert.equal(await page.locator("tbody tr").count(), 50);
});

check("a double free shows who allocated the block and who freed it first", async () => {
  const page = await open(corners());
  await click(page.getByLabel("Findings", { exact: true }).getByRole("link", { name: "anomaly" }));
  const panel = page.getByLabel("Selected anomaly");
  assert.match(await panel.getByLabel("Happened in").innerText(), /free_again/);
  assert.match(await panel.getByLabel("First freed by").innerText(), /free_first/);
  assert.match(await panel.getByLabel("Allocated by").innerText(), /lend_last/);
  await click(panel.getByTitle("Show the history of this address"));
  assert.match(await panelOf(page).getByLabel("Ended by").innerText(), /free_first/);
});

check("a list keeps its page and row through reload and Back, and starts over when it shrinks", async () => {
  let page = await open(corners(), "view=anomalies&page=2&at=mark:late");
  await click(page.locator("tbody tr").nth(3).locator("td").nth(1));
  const isKept = async () => {
    assert.match(await page.locator(".pager").innerText(), /201 to 250 of 250/);
    assert.equal(await page.locator("tbody tr").nth(3).getAttribute("aria-selected"), "true");
  };
  page = await reload(page);
  await isKept();
  await press(page, "i");
  assert.equal(await page.locator("tbody tr").count(), 4);
  await back(page);
  await isKept();

  await open(corners(), "view=map&page=3");
  assert.ok((await page.getByRole("option").count()) > 0);
});
