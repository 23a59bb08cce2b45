// Makes the README's picture. Usage: screenshot.ts TRACE_OF_THE_GAME OUTPUT.png
import { openPage, settled, startBrowser, startViewer } from "./viewer";

const [trace = "", path = ""] = process.argv.slice(2);
const viewer = await startViewer(trace);
const browser = await startBrowser();
const complaints: string[] = [];
const page = await openPage(browser, `${viewer.url}#view=flame&at=mark:boss:2`, complaints, {
  viewport: { width: 1280, height: 760 },
});

// Selects the site of the leak, which the search finds for the table.
await page.getByRole("tab", { name: "Tree" }).click();
await page.getByLabel("Search").fill("start_ambience");
await settled(page);
await page.getByRole("row").getByText("Level::start_ambience").click();
await page.getByLabel("Search").fill("");
await page.getByRole("tab", { name: "Flame graph" }).click();
await page.mouse.move(0, 0);
await settled(page);
await page.screenshot({ path });

await browser.close();
await viewer.stop();
if (complaints.length > 0) throw new Error(complaints.join("\n"));
