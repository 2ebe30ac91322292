// The tabbed, resizable panel beside the source. A view is `{ title, render(element), supportsProgram?(program) }`.

import { createButton, createDiv, getElement, setChildren } from "./dom.js";
import { markRows } from "./source.js";
import { addStateListener, navigateTo, state } from "./state.js";
import { checksView } from "./views/checks.js";
import { invalidateContent } from "./views/common.js";
import { neighborsView } from "./views/neighbors.js";
import { passesView } from "./views/passes.js";
import { queryView } from "./views/query.js";
import { sliceView } from "./views/slice.js";
import { callGraphView, cfgView, tileGraphView } from "./views/structure.js";

// The keys are the values of the URL parameter `view`, in tab order.
const VIEWS = {
  tiles: tileGraphView,
  neighbours: neighborsView,
  slice: sliceView,
  blocks: cfgView,
  calls: callGraphView,
  passes: passesView,
  query: queryView,
  checks: checksView,
};
const MIN_WIDTH_PERCENT = 20;
const MAX_WIDTH_PERCENT = 75;
const WIDTH_DELTAS_PX = { ArrowLeft: 40, ArrowRight: -40 };

const viewElements = Object.fromEntries(Object.keys(VIEWS).map((name) => [name, createDiv(`view ${name}`)]));
const tabList = getElement("tabs");
const divider = getElement("divider");

const listViewNames = () => Object.keys(VIEWS).filter((name) => VIEWS[name].supportsProgram?.(state.program) ?? true);
const openView = (name) => navigateTo({ view: name, from: null, as: null, subgraph: null });

/** Open the view of the tab at `index`, if there is one. */
export function openViewByIndex(index) {
  const name = state.program && listViewNames()[index];
  if (name) openView(name);
}

/** Return the view that the URL names. The default is the first available of Tiles, Passes and Neighbours. */
function selectViewName(viewNames) {
  return [state.params.view, "tiles", "passes", "neighbours"].find((name) => viewNames.includes(name));
}

addStateListener(() => {
  if (!state.program) return;
  const viewNames = listViewNames();
  const activeName = selectViewName(viewNames);
  if (tabList.dataset.names !== String(viewNames)) {
    tabList.dataset.names = viewNames;
    setChildren(
      tabList,
      viewNames.map((name, index) =>
        createButton(VIEWS[name].title, () => openView(name), {
          role: "tab",
          "data-view": name,
          title: `Key ${index + 1}`,
        }),
      ),
    );
  }
  for (const tab of tabList.children) tab.ariaSelected = String(tab.dataset.view === activeName);
  const element = viewElements[activeName];
  if (!element.isConnected) {
    setChildren(getElement("view"), element);
    invalidateContent(element);
  }
  if (activeName !== "slice") markRows("slice", null);
  VIEWS[activeName].render(element);
});

function setPanelWidth(widthPx) {
  const percent = Math.min(Math.max((100 * widthPx) / innerWidth, MIN_WIDTH_PERCENT), MAX_WIDTH_PERCENT);
  document.body.style.setProperty("--panel-width", `${percent}vw`);
}

divider.onpointerdown = (event) => {
  event.preventDefault();
  divider.setPointerCapture(event.pointerId);
  divider.onpointermove = ({ clientX }) => setPanelWidth(innerWidth - clientX);
};
divider.onlostpointercapture = () => (divider.onpointermove = null);
divider.onkeydown = (event) => {
  const deltaPx = WIDTH_DELTAS_PX[event.key];
  if (!deltaPx) return;
  event.preventDefault();
  setPanelWidth(getElement("panel").clientWidth + deltaPx);
};
