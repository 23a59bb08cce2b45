// The flame graph, the tree and the site's panel.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { settled } from "../../tools/viewer";
import {
  type CliTree,
  MARKUP,
  back,
  bytesOfTree,
  check,
  click,
  corners,
  cornersProgram,
  enter,
  figureIn,
  folder,
  game,
  heap,
  json,
  names,
  open,
  press,
  record,
  reload,
  rowOf,
  stateOf,
  tab,
  totalOf,
  untilAddressHas,
} from "./harness";

const BY_FUNCTION = "view=table&by=function&heap=malloc";
const panelOf = (page: Page) => page.getByLabel("Selected site");
const selectedRow = (page: Page) => page.getByRole("row", { selected: true }).innerText();
const rowCount = async (page: Page) => Number(await page.getByRole("treegrid").getAttribute("aria-rowcount"));

async function search(page: Page, text: string) {
  await page.getByLabel("Search").fill(text);
  await settled(page);
}

check("the flame graph leads to the game's leak, with its source in sight on a small screen", async () => {
  const page = await open(
    game(),
    "view=flame&since=mark:menu:2&until=mark:menu:3&at=mark:menu:3&show=surviving",
  );
  await page.setViewportSize({ width: 1366, height: 650 });
  try {
    const path = [
      json<CliTree>(
        "tree",
        game(),
        "--since",
        "mark:menu:2",
        "--until",
        "mark:menu:3",
        "--at",
        "mark:menu:3",
      ),
    ];
    while (!path.at(-1)?.name.includes("start_ambience"))
      path.push(path.at(-1)?.children[0] ?? assert.fail("no leak"));
    await page.locator(".flame").focus();
    await press(page, ...path.map(() => "ArrowDown"));
    assert.equal(await panelOf(page).locator("h2").innerText(), "Level::start_ambience");
    assert.equal(await figureIn(panelOf(page)), path.at(-1)?.bytes);
    const line = panelOf(page).locator(".source .current");
    assert.match(await line.innerText(), /ambience\.ogg/);
    assert.ok(((await line.boundingBox())?.y ?? Infinity) < 650 - 17);
    assert.match(await panelOf(page).getByLabel("Lifetimes").innerText(), /never freed/);
    await tab(page, "Tree");
    assert.equal(await figureIn(page.getByRole("row", { selected: true })), path.at(-1)?.bytes);
  } finally {
    await page.setViewportSize({ width: 1280, height: 800 });
  }
});

check("sorting ranks all rows, and figures follow the weight", async () => {
  const page = await open(corners(), BY_FUNCTION);
  assert.equal(await rowOf(page, "most_blocks").count(), 0);
  await click(page.getByRole("treegrid").getByRole("button", { name: "Blocks" }));
  const listed = await page.locator("[aria-level='2'] .name .clip").allInnerTexts();
  assert.deepEqual(listed.slice(0, 3), ["most_blocks", "many_blocks", "two_sizes"]);
  await click(page.getByRole("button", { name: "Name" }));
  assert.deepEqual((await page.locator("[aria-level='2'] .name .clip").allInnerTexts()).slice(0, 2), [
    "Box<…>::fill",
    "by_name",
  ]);

  await click(page.getByLabel("Weight").getByRole("button", { name: "Blocks" }));
  await click(page.getByRole("treegrid").getByRole("button", { name: "Blocks" }));
  await click(rowOf(page, "most_blocks"));
  const { count } = json<CliTree>("tree", corners(), "--heap", "malloc");
  assert.ok((await panelOf(page).innerText()).includes(`${((100 * 300) / count).toFixed(1)}%`));
});

check("search goes by the names that are shown, and focus by the exact function", async () => {
  const page = await open(corners(), BY_FUNCTION);
  await search(page, "StringRef");
  assert.equal(await totalOf(page), 0);
  await search(page, "box<…>::fill");
  assert.equal(await totalOf(page), 444);
  await search(page, "");
  await rowOf(page, "take").nth(1).click();
  await press(page, "f");
  assert.equal(await totalOf(page), 111111);
});

check("under a size, a site's panel has only blocks of that size", async () => {
  const page = await open(corners(), "view=table&by=function,size&heap=malloc&search=two_sizes");
  await click(rowOf(page, "17 to 32 B"));
  assert.equal((await panelOf(page).getByLabel("Sizes").innerText()).replace(/\s+/g, " "), "up to 32 B 10");
});

check("the filters are those of the command line", async () => {
  const page = await open(game(), "view=flame");
  await page.getByText("Filter", { exact: true }).click();
  await enter(page.getByLabel("Size at most"), "4k");
  await enter(page.getByLabel("Lives at least"), "20ms");
  const filtered = bytesOfTree(game(), "--max-block-size", "4k", "--min-lifetime", "20ms");
  assert.ok(filtered > 0 && filtered < bytesOfTree(game(), "--max-block-size", "4k"));
  assert.equal(await totalOf(page), filtered);
  await click(page.getByLabel("Undo size at most"));
  assert.equal(await totalOf(page), bytesOfTree(game(), "--min-lifetime", "20ms"));
});

