// How the server bears many clients at once. Usage: crowd.ts TRACE
import { readFileSync } from "node:fs";
import { type Answers, fetchJson, urlOf } from "../src/model/api";
import { startViewer } from "./viewer";

const CLIENTS = 48;

async function measure(title: string, clients: number, timeOf: (client: number, events: number) => string) {
  const viewer = await startViewer(process.argv[2] ?? "");
  const start = performance.now();
  const times = await Promise.all(
    Array.from({ length: clients }, async (_, client) => {
      const { summary } = await fetchJson<Answers["info"]>(viewer.url + urlOf("info", {}));
      await fetchJson(viewer.url + urlOf("tree", { at: timeOf(client, summary.events), wrappers: "hide" }));
      return performance.now() - start;
    }),
  );
  const kibibytes = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${viewer.pid}/status`, "utf8"))?.[1]);
  await viewer.stop();
  const [first, last] = [Math.min(...times), Math.max(...times)].map((time) => `${time.toFixed(0)} ms`);
  console.log(`| ${title} | ${first} | ${last} | ${(kibibytes / 1024).toFixed(0)} MiB |`);
}

console.log("| Clients | First tree | Last tree | The server's peak RSS |\n|---|--:|--:|--:|");
await measure("1", 1, () => "peak");
await measure(`${CLIENTS}, at the peak`, CLIENTS, () => "peak");
await measure(`${CLIENTS}, each at its own instant`, CLIENTS, (client, events) => `@${events - client}`);
