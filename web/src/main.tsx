import { createRoot } from "react-dom/client";
import "uplot/dist/uPlot.min.css";
import "./styles/theme.css";
import "./styles/frame.css";
import "./styles/timeline.css";
import "./styles/views.css";
import { App } from "./app";
import { Navigation } from "./model/state";

const root = document.getElementById("root");
if (root) createRoot(root).render(<App navigation={new Navigation()} />);
