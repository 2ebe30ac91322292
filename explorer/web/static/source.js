// The source pane: the module's text, with marks for the selection, its uses, a slice and a pass's changes.

import { callApi } from "./api.js";
import { createDiv, createElement, createSpan, getElement, joinClasses, setChildren, showToast } from "./dom.js";
import { formatNumber } from "./format.js";
import { highlightLine } from "./highlight.js";
import { RowCache } from "./row-cache.js";
import { addStateListener, getScope, selectKey, state } from "./state.js";
import { VirtualList } from "./virtual-list.js";

const ROW_HEIGHT_PX = 19;
const MAX_COLLAPSED_CHARACTERS = 1500;
const SELECTION_DEBOUNCE_MS = 60;

const markedRows = { slice: null, selector: null, changed: null };
const expandedRows = new Set();
let rowCache, useRows;
let cursorRow = null;
let clickedRow = null;
let searchMatchRow = null;
let latestLookupId = 0;

const list = new VirtualList(
  {
    tabindex: 0,
    "aria-label": "Source",
    onmousedown: handleMouseDown,
    onclick: handleClick,
    ondblclick: revealDefinition,
  },
  ROW_HEIGHT_PX,
  renderRow,
  (start, stop) => rowCache?.requestRows(start, stop),
);
const overviewRuler = createElement("canvas", { class: "overview-ruler", width: 1, height: 400 });
setChildren(getElement("source"), list.element, overviewRuler);

function renderRow(index) {
  const row = rowCache?.getRow(index);
  if (!row) return createDiv("row");
  const [line, text, fullLength] = row;
  const visibleText = expandedRows.has(index) ? text : text.slice(0, MAX_COLLAPSED_CHARACTERS);
  const isDefinition = index === state.selection?.row;
  const isUse = useRows.has(index) || (index === clickedRow && state.selection);
  const identifierClass = isDefinition ? "definition" : isUse ? "use" : null;
  const getExtraClass = (identifier) => identifierClass && isSelectedIdentifier(identifier) && identifierClass;
  const className = joinClasses(
    "row",
    isDefinition && "selected",
    index === cursorRow && "cursor",
    index === searchMatchRow && "search-match",
    markedRows.changed?.has(index) && "changed",
    markedRows.selector?.has(index) && "marked",
    markedRows.slice && (markedRows.slice.has(index) ? "marked" : "dimmed"),
  );
  const omittedCount = fullLength - visibleText.length;
  return createElement(
    "div",
    { class: className, "data-row": index },
    createSpan("line", line ?? ""),
    createElement("code", {}, highlightLine(visibleText, state.program.ir, getExtraClass)),
    omittedCount > 0 && createSpan("truncation", `… ${formatNumber(omittedCount)} more characters`),
  );
}

