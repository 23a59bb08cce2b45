// Times the viewer in a browser against `tree --at T --depth 3`. Usage: bench.ts DEMO_TRACE TRACE...
// The limit for a trace is twice that command's time on it, plus the page's own time on the demo.
import { basename } from "node:path";
import { memreel, pointOf, startBrowser, startViewer } from "./viewer";

const LOADS = 5;
const STEPS = 15;
const MOST_BYTES = 1e6;

const median = (values: number[]) => [...values].sort((a, b) => a - b)[values.length >> 1] ?? NaN;

function timed(work: () => void) {
  const start = performance.now();
  work();
  return performance.now() - start;
}

/** In the page: keeps in `window.drawnAt` when the latest answers were on the screen. */
function watchDrawing() {
  const page = window as { drawnAt?: number };
  addEventListener("pointerdown", () => performance.mark("pressed"), true);
  let busy = true;
  new MutationObserver(() => {
    const wasBusy = busy;
    busy = !document.querySelector(".crumbs data") || Boolean(document.querySelector("[aria-busy]"));
    if (busy) delete page.drawnAt;
    else if (wasBusy) requestAnimationFrame(() => (page.drawnAt = busy ? undefined : performance.now()));
  }).observe(document, { childList: true, subtree: true });
}

const browser = await startBrowser();

async function measure(trace: string) {
  const { seconds } = JSON.parse(memreel("info", trace, "--json")) as { seconds: number };
  const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
  await page.addInitScript(watchDrawing);
  const drawn = async () =>
    (await page.waitForFunction(() => (window as { drawnAt?: number }).drawnAt)).jsonValue();
  let largest = 0;
  page.on(
    "response",
    (response) => (largest = Math.max(largest, Number(response.headers()["content-length"]))),
  );

  const loads: number[] = [];
  const steps: number[] = [];
  const shares = Array.from({ length: STEPS }, (_, step) => (((step * 7) % STEPS) + 0.5) / STEPS);
  for (let load = 0; load < LOADS; ++load) {
    // A new server each time, whose start counts.
    const start = performance.now();
    const viewer = await startViewer(trace);
    const starting = performance.now() - start;
    await page.goto(`${viewer.url}#view=flame`);
    loads.push(starting + Number(await drawn()));
    for (const share of load === LOADS - 1 ? shares : []) {
      await page.waitForTimeout(steps.length === 0 ? 2000 : 400);
      await page.mouse.click(...(await pointOf(page, ".tracks", share)));
      const pressed = await page.evaluate(() => performance.getEntriesByName("pressed").at(-1)?.startTime);
      steps.push(Number(await drawn()) - Number(pressed));
    }
    await page.goto("about:blank");
    await viewer.stop();
  }
  await page.close();
  const tree = median(
    shares.map((share) =>
      timed(() => memreel("tree", trace, "--at", (share * seconds).toFixed(6), "--depth", "3")),
    ),
  );
  return {
    name: basename(trace),
    tree,
    first: median(loads),
    step: median(steps),
    slowest: Math.max(...steps),
    largest,
  };
}

const rows = [];
for (const trace of process.argv.slice(2)) rows.push(await measure(trace));
await browser.close();

const [demo] = rows;
const ms = (time: number) => `${time.toFixed(0)} ms`;
console.log("| Trace | `tree` | First view | Limit | Scrub step | Limit | Slowest step | Largest response |");
console.log("|---|--:|--:|--:|--:|--:|--:|--:|");
for (const { name, tree, first, step, slowest, largest } of rows) {
  const limits = [2 * tree + (demo?.first ?? 0), 2 * tree + (demo?.step ?? 0)] as const;
  const times = [tree, first, limits[0], step, limits[1], slowest].map(ms);
  console.log(`| ${[name, ...times, `${Math.ceil(largest / 1000)} kB`].join(" | ")} |`);
  if (first > limits[0] || step > limits[1] || largest > MOST_BYTES) {
    console.error(`${name} is over a limit`);
    process.exitCode = 1;
  }
}
