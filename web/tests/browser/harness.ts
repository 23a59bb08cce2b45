// What the browser tests share. Traces, servers and the browser are made on first use, so that one test alone is quick.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, it } from "node:test";
import type { Locator, Page } from "playwright-core";
import {
  type Viewer,
  memreel,
  openPage,
  setting,
  settled,
  startBrowser,
  startViewer,
} from "../../tools/viewer";

export interface CliTree {
  name: string;
  bytes: number;
  count: number;
  children: CliTree[];
}

export const MARKUP = "<img src=x onerror=console.error(1)>";
export const folder = mkdtempSync(join(tmpdir(), "memreel-test-"));

function once<Value>(make: () => Value) {
  let made: { value: Value } | undefined;
  return Object.assign(() => (made ??= { value: make() }).value, { ifMade: () => made?.value });
}

export const compiled = (compiler: string, source: string) =>
  once(() => {
    const program = join(folder, source.replace(/\..*/, ""));
    execFileSync(compiler, [
      "-g",
      "-Iinclude",
      "-Itests/targets",
      `tests/e2e/programs/${source}`,
      "-o",
      program,
    ]);
    return program;
  });

export function record(name: string, flags: string[], ...command: string[]) {
  const path = join(folder, `${name}.reel`);
  memreel("record", "-o", path, ...flags, "--", ...command);
  return path;
}

export const cornersProgram = compiled("g++", "viewer_corners.cpp");
const namesProgram = compiled("gcc", "hostile_names.c");
export const game = once(() =>
  record("game", ["--free-stacks", "--snapshot", "marks,exit"], setting("MEMREEL_GAME")),
);
export const corners = once(() => record("corners", ["--free-stacks"], cornersProgram()));
export const names = once(() => record("names", ["--snapshot", "exit"], namesProgram(), "1500"));

export const json = <Result>(...words: string[]) => JSON.parse(memreel(...words, "--json")) as Result;
export const bytesOfTree = (...words: string[]) => json<CliTree>("tree", ...words).bytes;

const complaints: string[] = [];
const browser = once(startBrowser);
const sharedPage = once(async () =>
  openPage(await browser(), "data:text/html,<header></header>", complaints),
);
const viewers = new Map<string, Viewer>();

/** Loads an address anew, in the one page that all tests use. */
export async function visit(url: string): Promise<Page> {
  const page = await sharedPage();
  await page.goto("about:blank");
  await page.goto(url);
  await settled(page);
  return page;
}

/** `words` are the arguments of `memreel view`. The server lasts until the last test. */
export async function viewerOf(...words: string[]): Promise<Viewer> {
  const viewer = viewers.get(words.join()) ?? (await startViewer(...words));
  viewers.set(words.join(), viewer);
  return viewer;
}

export const open = async (trace: string, hash = "", ...flags: string[]) =>
  visit(`${(await viewerOf(trace, ...flags)).url}#${hash}`);

let registered = 0;

/** A test, which also fails if the page has thrown or logged an error. */
export function check(name: string, body: () => Promise<void>) {
  if (!name.includes(process.argv[2] ?? "")) return;
  ++registered;
  void it(name, async () => {
    complaints.length = 0;
    await body();
    assert.deepEqual(complaints, []);
  });
}

after(async () => {
  await (await browser.ifMade())?.close();
  for (const viewer of viewers.values()) await viewer.stop();
});
process.on("exit", () => {
  rmSync(folder, { recursive: true });
  if (registered > 0) return;
  console.error(`No test has "${process.argv[2]}" in its name.`);
  process.exitCode = 2;
});

export const figureIn = async (element: Locator) =>
  Number(await element.locator("data").first().getAttribute("value"));
export const totalOf = (page: Page) => figureIn(page.locator(".crumbs"));
export const tab = (page: Page, name: string) => click(page.getByRole("tab", { name }));
export const heap = (page: Page, name: string) =>
  click(page.getByLabel("Heaps").getByRole("button", { name }));
export const rowOf = (page: Page, name: string) =>
  page.getByRole("row").filter({ has: page.getByText(name, { exact: true }) });

export const stateOf = (page: Page, name: string) =>
  page.evaluate((key) => new URLSearchParams(location.hash.slice(1)).get(key), name);

/** The page writes its address a moment after a drag or a scroll. */
export const untilAddressHas = (page: Page, text: string) =>
  page.waitForFunction((wanted) => location.hash.includes(wanted), text);

export async function click(element: Locator, options?: Parameters<Locator["click"]>[0]) {
  await element.click(options);
  await settled(element.page());
}

/** The keys come as fast as they can, without waiting for the page. */
export async function press(page: Page, ...keys: string[]) {
  for (const key of keys) await page.keyboard.press(key);
  await settled(page);
}

export async function enter(field: Locator, text: string) {
  await field.fill(text);
  await press(field.page(), "Enter");
}

export async function back(page: Page) {
  await page.evaluate(
    () =>
      new Promise((resolve) => {
        addEventListener("popstate", () => resolve(null), { once: true });
        history.back();
      }),
  );
  await settled(page);
}

export const reload = async (page: Page) => visit(await page.evaluate(() => location.href));
