// The timeline, the cursor and the range.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { pointOf, settled } from "../../tools/viewer";
import {
  back,
  bytesOfTree,
  check,
  click,
  enter,
  figureIn,
  game,
  heap,
  json,
  open,
  press,
  reload,
  stateOf,
  totalOf,
  untilAddressHas,
} from "./harness";

const MENUS = ".mark button[title^=menu]";
const cursorOf = async (page: Page) => Number(await page.getByRole("slider").getAttribute("aria-valuenow"));
const between = (since: string, until: string) =>
  bytesOfTree(game(), "--since", since, "--until", until, "--at", until);

check("a range snaps to marks, from a line or a label, and names them", async () => {
  const page = await open(game(), "view=flame");
  const boxes = await Promise.all(
    [1, 2].map(async (i) => (await page.locator(MENUS).nth(i).boundingBox()) ?? assert.fail()),
  );
  const leak = between("mark:menu:2", "mark:menu:3");
  // The offsets from each line: on either side of it in the plot, and then on the labels.
  for (const [dx, dy] of [
    [-4, 60],
    [4, 60],
    [20, 7],
  ] as const) {
    await page.keyboard.down("Shift");
    for (const [i, { x, y }] of boxes.entries()) {
      await page.mouse.move(x + dx, y + dy, { steps: 2 });
      await (i === 0 ? page.mouse.down() : page.mouse.up());
    }
    await page.keyboard.up("Shift");
    await settled(page);
    assert.equal(await totalOf(page), leak);
    assert.match(await page.locator(".transport .chip").innerText(), /^menu\s.* to\s+menu\s/s);
    await press(page, "x");
  }
  const cut = await page
    .locator(".mark button")
    .evaluateAll(
      (labels) =>
        labels.filter((label) => !label.textContent || label.scrollWidth > label.clientWidth).length,
    );
  assert.equal(cut, 0);

  await click(page.locator(MENUS).nth(1));
  await click(page.locator(MENUS).nth(2), { modifiers: ["Shift"] });
  assert.equal(await totalOf(page), leak);
});

check("a drag is one step of the history, however long it rests", async () => {
  const page = await open(game(), "view=flame");
  await page.mouse.move(...(await pointOf(page, ".tracks", 0.1)));
  await page.mouse.down();
  for (const share of [0.15, 0.2]) {
    await page.mouse.move(...(await pointOf(page, ".tracks", share)), { steps: 3 });
    await page.waitForFunction(() => {
      const at = parseFloat(new URLSearchParams(location.hash).get("at") ?? "");
      return at === Number(document.querySelector("[role=slider]")?.getAttribute("aria-valuenow"));
    });
  }
  await page.mouse.up();
  await settled(page);
  assert.equal(await totalOf(page), bytesOfTree(game(), "--at", (await stateOf(page, "at")) ?? ""));
  await back(page);
  assert.equal(await stateOf(page, "at"), null);
  assert.equal(await totalOf(page), bytesOfTree(game()));
});

check("quick keys each start from where the last has led", async () => {
  let page = await open(game(), "view=flame");
  await press(page, "Home", ".", ".", ".", ",");
  assert.equal(await figureIn(page.locator(".event")), 2);
  await press(page, "Home", "]", "]", "i", "]", "]", "o");
  assert.equal(await totalOf(page), between("mark:forest", "mark:menu:2"));
  page = await reload(page);
  assert.equal(await totalOf(page), between("mark:forest", "mark:menu:2"));

  // The game sleeps after each menu.
  const { marks } = json<{ marks: { seconds: number }[] }>("info", game());
  const menu = marks[3]?.seconds ?? NaN;
  await enter(page.getByLabel("Time of the cursor"), `${(menu + 0.01).toFixed(6)}s`);
  await press(page, "[");
  assert.equal(await cursorOf(page), menu);
  await press(page, "?");
  assert.ok(await page.getByRole("dialog").isVisible());
});

check("a range that ends at the peak stays when a heap is chosen", async () => {
  const page = await open(game(), "view=flame&at=mark:caves");
  await press(page, "i", "p", "o");
  const range = await page.locator(".transport .chip").innerText();
  await heap(page, "entities");
  assert.equal(await page.locator(".transport .chip").innerText(), range);
  const until = (await stateOf(page, "until")) ?? "";
  assert.equal(
    await totalOf(page),
    bytesOfTree(game(), "--heap", "entities", "--since", "mark:caves", "--until", until, "--at", until),
  );
});

check("a zoomed timeline follows the cursor, and a mistyped time moves nothing", async () => {
  const page = await open(game(), "view=flame&at=0.05s&from=0.04s&to=0.06s");
  const field = page.getByLabel("Time of the cursor");
  const inSight = async () => ((await page.getByRole("slider").boundingBox())?.x ?? -1) > 60;
  await enter(field, "0,5");
  assert.equal(await cursorOf(page), 0.5);
  assert.ok(await inSight());
  await enter(field, "@12,345");
  assert.equal(await figureIn(page.locator(".event")), 12345);
  await press(page, "]", "]");
  assert.ok(await inSight());

  const total = await totalOf(page);
  await enter(field, "mark:bos");
  assert.match(await page.getByRole("alert").innerText(), /^There is no mark 'bos'.*boss/);
  assert.equal(await totalOf(page), total);
});

check("the timeline stacks by site, and a site leads to its stacks", async () => {
  const page = await open(game());
  await click(page.getByRole("button", { name: "By site" }));
  await page.mouse.move(...(await pointOf(page, ".tracks", 0.5)));
  assert.match(await page.getByRole("tooltip").innerText(), /load_asset\s+up to [\d.]+ MiB/);
  await click(page.getByLabel("Largest sites").getByRole("button").first());
  await untilAddressHas(page, "view=flame");
  assert.equal(await totalOf(page), bytesOfTree(game(), "--focus", "load_asset"));
});
