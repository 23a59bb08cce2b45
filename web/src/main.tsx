import { createRoot } from "react-dom/client";
import "./styles/all.css";
import { App } from "./app";
import { Navigation } from "./model/navigation";
import { Page } from "./parts/page";

const root = document.getElementById("root");
if (root) {
  createRoot(root).render(
    <Page navigation={new Navigation()}>
      <App />
    </Page>,
  );
}
