// Rendering of a Cypher query's result, as a table, a graph or a plan.

import { createElement, createEmptyState, createLink, createNote, createSpan, createToolbar } from "../dom.js";
import { formatCount, formatNumber, truncateText } from "../format.js";
import { renderGraph, renderSizeLimit } from "../graph.js";
import { navigateTo, revealNode, state } from "../state.js";
import { createTable } from "../table.js";
import { createDisplayToggle, createFlexItem } from "./common.js";

const MAX_LIST_ITEMS = 50;
const MAX_CELL_CHARACTERS = 2000;

function joinItems(items, separator) {
  const displayedItems = items.slice(0, MAX_LIST_ITEMS).map((item, index) => [index > 0 && separator, item]);
  return [displayedItems, items.length > MAX_LIST_ITEMS && ` … ${formatNumber(items.length)} in all`];
}

function renderNodeLink(node) {
  if (!node.place) return node.text;
  if (!node.key) return `${node.place} ${node.text}`;
  const label = node.program_id === state.program.id ? node.place.slice(state.program.name.length + 1) : node.place;
  return createLink(label, () => revealNode(node), node.text);
}

/** A node that is nested in a list or a map is displayed without its text. */
function renderValue(value, isNested = false) {
  if (value == null) return createSpan("muted", "null");
  if (Array.isArray(value))
    return [
      "[",
      joinItems(
        value.map((item) => renderValue(item, true)),
        ", ",
      ),
      "]",
    ];
  switch (value.kind) {
    case "node":
      if (isNested || !value.key) return renderNodeLink(value);
      return createElement("span", { class: "node-value", title: value.text }, renderNodeLink(value), ` ${value.text}`);
    case "path":
      return joinItems(value.nodes.map(renderNodeLink), " – ");
    case "edge":
      return [value.type, Object.entries(value.properties).map(([name, item]) => ` ${name}=${item}`)];
    case "map":
      return [
        "{",
        joinItems(
          value.entries.map(([name, item]) => [name, ": ", renderValue(item, true)]),
          ", ",
        ),
        "}",
      ];
    default:
      return truncateText(String(value), MAX_CELL_CHARACTERS);
  }
}

function renderRows({ columns, rows, row_count, graph }) {
  if (!row_count) return createEmptyState("No rows.");
  const isTruncated = row_count > rows.length;
  if (state.params.as !== "graph") {
    return [
      createTable(columns, rows, (row) => row.map((value) => renderValue(value))),
      isTruncated &&
        createNote(`These are the first ${formatNumber(rows.length)}. \`explorer query\` prints them all.`),
    ];
  }
  const sizeOverLimit = isTruncated ? formatCount(row_count, "row") : graph?.size_over_limit;
  if (sizeOverLimit)
    return renderSizeLimit(sizeOverLimit, () => navigateTo({ as: "table" }), "A LIMIT would make it smaller.");
  return graph ? renderGraph(graph) : createEmptyState("Nothing to draw.", "Return nodes, edges or paths.");
}

/** Copy each node's module range, which `revealNode` needs, from the rows to the graph. */
function copyModuleRanges({ rows, graph }) {
  const valuesByKey = new Map(
    rows
      .flat(3)
      .flatMap((value) => value?.nodes ?? [value])
      .map((value) => [value?.key, value]),
  );
  for (const node of graph?.nodes ?? []) {
    const { first_module, last_module } = valuesByKey.get(node.key) ?? {};
    Object.assign(node, { first_module, last_module });
  }
}

export function renderQueryResult(result, seconds) {
  copyModuleRanges(result);
  const summary = `${formatCount(result.row_count, "row")} in ${seconds.toFixed(2)} s`;
  return [
    createToolbar(createFlexItem(summary), createDisplayToggle(state.params.as ?? "table")),
    result.warnings.map((warning) => createElement("p", { class: "note warning" }, warning)),
    result.plan ? createElement("pre", { class: "plan" }, result.plan) : renderRows(result),
  ];
}
