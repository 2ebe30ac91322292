// Helpers that several views share.

import { createButtonGroup, createEmptyState, createErrorMessage, createSpan, setChildren } from "../dom.js";
import { renderGraph, renderNodeTable, renderSizeLimit } from "../graph.js";
import { navigateTo, state } from "../state.js";

/** Return a toolbar item that takes the remaining width. */
export const createFlexItem = (...children) => createSpan("grow", children);

/**
 * Update the children of `element`, unless it already displays the content for equal `inputs`.
 *
 * `loadRenderer` does the asynchronous work, and resolves to a function that returns the children. That function is
 * not called if `element` was detached or received other inputs meanwhile, so it may have side effects.
 */
export async function updateContent(element, inputs, loadRenderer) {
  const contentKey = JSON.stringify(inputs);
  if (element.dataset.contentKey === contentKey) return;
  element.dataset.contentKey = contentKey;
  element.ariaBusy = "true";
  let renderChildren;
  try {
    renderChildren = await loadRenderer();
  } catch (error) {
    renderChildren = () => createErrorMessage(error.message);
  }
  if (element.dataset.contentKey !== contentKey || !element.isConnected) return;
  element.ariaBusy = null;
  setChildren(element, renderChildren());
}

/** Make the next `updateContent` of `element` render, even if its inputs are unchanged. */
export function invalidateContent(element) {
  delete element.dataset.contentKey;
}

/** Return the buttons that set the URL parameter `as`. */
export function createDisplayToggle(displayMode = state.params.as ?? "graph") {
  return createButtonGroup({ graph: "Graph", table: "Table" }, displayMode, (mode) => navigateTo({ as: mode }));
}

/**
 * Render `graph` as a graph or a table, according to the URL parameter `as`.
 *
 * `options.renderTable` replaces the table of nodes, and `options.sizeHint` tells the user how to get a smaller graph.
 * The other options are those of `renderGraph`.
 */
export function renderGraphOrTable(graph, options = {}) {
  const renderTable = options.renderTable ?? (graph.nodes.length > 0 && (() => renderNodeTable(graph.nodes)));
  if (state.params.as === "table" && renderTable) return renderTable();
  if (graph.size_over_limit) {
    return renderSizeLimit(graph.size_over_limit, renderTable && (() => navigateTo({ as: "table" })), options.sizeHint);
  }
  return graph.nodes.length ? renderGraph(graph, options) : createEmptyState("Nothing to draw.");
}