check("a chosen source line gives way when it holds nothing", async () => {
  const page = await open(corners(), `${BY_FUNCTION}&at=mark:both`);
  await click(rowOf(page, "two_lines"));
  await click(panelOf(page).locator(".lines button").nth(1));
  assert.match(await page.locator(".source .current").innerText(), /the line that goes/);
  await click(page.getByLabel("To the end"));
  assert.deepEqual(
    (await page.locator(".source .hot").allInnerTexts()).map((text) => text.includes("the line that stays")),
    [true],
  );
});

check(
  "keys walk past the smaller rows and list them, with one request for each move of the cursor",
  async () => {
    let page = await open(names(), `view=table&by=scope,stack&heap=${encodeURIComponent(MARKUP)}`);
    const first = await rowCount(page);
    await page.getByRole("rowgroup").focus();
    await press(page, "End");
    assert.match(await selectedRow(page), /Show 1,476 smaller/);
    assert.equal(await stateOf(page, "at"), null);
    await press(page, "Enter", "End", "ArrowUp", "ArrowRight", "ArrowDown");
    assert.ok((await rowCount(page)) > first + 200);
    await untilAddressHas(page, "opened=");
    await untilAddressHas(page, "scroll=");
    const placeOf = async () => [
      await rowCount(page),
      await selectedRow(page),
      await page.getByRole("rowgroup").evaluate((box) => box.scrollTop),
    ];
    // A press writes the address at once.
    await page.locator("h1").click();
    const place = await placeOf();
    page = await reload(page);
    assert.deepEqual(await placeOf(), place);
    await tab(page, "Findings");
    await back(page);
    assert.deepEqual(await placeOf(), place);

    // This row is far too small for the flame graph.
    await press(page, "f");
    assert.equal(await page.getByLabel("Undo focus").count(), 1);
    const requests = () =>
      page.evaluate(
        () =>
          performance.getEntriesByType("resource").filter(({ name }) => /api\/(outline|tree)/.test(name))
            .length,
      );
    const before = await requests();
    await click(page.getByLabel("Previous event"));
    assert.equal(await requests(), before + 1);
  },
);

check("after Focus, Hide and Zoom in, the way back stays in reach", async () => {
  const page = await open(game(), "view=table");
  for (const [name, button] of [
    ["play", "Focus"],
    ["Level::Level", "Hide frame"],
    ["Level::load_scenery", "Focus"],
    ["load_asset", "Zoom in"],
  ] as const) {
    await click(rowOf(page, name).first());
    await click(panelOf(page).getByRole("button", { name: button }));
  }
  const edge = (await panelOf(page).boundingBox())?.x ?? 0;
  for (const control of await page.locator(".crumbs button, .chips button").all()) {
    const box = (await control.boundingBox()) ?? assert.fail();
    assert.ok(box.width >= 10 && box.x + box.width <= edge);
  }
  await press(page, "Backspace");
  assert.equal(await page.locator(".crumbs button").last().innerText(), "Level::load_scenery");
});

check("a baseline has rows for what is gone, and a panel of its own", async () => {
  const old = record("old", [], cornersProgram(), "old");
  const page = await open(corners(), `${BY_FUNCTION}&sort=-change`, "--baseline", old);
  assert.match(await page.locator("[aria-level='2']").first().innerText(), /−4\.88 KiB.*gone/s);
  await click(page.getByLabel("Weight").getByRole("button", { name: "Blocks" }));
  assert.match(await page.locator(".crumbs").innerText(), /−5 against the baseline/);
  await click(page.getByLabel("Widths").getByRole("button", { name: "Baseline" }));
  await click(rowOf(page, "gone"));
  assert.match(await panelOf(page).getByLabel("Lifetimes").innerText(), /never freed\s+5/);
  assert.equal(await page.getByRole("note").count(), 0);

  const whole = readFileSync(old);
  writeFileSync(join(folder, "cut.reel"), whole.subarray(0, whole.length / 2));
  await open(corners(), "view=flame", "--baseline", join(folder, "cut.reel"));
  assert.match(await page.getByRole("note").innerText(), /baseline is not a whole run \(cut short/);
});

check("a trace does not differ from itself, in a range or at any time", async () => {
  const page = await open(
    game(),
    "view=flame&since=mark:caves&until=0.5s&at=0.55s&show=surviving",
    "--baseline",
    game(),
  );
  for (const blocks of ["From range, still live", "All from range", "Live at cursor"]) {
    await click(page.getByRole("button", { name: blocks }));
    assert.match(await page.locator(".crumbs").innerText(), /, 0 B against the baseline/, blocks);
  }
});

check("a sampled trace says that its figures are estimates, also as a baseline", async () => {
  const sampled = record("sampled", ["--sample", "4k"], cornersProgram(), "churn");
  const page = await open(sampled, "view=flame", "--baseline", sampled);
  assert.match(await page.locator(".crumbs").innerText(), /≈1\.\d+ MiB/);
  assert.match(await page.getByRole("note").first().innerText(), /baseline is sampled/);
});

check("markup in names is text, in every view", async () => {
  const page = await open(names(), "by=scope,stack");
  await heap(page, MARKUP);
  const withMarkup: string[] = [];
  for (const one of await page.getByRole("tab").all()) {
    await click(one);
    assert.equal(await page.locator("img[src=x]").count(), 0);
    if ((await page.locator("main").innerText()).includes(MARKUP)) withMarkup.push(await one.innerText());
  }
  assert.match(withMarkup.join(), /Tree.*Address map.*Anomalies/s);
});