const listSpellings = (name) => [name, name.replace(/#\d+$/, ""), name.replace(/^@/, ""), `@"${name.slice(1)}"`];

function isSelectedIdentifier(identifier) {
  const withoutResultCount = identifier.replace(/:\d+$/, "");
  return state.selection.names.some((name) => listSpellings(name).includes(withoutResultCount));
}

// The first click re-renders the rows, so `dblclick` may target a detached element. Detect the second press instead.
function handleMouseDown(event) {
  if (event.detail !== 2 || !event.target.dataset.identifier) return;
  event.preventDefault();
  revealDefinition(event);
}

function handleClick({ target, detail: clickCount }) {
  const rowElement = target.closest("[data-row]");
  if (!rowElement || clickCount > 1 || !getSelection().isCollapsed) return;
  const row = Number(rowElement.dataset.row);
  if (target.matches(".truncation")) {
    expandedRows.add(row);
    list.renderRows();
  } else {
    selectNode(row, target.dataset.identifier);
  }
}

async function revealDefinition({ target }) {
  if (!target.dataset.identifier) return;
  await selectNode(Number(target.closest("[data-row]").dataset.row), target.dataset.identifier);
  revealRow(state.selection?.row);
}

/** Select the definition of `identifier` on `row`, or else the row's op. `replace` adds no history entry. */
async function selectNode(row, identifier, replace = false) {
  const lookupId = ++latestLookupId;
  cursorRow = row;
  const node = await callApi("node-lookup", { ...getScope(), row, identifier });
  if (lookupId !== latestLookupId) return;
  // The clicked identifier is marked even if it is not a use, as in TIR's `T.reads`.
  clickedRow = identifier ? row : null;
  await selectKey(node?.key, { preserveScroll: true, replace });
}

/** Move the cursor to `row` and scroll it into view. Does nothing if `row` is null or undefined. */
export function revealRow(row) {
  if (row == null) return;
  cursorRow = row;
  list.revealRow(row);
  list.renderRows();
}

/** Move the cursor by `direction`, which is 1 or -1, and select the op on the row where it stops. */
export function stepRow(direction) {
  const row = cursorRow == null ? Math.ceil(list.topRow) : cursorRow + direction;
  revealRow(Math.max(0, Math.min(row, list.rowCount - 1)));
  const lookupId = ++latestLookupId;
  setTimeout(() => lookupId === latestLookupId && selectNode(cursorRow, null, true), SELECTION_DEBOUNCE_MS);
}

/** Select the next or previous identifier on the cursor's row, wrapping around. */
export function stepIdentifier(direction) {
  const spans = [...list.rowContainer.querySelectorAll(".cursor [data-identifier]")];
  const identifiers = [...new Set(spans.map((span) => span.dataset.identifier))];
  if (!identifiers.length) return;
  const selectedIndex = identifiers.indexOf(
    spans.find((span) => span.matches(".use, .definition"))?.dataset.identifier,
  );
  const startIndex = Math.max(selectedIndex, direction < 0 ? 0 : -1);
  selectNode(cursorRow, identifiers.at((startIndex + direction) % identifiers.length), true);
}

/** Move the cursor to the next or previous use of the selection, wrapping around. */
export function stepUse(direction) {
  const rows = [...useRows].sort((left, right) => direction * (left - right));
  revealRow(rows.find((row) => direction * (row - cursorRow) > 0) ?? rows[0]);
}

export async function searchText(text, backward) {
  const currentRow = cursorRow ?? Math.floor(list.topRow);
  searchMatchRow = await callApi("text-search", { ...getScope(), text, current_row: currentRow, backward });
  if (searchMatchRow == null) showToast(`This module's text has no “${text}”.`);
  revealRow(searchMatchRow);
}

/** Set the rows of `kind`, a key of `markedRows`, or clear them with null. A slice also dims all other rows. */
export function markRows(kind, rows) {
  if (!rows && !markedRows[kind]) return;
  markedRows[kind] = rows && new Set(rows);
  renderSource();
}

/** Resolve after the module's first rows have loaded. Slow requests await this, so that they do not delay the text. */
export const waitForFirstRows = () => rowCache.firstResponse;

export const focusSource = () => list.element.focus();

function renderSource() {
  list.renderRows();
  const context = overviewRuler.getContext("2d");
  context.clearRect(0, 0, 1, overviewRuler.height);
  const layers = [
    ["#37a65c", markedRows.changed],
    ["#4c8dff", markedRows.slice],
    ["#4c8dff", markedRows.selector],
    ["#e0a100", useRows],
    ["#e8590c", [state.selection?.row]],
  ];
  const rulerRowCount = Math.max(list.rowCount, list.visibleRowCount);
  for (const [color, rows] of layers) {
    context.fillStyle = color;
    const offsets = Array.from(rows ?? [], (row) => Math.floor((row / rulerRowCount) * overviewRuler.height));
    for (const offset of new Set(offsets)) context.fillRect(0, offset, 1, 2);
  }
}

/** Return the rows that mention the selection. For a tensor, they include the rows of all its producers. */
function collectUseRows(selection) {
  const nodes = selection
    ? [...selection.users, ...(selection.labels.includes("Tensor") ? selection.sources : [])]
    : [];
  return new Set(nodes.flatMap(({ row, row_count }) => Array.from({ length: row_count }, (_, offset) => row + offset)));
}

/** Return the top row for a new module: that of the function in view, unless the pass changed only others. */
function computeInitialRow(previousState) {
  const isSameProgram = previousState.program?.label === state.program.label;
  if (isSameProgram && previousState.moduleIndex === state.moduleIndex) return list.topRow;
  const previousRow = cursorRow ?? list.topRow + 2;
  const previousUnit =
    isSameProgram && previousState.outline.units.findLast(({ row, name }) => name && row <= previousRow);
  const { units } = state.outline;
  const matchingUnit = units.find(({ name, op }) => name === previousUnit?.name && op === previousUnit.op);
  const targetUnit = matchingUnit?.is_new
    ? matchingUnit
    : (units.find(({ is_new }) => is_new) ?? matchingUnit ?? units[0]);
  const row = targetUnit?.row ?? 0;
  // Skip the alias definitions before the unit if there are enough to fill much of the viewport.
  return row > 8 ? row - 2 : 0;
}

function resetSource(topRow) {
  const { row_count, has_lines, module } = state.outline;
  rowCache = new RowCache(getScope(), () => list.renderRows());
  cursorRow = searchMatchRow = markedRows.slice = markedRows.changed = null;
  expandedRows.clear();
  list.setRowCount(row_count);
  const digitCount = has_lines ? String(module.end_line ?? module.line ?? row_count).length : 0;
  document.body.style.setProperty("--line-number-digits", digitCount);
  list.topRow = topRow;
}

addStateListener(async (previousState, preserveScroll) => {
  if (!state.program) return;
  const hasOutlineChanged = state.outline !== previousState.outline;
  const hasSelectionChanged = state.selection !== previousState.selection;
  useRows = collectUseRows(state.selection);
  if (!preserveScroll) clickedRow = null;
  if (hasSelectionChanged) searchMatchRow = null;
  if (hasOutlineChanged) resetSource(computeInitialRow(previousState));
  if (!preserveScroll && (hasOutlineChanged || hasSelectionChanged)) revealRow(state.selection?.row);
  // A later listener expands the details pane, which may then cover the cursor's row.
  if (state.selection && !previousState.selection) queueMicrotask(() => revealRow(cursorRow));
  renderSource();
  const selector = state.params.place;
  const matches = selector && (await callApi("selector-matches", { ...getScope(), selector }));
  if (selector === state.params.place) markRows("selector", matches ? matches.map(({ row }) => row) : null);
});
