// The files of `export --format html` and `--format svg`, opened from disk.
import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { memreel } from "../../tools/viewer";
import {
  MARKUP,
  bytesOfTree,
  check,
  click,
  cornersProgram,
  folder,
  game,
  names,
  press,
  record,
  tab,
  totalOf,
  visit,
} from "./harness";

function exported(trace: string, format: string, ...flags: string[]) {
  const path = join(folder, `export.${format}`);
  memreel("export", trace, "--format", format, "-o", path, ...flags);
  return pathToFileURL(path).href;
}

check("a saved page has the findings and the graphs, and asks for nothing", async () => {
  const page = await visit(exported(game(), "html", "--source-root", "."));
  await click(page.locator("[data-finding=peak] h2 a"));
  assert.equal(await totalOf(page), bytesOfTree(game()));
  await click(page.locator(".mark button[title^=boss]").nth(1));
  assert.equal(await totalOf(page), bytesOfTree(game(), "--at", "mark:boss:2"));
  await page.locator(".flame").focus();
  for (let row = 0; row < 10 && !(await page.locator(".panel h2", { hasText: /^main$/ }).count()); ++row)
    await press(page, "ArrowDown");
  assert.match(await page.locator(".source .current").innerText(), /play\("caves"/);
  await press(page, "Enter");
  assert.equal(await page.locator(".crumbs button").last().innerText(), "main");
  assert.deepEqual(
    await page.evaluate(() =>
      performance
        .getEntriesByType("resource")
        .map(({ name }) => name)
        .filter((name) => !name.startsWith("data:")),
    ),
    [],
  );
});

check("a saved page has a process tree, and names stay text in it and in a picture", async () => {
  const page = await visit(exported(record("saved", [], "sh", "-c", `${cornersProgram()}; true`), "html"));
  await tab(page, "Processes");
  await click(page.locator("tr", { hasText: "largest" }).getByRole("link"));
  assert.match(await page.locator("[data-finding=peak]").innerText(), /take/);

  await visit(exported(names(), "html"));
  assert.ok((await page.locator(".legend").innerText()).includes(MARKUP));
  assert.equal(await page.locator("img").count(), 0);
  await page.goto(exported(names(), "svg"));
  assert.ok((await page.evaluate(() => document.documentElement.textContent))?.includes(MARKUP));
  assert.equal(await page.evaluate(() => document.querySelectorAll("img, parsererror").length), 0);
});
