// The outline: a filterable list of the module's functions and other units.

import { createElement, createSpan, getElement, joinClasses, setChildren } from "./dom.js";
import { formatCount, formatNumber } from "./format.js";
import { revealRow } from "./source.js";
import { addStateListener, selectKey, state } from "./state.js";
import { VirtualList } from "./virtual-list.js";

const ROW_HEIGHT_PX = 24;
// Generated names differ in their suffixes, so a long name is truncated before these last characters.
const SUFFIX_LENGTH = 13;

let filteredUnits = [];
const list = new VirtualList({}, ROW_HEIGHT_PX, (index) => renderUnit(filteredUnits[index]));
const filterInput = createElement("input", {
  type: "search",
  placeholder: "Filter functions",
  "aria-label": "Filter functions",
  oninput: applyFilter,
  onkeydown: ({ key }) => key === "Enter" && filteredUnits.length && openUnit(filteredUnits[0]),
});
setChildren(getElement("outline"), filterInput, list.element);

function renderUnit(unit) {
  const name = unit.name == null ? unit.op : `@${unit.name}`;
  const isDefinition = unit.is_function && !unit.is_declaration;
  const className = joinClasses(
    "item",
    unit.key === state.selection?.unit_key && "current",
    unit.is_new && "new",
    !isDefinition && "secondary",
  );
  const summary = unit.is_declaration ? "declaration" : formatCount(unit.op_count, "op");
  const title = `${unit.op} ${unit.name ?? ""}\n${summary}`;
  const item = createElement(
    "button",
    { class: className, title, onclick: () => openUnit(unit) },
    createSpan("grow name", createSpan(null, name.slice(0, -SUFFIX_LENGTH)), name.slice(-SUFFIX_LENGTH)),
    isDefinition && createElement("small", {}, formatNumber(unit.op_count)),
  );
  item.style.paddingLeft = `${10 + 10 * unit.depth}px`;
  return item;
}

async function openUnit(unit) {
  await selectKey(unit.key);
  revealRow(unit.row);
}

function applyFilter() {
  const filterText = filterInput.value.toLowerCase().replace(/^@/, "");
  filteredUnits = state.outline.units.filter(({ name, op }) => (name ?? op).toLowerCase().includes(filterText));
  list.setRowCount(filteredUnits.length);
}

addStateListener((previousState) => {
  const { program, outline, selection } = state;
  if (!program) return;
  applyFilter();
  const hasUnitChanged = outline !== previousState.outline || selection?.unit_key !== previousState.selection?.unit_key;
  const index = filteredUnits.findIndex((unit) => (selection ? unit.key === selection.unit_key : unit.is_new));
  if (hasUnitChanged && index >= 0) list.revealRow(index);
});
