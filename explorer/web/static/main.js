// The entry point of the web UI. Each imported module registers its state listener, and they run in this order.

import "./welcome.js";
import "./details.js";
import "./header.js";
import "./outline.js";
import "./panel.js";
import "./shortcuts.js";
import { showToast } from "./dom.js";
import { loadState, refreshPrograms } from "./state.js";

addEventListener("popstate", () => loadState());
addEventListener("unhandledrejection", ({ reason }) => showToast(reason.message));
// The user may have loaded or reloaded a program in a terminal while the window was not focused.
addEventListener("focus", async () => {
  if (await refreshPrograms()) await loadState(true);
});
loadState();
