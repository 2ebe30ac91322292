// Rendering of an analysis's `Report`, which explorer/output/report.py defines. It is the same for every analysis.
// Throughout, `followLink(moduleIndex, selector)` handles a click on a link.

import { createDiv, createElement, createLink, createSpan } from "../dom.js";
import { formatValue } from "../format.js";
import { createTable } from "../table.js";

const LINE_REFERENCE = /\bline (\d+)/;
// With wider leading columns, a last column of text would not fit in the panel at its default width.
const MAX_LEADING_CHARACTERS = 50;

export function renderReport({ blocks, diagnostics }, followLink) {
  const linkedModules = blocks.flatMap((block) => block.rows ?? [block]).map(({ link }) => link?.module);
  const modules = new Set([...linkedModules, ...diagnostics.map(({ module }) => module)].filter(Number.isInteger));
  return createDiv(
    "report analysis",
    // Diagnostics come first, because a long table would push an error out of view.
    diagnostics.map((diagnostic) => renderDiagnostic(diagnostic, modules.size > 1, followLink)),
    blocks.map((block) => ("columns" in block ? renderTable(block, followLink) : renderTextLine(block, followLink))),
    !blocks.length && !diagnostics.length && createElement("p", {}, "It finds nothing to judge here."),
  );
}

/** Return `text` as an array of strings and links, with a link into the module for each "line N". */
export function linkLineReferences(text, moduleIndex, followLink) {
  // `split` puts the captured line numbers at the odd indices.
  return text
    .split(LINE_REFERENCE)
    .map((segment, index) =>
      index % 2 ? createLink(`line ${segment}`, () => followLink(moduleIndex, segment)) : segment,
    );
}

function renderDiagnostic({ module, severity, message }, showModule, followLink) {
  return createElement(
    "p",
    { class: "diagnostic" },
    createSpan(`chip ${severity}`, severity),
    " ",
    showModule && `Module ${module}: `,
    linkLineReferences(message, module, followLink),
  );
}

/** A line with a selector ends with a link to it, unless the entire text is that selector. */
function renderTextLine({ text, link, is_heading }, followLink) {
  const trimmedText = text.trimStart();
  if (!trimmedText) return createDiv("separator");
  let content = linkLineReferences(trimmedText, link?.module, followLink);
  if (link?.selector) {
    const openTarget = () => followLink(link.module, link.selector);
    content =
      trimmedText === link.selector
        ? createLink(trimmedText, openTarget)
        : [content, " ", createSpan("selector", createLink(formatSelector(link.selector), openTarget))];
  }
  const element = createElement(is_heading ? "h2" : "p", {}, content);
  element.style.marginLeft = `${text.length - trimmedText.length}ch`;
  return element;
}

/** Return a short label: "line 80" for `80`, "#10030" for `@main:#10030`, and otherwise the selector itself. */
function formatSelector(selector) {
  return /^\d+$/.test(selector) ? `line ${selector}` : selector.replace(/^@.*:(?=#\d+$)/, "");
}

function renderTable({ columns, rows, numeric_columns }, followLink) {
  const isNumeric = columns.map(
    (column, index) =>
      numeric_columns.includes(column) ||
      rows.every(({ cells }) => cells[index] == null || typeof cells[index] === "number"),
  );
  const columnClasses = isNumeric.map((isNumericColumn) => (isNumericColumn ? "numeric" : null));
  const table = createTable(columns, rows, (row) => renderCells(row, isNumeric, followLink), columnClasses);
  const leadingColumns = columns.slice(0, -1);
  if (!isNumeric.at(-1) && measureColumns(leadingColumns, rows) > MAX_LEADING_CHARACTERS) {
    table.classList.add("stacked");
    table.style.setProperty("--leading-columns", leadingColumns.length);
  }
  return table;
}

/** Return the total width of `columns`, a prefix of the table's columns, in characters. */
function measureColumns(columns, rows) {
  const widths = columns.map((column, index) =>
    rows.reduce((width, { cells }) => Math.max(width, formatCell(cells[index]).length), column.length),
  );
  return widths.reduce((total, width) => total + width, 0);
}

const formatCell = (cell) => formatValue(cell ?? "");

/**
 * A row with a selector links its first name: a string in a non-numeric column that has no line reference of its own.
 * Without one, it links its first cell.
 */
function renderCells({ cells, link }, isNumeric, followLink) {
  const isName = (cell, index) =>
    typeof cell === "string" && cell !== "" && !isNumeric[index] && !LINE_REFERENCE.test(cell);
  const linkIndex = Math.max(cells.findIndex(isName), 0);
  return cells.map((cell, index) => {
    const text = formatCell(cell);
    if (link?.selector && index === linkIndex) return createLink(text, () => followLink(link.module, link.selector));
    return linkLineReferences(text, link?.module, followLink);
  });
}
