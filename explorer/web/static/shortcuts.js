// Keyboard shortcuts, and the dialog that lists them.

import { openSlice } from "./details.js";
import { createButton, createElement, getElement, setChildren } from "./dom.js";
import { stepModule, toggleOutline, toggleTheme } from "./header.js";
import { openViewByIndex } from "./panel.js";
import { focusSource, revealRow, stepIdentifier, stepRow, stepUse } from "./source.js";
import { navigateTo, state } from "./state.js";

const helpDialog = getElement("shortcuts");
const SHORTCUTS = [
  ["Next or previous line", { j: () => stepRow(1), k: () => stepRow(-1) }],
  ["Next or previous name on the line", { l: () => stepIdentifier(1), h: () => stepIdentifier(-1) }],
  ["Go to the definition", { d: () => revealRow(state.selection?.row) }],
  ["Next or previous use", { n: () => stepUse(1), N: () => stepUse(-1) }],
  ["What feeds it, or what it feeds", { s: () => openSlice(null), f: () => openSlice("forward") }],
  ["Next or previous pass that changed anything", { "]": () => stepModule(1), "[": () => stepModule(-1) }],
  ["Find text, or go to a line or @function", { "/": () => getElement("search").select() }],
  ["Show or hide the outline", { o: toggleOutline }],
  ["Light or dark", { t: toggleTheme }],
  ["Leave a field, or clear the selection", { Escape: () => navigateTo({ sel: null, place: null, from: null }) }],
  ["This list", { "?": () => helpDialog.showModal() }],
];
// The dialog also lists these, which have no entry in `ACTIONS_BY_KEY`.
const ADDITIONAL_HELP_ENTRIES = [
  ["The views, in order", ["1", "2", "…"]],
  ["In a graph: move, select, expand", ["Tab", "Enter", "+"]],
  ["In a graph: zoom", ["Ctrl-wheel"]],
  ["In a query: run, complete", ["Ctrl-Enter", "Ctrl-Space"]],
];
const ACTIONS_BY_KEY = Object.assign({}, ...SHORTCUTS.map(([, actions]) => actions));
const ARROW_KEY_ALIASES = { ArrowDown: "j", ArrowUp: "k", ArrowRight: "l", ArrowLeft: "h" };
const KEYS_WITHOUT_PROGRAM = ["t", "?"];

function renderHelpEntry([description, keys]) {
  return [
    createElement(
      "dt",
      {},
      keys.map((key) => createElement("kbd", {}, key)),
    ),
    createElement("dd", {}, description),
  ];
}

const helpEntries = [
  ...SHORTCUTS.map(([description, actions]) => [description, Object.keys(actions)]),
  ...ADDITIONAL_HELP_ENTRIES,
];
setChildren(
  helpDialog,
  createElement("h2", {}, "Keys"),
  createElement("dl", {}, helpEntries.map(renderHelpEntry)),
  createButton("Close", () => helpDialog.close()),
);
getElement("help").onclick = ACTIONS_BY_KEY["?"];

addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.defaultPrevented || document.querySelector("dialog[open]")) return;
  const isTyping = target.matches("input, textarea, select");
  if (isTyping && key === "Escape") return focusSource();
  // Override Ctrl-F, because the browser's search would see only the rendered rows.
  const isSearch = key === "f" && (event.ctrlKey || event.metaKey) && state.program;
  const hasModifier = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (!isSearch && (isTyping || hasModifier)) return;
  const shortcut = isSearch ? "/" : (target.closest("#source") && ARROW_KEY_ALIASES[key]) || key;
  const action = /^[1-9]$/.test(shortcut) ? () => openViewByIndex(Number(shortcut) - 1) : ACTIONS_BY_KEY[shortcut];
  if (!action || !(state.program || KEYS_WITHOUT_PROGRAM.includes(shortcut))) return;
  event.preventDefault();
  action();
});
