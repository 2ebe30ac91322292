// Rendering of the diff of one pass.

import { createDiv, createElement, createEmptyState, createLink, createNote, createSpan } from "../dom.js";
import { formatCount, formatDelta, formatNumber } from "../format.js";
import { highlightLine } from "../highlight.js";
import { openModule, selectMatches, state } from "../state.js";

const MAX_COUNT_CHIPS = 24;
const MAX_UNITS = 300;
const MAX_ROW_CHARACTERS = 1000;
const SIGNS = { added: "+", removed: "−", moved: "↕" };

/** `openSelector(selector)` handles a click on the row's line number. */
function renderRow(change, functionName, line, text, openSelector) {
  // A tile op has no line, but its text begins with its magic.
  const magic = text.match(/^#\d+/)?.[0];
  const selector = line ? String(line) : magic && `@${functionName}:${magic}`;
  return createDiv(
    `row ${change}`,
    createSpan("line", selector && createLink(line ?? "show", () => openSelector(selector))),
    createSpan("sign", SIGNS[change]),
    createElement("code", {}, highlightLine(text.slice(0, MAX_ROW_CHARACTERS), state.program.ir)),
  );
}

function renderOpChange(op, oldModuleIndex) {
  const openInOldModule = (selector) => openModule(oldModuleIndex, { sel: null }).then(() => selectMatches(selector));
  const renderOldRow = (line) => renderRow("removed", op.function, line, op.before, openInOldModule);
  const renderNewRow = (change) => renderRow(change, op.function, op.line, op.after ?? op.before, selectMatches);
  if (op.change === "removed") return renderOldRow(op.line);
  if (op.change === "moved") return renderNewRow("moved");
  return [op.change === "changed" && renderOldRow(op.before_line), renderNewRow("added")];
}

function renderUnitChange({ change, name, op, line, ops, op_count }, oldModuleIndex) {
  const title = name.startsWith("(") ? op : `${op} @${name}`;
  const selector = line ? String(line) : `@${name}`;
  return createElement(
    "details",
    { open: true },
    createElement(
      "summary",
      {},
      createSpan(`chip ${change}`, change),
      " ",
      change === "removed" ? createElement("code", {}, title) : createLink(title, () => selectMatches(selector)),
      op_count > 0 && createSpan("muted", `, ${formatCount(op_count, "op")}`),
    ),
    createDiv(
      "lines",
      ops.map((opChange) => renderOpChange(opChange, oldModuleIndex)),
    ),
    op_count > ops.length &&
      createNote(`${formatNumber(op_count - ops.length)} more. \`explorer diff\` lists them all.`),
  );
}

/** Return a chip for each of the op names whose count changed most. */
function renderCountChanges(counts) {
  const getMagnitude = ({ before, after }) => Math.abs(after - before);
  const chips = counts
    .toSorted((left, right) => getMagnitude(right) - getMagnitude(left))
    .slice(0, MAX_COUNT_CHIPS)
    .map(({ name, before, after }) => {
      const attributes = { class: `chip ${after > before ? "added" : "removed"}`, title: `${before} → ${after}` };
      return createElement("span", attributes, `${name} ${formatDelta(after - before)}`);
    });
  return createDiv(
    "counts",
    chips,
    counts.length > chips.length && createSpan("muted", `and ${counts.length - chips.length} more`),
  );
}

/** Return the rows of the current module that the pass added, changed or moved. */
export function listChangedRows({ units }) {
  return units.flatMap(({ line, ops }) => {
    const outlineUnit = line && state.outline.units.find((unit) => unit.line === line);
    return outlineUnit ? ops.filter((op) => op.change !== "removed").map((op) => outlineUnit.row + op.line - line) : [];
  });
}

export function renderDiff({ units, counts, attributes, before: oldModuleIndex }) {
  if (!units.length && !counts.length && !attributes.length) {
    return createEmptyState("No differences.", "Names, locations and the order of constants don't count.");
  }
  return [
    renderCountChanges(counts),
    attributes.map(({ name, before, after }) =>
      createNote(`Module attribute ${name}: ${before ?? "(none)"} → ${after ?? "(none)"}`),
    ),
    units.slice(0, MAX_UNITS).map((unit) => renderUnitChange(unit, oldModuleIndex)),
    units.length > MAX_UNITS &&
      createNote(
        `${formatNumber(units.length - MAX_UNITS)} more functions and symbols. \`explorer diff\` lists them all.`,
      ),
  ];
}
