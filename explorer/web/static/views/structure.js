// The views of the control-flow graph, the call graph and the tile graph.

import { callApi } from "../api.js";
import { createButtonGroup, createElement, createEmptyState, createLink, createNote, createToolbar } from "../dom.js";
import { findUnit, getScope, navigateTo, replaceParams, selectKey, state } from "../state.js";
import { createDisplayToggle, createFlexItem, renderGraphOrTable, updateContent } from "./common.js";

const CALL_GRAPH_EXTENTS = { all: "All functions", selection: "Around the selection" };

const hasBody = (unit) => unit.op_count > 0 && !unit.is_declaration && (unit.is_function || unit.row_count > 1);

/** Return the selection's unit if it has a body, or else the largest function, or else the largest other unit. */
function findCurrentUnit() {
  const units = state.outline.units.filter(hasBody);
  const selectedUnit = findUnit(state.selection?.unit_key);
  if (units.includes(selectedUnit)) return selectedUnit;
  return units.toSorted((left, right) => right.is_function - left.is_function || right.op_count - left.op_count)[0];
}

function renderUnitLink({ key, name, op }) {
  return createLink(createElement("code", {}, name == null ? op : `@${name}`), () => selectKey(key), name);
}

const renderPlaceholder = () => createEmptyState("This module has no function with a body.");

export const cfgView = {
  title: "Control flow",
  supportsProgram: ({ capabilities }) => capabilities.has_cfg,
  render(element) {
    const unit = findCurrentUnit();
    updateContent(element, [getScope(), unit?.key, state.params.as], async () => {
      const graph = unit && (await callApi("cfg", { ...getScope(), unit_key: unit.key }));
      if (!graph?.nodes.length) return renderPlaceholder;
      return () => [
        createToolbar(createFlexItem(renderUnitLink(unit)), createDisplayToggle()),
        renderGraphOrTable(graph, { edgeLegend: { control: "into a region" } }),
      ];
    });
  },
};

export const callGraphView = {
  title: "Calls",
  render(element) {
    const centerKey = (state.params.around && findCurrentUnit()?.key) || null;
    updateContent(element, [getScope(), centerKey, state.params.as], async () => {
      const graph = await callApi("call-graph", { ...getScope(), center_key: centerKey });
      if (!graph.nodes.length) return renderPlaceholder;
      const setExtent = (extent) => navigateTo({ around: extent === "all" ? null : extent });
      return () => [
        createToolbar(
          createButtonGroup(CALL_GRAPH_EXTENTS, centerKey ? "selection" : "all", setExtent),
          createFlexItem(),
          createDisplayToggle(),
        ),
        renderGraphOrTable(graph, { sizeHint: "Those around the selection are fewer." }),
      ];
    });
  },
};

// The unit that the URL parameter `subgraph` refers to.
let tileUnitKey;

const openSubgraph = ({ subgraph_index }) => subgraph_index != null && navigateTo({ subgraph: subgraph_index });
const closeSubgraph = () => navigateTo({ subgraph: null });

export const tileGraphView = {
  title: "Tiles",
  supportsProgram: ({ capabilities }) => capabilities.has_subgraphs,
  render(element) {
    const unit = findCurrentUnit();
    const hasUnitChanged = tileUnitKey && tileUnitKey !== unit?.key;
    tileUnitKey = unit?.key;
    if (hasUnitChanged && state.params.subgraph) return replaceParams({ subgraph: null });
    const subgraphIndex = state.params.subgraph ? Number(state.params.subgraph) : null;
    updateContent(element, [getScope(), unit?.key, subgraphIndex, state.params.as], async () => {
      const graph =
        unit && (await callApi("tile-graph", { ...getScope(), unit_key: unit.key, subgraph_index: subgraphIndex }));
      if (!graph?.nodes.length && !graph?.size_over_limit) return renderPlaceholder;
      const isOverview = graph.nodes[0]?.kind === "subgraph";
      return () => [
        createToolbar(
          createFlexItem(renderUnitLink(unit)),
          subgraphIndex != null && [`subgraph ${subgraphIndex}`, createLink("all subgraphs", closeSubgraph)],
          createDisplayToggle(),
        ),
        isOverview && createNote("There are too many ops to draw at once. Double-click a subgraph to enter it."),
        renderGraphOrTable(graph, {
          onExpand: openSubgraph,
          sizeHint: "Select an op in the source, and use Neighbours or Slice.",
        }),
      ];
    });
  },
};
