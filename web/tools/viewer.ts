// Runs memreel and a browser, for the tests, the benchmark and the screenshot.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import playwright, {
  type Browser,
  type BrowserContextOptions,
  type BrowserType,
  type Page,
} from "playwright-core";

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
  pid?: number;
  nextLine: () => Promise<string>;
  /** Fails unless the server ends well. */
  stop: () => Promise<void>;
}

const servers = new Set<ChildProcess>();
process.on("exit", () => servers.forEach((server) => server.kill()));

export async function startViewer(...words: string[]): Promise<Viewer> {
  const server = spawn(setting("MEMREEL"), ["view", "--no-browser", ...words]);
  servers.add(server);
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
    servers.delete(server);
    server.kill();
    await closed;
    if (server.exitCode !== 0) throw new Error(`memreel view failed: ${errors}`);
  };
  return { url: await nextLine(), pid: server.pid, nextLine, stop };
}

function programOf(name: string, variable: string): string {
  const onPath = setting("PATH")
    .split(delimiter)
    .map((folder) => join(folder, name));
  const path = process.env[variable] ?? onPath.find(existsSync);
  if (!path) throw new Error(`${name} is not on PATH; install it, or set ${variable} to a browser`);
  return path;
}

/** Chromium, or Firefox if MEMREEL_BROWSER says so. Neither can look up a name, so both stay on loopback. */
export function startBrowser(): Promise<Browser> {
  if (process.env.MEMREEL_BROWSER !== "firefox") {
    return playwright.chromium.launch({
      executablePath: programOf("chromium", "CHROMIUM"),
      args: [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      ],
    });
  }
  // Playwright's usual driver needs a patched Firefox. This one speaks WebDriver BiDi, as any Firefox does.
  const { _bidiFirefox: firefox } = playwright as unknown as { _bidiFirefox: BrowserType };
  return firefox.launch({
    executablePath: programOf("firefox-esr", "FIREFOX"),
    firefoxUserPrefs: {
      "network.dns.disabled": true,
      "network.trr.mode": 5,
      "network.captive-portal-service.enabled": false,
      "network.connectivity-service.enabled": false,
      "dom.push.connection.enabled": false,
    },
  });
}

/** What a browser logs of a request that failed. The page shows that itself, and tests look for it there. */
const REFUSED = /^Failed to load resource/;

// Chromium may still be fetching a page's icon when it has gone on to about:blank.
const LATE_ICON = /icon\.svg' from origin 'null'/;

/** Opens a page, and adds to `complaints` whatever it throws or logs as an error. */
export async function openPage(
  browser: Browser,
  url: string,
  complaints: string[],
  options: BrowserContextOptions = {},
) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => complaints.push(String(error.stack)));
  page.on(
    "console",
    (message) =>
      ["error", "warning"].includes(message.type()) &&
      !REFUSED.test(message.text()) &&
      !LATE_ICON.test(message.text()) &&
      complaints.push(message.text()),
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
