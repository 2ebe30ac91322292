// The header: the program menu, the module stepper, the search field, and the outline and theme toggles.

import { createElement, createSpan, getElement, setChildren, showToast } from "./dom.js";
import { focusSource, searchText } from "./source.js";
import {
  addStateListener,
  buildFragment,
  fetchModules,
  navigateTo,
  openModule,
  selectMatches,
  state,
} from "./state.js";

// A line, a function, a magic, or a line of the kernel's source file.
const SELECTOR_SYNTAX = /^(\d+(:%\S+)?|@.+|#\d+|\S+\.\w+:\d+(:\d+)?)$/;
const MIN_WIDTH_FOR_OUTLINE_PX = 1200;
const rootElement = document.documentElement;

// Whether the outline is visible. Undefined until the user toggles it.
let outlinePreference;

/** Open the nearest dump whose pass changed the IR. `direction` is 1 or -1. */
export async function stepModule(direction) {
  if (!state.program?.pipeline) return;
  const modules = await fetchModules(state.program.id);
  let index = state.outline.module.index + direction;
  while (modules[index]?.changed === false) index += direction;
  if (modules[index]) openModule(index);
  else showToast(`No ${direction > 0 ? "later" : "earlier"} pass changed anything.`);
}

export function toggleTheme() {
  const theme = rootElement.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  localStorage.theme = rootElement.dataset.theme = theme === "dark" ? "light" : "dark";
}

export function toggleOutline() {
  outlinePreference = !document.body.classList.toggle("no-outline");
}

async function handleSearchKey({ key, shiftKey, target: { value } }) {
  if (key !== "Enter" || !value.trim()) return;
  if (!SELECTOR_SYNTAX.test(value.trim())) return searchText(value, shiftKey);
  // Fall back to a text search: a symbol may be defined outside this module, and a number may not be a line.
  await selectMatches(value.trim()).then(focusSource, () => searchText(value, shiftKey));
}

if (localStorage.theme) rootElement.dataset.theme = localStorage.theme;
getElement("theme").onclick = toggleTheme;
getElement("toggle-outline").onclick = toggleOutline;
getElement("previous-change").onclick = () => stepModule(-1);
getElement("next-change").onclick = () => stepModule(1);
getElement("module").onclick = () => navigateTo({ view: "passes" });
getElement("search").onkeydown = handleSearchKey;
getElement("programs").onchange = ({ target }) => {
  location.hash = buildFragment({ program: target.value, view: state.params.view });
};

addStateListener((previousState) => {
  const { program, programs, outline } = state;
  document.title = program ? `${program.label} · explorer` : "explorer";
  for (const id of ["programs", "search", "toggle-outline"]) getElement(id).hidden = !program;
  getElement("stepper").hidden = !program?.pipeline;
  if (!program) return;
  if (program.label !== previousState.program?.label) {
    // With a single function, the width is better spent on its long lines.
    const isVisibleByDefault = innerWidth >= MIN_WIDTH_FOR_OUTLINE_PX && program.functions > 1;
    document.body.classList.toggle("no-outline", !(outlinePreference ?? isVisibleByDefault));
    getElement("search").value = "";
  }
  if (outline === previousState.outline && getElement("programs").length === programs.length) return;
  setChildren(
    getElement("programs"),
    programs.map(({ label }) => createElement("option", { value: label, selected: label === program.label }, label)),
  );
  const { index, when, pass } = outline.module;
  setChildren(getElement("module"), createSpan("muted", `dump ${index}`), " ", pass ? `${when} ${pass}` : "");
});
