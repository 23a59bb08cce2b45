// The page that `export --format html` writes. It has its answers with it, and asks no server.
import { createRoot } from "react-dom/client";
import { Navigation } from "./model/navigation";
import type { Saved } from "./model/saved";
import { Page } from "./parts/page";
import { SavedPage } from "./saved/page";

const root = document.getElementById("root");
const saved = JSON.parse(document.getElementById("saved")?.textContent ?? "null") as Saved | null;
if (root && saved) {
  createRoot(root).render(
    <Page navigation={new Navigation()}>
      <SavedPage saved={saved} />
    </Page>,
  );
}
