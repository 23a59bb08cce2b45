// Runs memreel and a browser, for the tests, the benchmark and the screenshot.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { type Browser, type BrowserContextOptions, type Page, chromium } from "playwright-core";

/** From a variable that the caller must have set. */
export function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set; ./dev sets it`);
  return value;
}

export function memreel(...words: string[]): string {
  return execFileSync(setting("MEMREEL"), words, { encoding: "utf8", maxBuffer: 1 << 30, stdio: "pipe" });
}

export interface Viewer {
  url: string;
  nextLine: () => Promise<string>;
  /** Fails unless the server ends well. */
  stop: () => Promise<void>;
}

export async function startViewer(...words: string[]): Promise<Viewer> {
  const server = spawn(setting("MEMREEL"), ["view", "--no-browser", ...words]);
  const kill = () => server.kill();
  process.on("exit", kill);
  let errors = "";
  server.stderr.on("data", (text) => (errors += String(text)));
  const closed = once(server, "close");
  const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
  const nextLine = async () => {
    const line = await lines.next();
    if (line.done) throw new Error(`memreel view ended: ${await closed.then(() => errors)}`);
    return line.value;
  };
  const stop = async () => {
    process.off("exit", kill);
    kill();
    await closed;
    if (server.exitCode !== 0) throw new Error(`memreel view failed: ${errors}`);
  };
  return { url: await nextLine(), nextLine, stop };
}

export function startBrowser(): Promise<Browser> {
  const onPath = setting("PATH")
    .split(delimiter)
    .map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("chromium is not on PATH; install it, or set CHROMIUM to a browser");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Opens a page, and adds to `complaints` whatever it throws or logs as an error. */
export async function openPage(
  browser: Browser,
  url: string,
  complaints: string[],
  options: BrowserContextOptions = {},
) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  page.on("pageerror", (error) => complaints.push(String(error.stack)));
  page.on(
    "console",
    (message) => ["error", "warning"].includes(message.type()) && complaints.push(message.text()),
  );
  await page.goto(url);
  await settled(page);
  return page;
}

/** Waits until the page shows the answers to all its questions. */
export function settled(page: Page): Promise<void> {
  return page.evaluate(async () => {
    for (let quiet = 0; quiet < 3;) {
      await new Promise(requestAnimationFrame);
      quiet = document.querySelector("header") && !document.querySelector("[aria-busy]") ? quiet + 1 : 0;
    }
  });
}

/** The point that lies at shares of an element's width and height. */
export async function pointOf(
  page: Page,
  selector: string,
  across: number,
  down = 0.5,
): Promise<[number, number]> {
  const box = await page.locator(selector).first().boundingBox();
  if (!box) throw new Error(`${selector} is not on the page`);
  return [box.x + across * box.width, box.y + down * box.height];
}
