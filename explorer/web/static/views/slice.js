// The Slice view, which marks a slice in the source and draws it. The URL parameter `from` is the key of its seed.

import { memoizeEndpoint } from "../api.js";
import {
  createButtonGroup,
  createElement,
  createEmptyState,
  createLink,
  createNote,
  createSelect,
  createToolbar,
} from "../dom.js";
import { formatCount, formatNumber } from "../format.js";
import { highlightLine } from "../highlight.js";
import { getKeyLine } from "../keys.js";
import { markRows } from "../source.js";
import { getScope, navigateTo, replaceParams, selectKey, state } from "../state.js";
import { createTable } from "../table.js";
import { createDisplayToggle, createFlexItem, renderGraphOrTable, updateContent } from "./common.js";

const MAX_STEP_CHARACTERS = 400;
const DIRECTION_LABELS = { backward: "What feeds it", forward: "What it feeds" };
const DEPTH_OPTIONS = [
  ["", "Any distance"],
  ...[1, 2, 3, 5, 8, 13].map((depth) => [String(depth), formatCount(depth, "step")]),
];
const ALIAS_OPTIONS = [
  ["", "Arguments may alias"],
  ["1", "Assume noalias"],
];
const SIZE_HINT = "The source marks all of it. A shorter distance draws the nearest part.";

const fetchSlice = memoizeEndpoint("slice");

const renderStepCells = ({ key, name }) => [
  createLink(getKeyLine(key) ?? "show", () => selectKey(key)),
  createElement("code", {}, highlightLine(name.slice(0, MAX_STEP_CHARACTERS), state.program.ir)),
];

const renderStepTable = ({ steps, node_count }) => [
  createTable(["Line", "Text"], steps, renderStepCells),
  node_count > steps.length &&
    createNote(`These are the first ${formatNumber(steps.length)}. The source marks them all.`),
];

function formatSeed(seedKey, graph) {
  const line = getKeyLine(seedKey);
  return graph.nodes.find(({ key }) => key === seedKey)?.title ?? (line ? `line ${line}` : "its start");
}

function renderSlice(slice, seedKey, direction, depth, noalias) {
  markRows("slice", slice.node_count ? slice.rows : null);
  if (!slice.node_count) return createEmptyState("This has no slice.", "Select a value or an op, and press s or f.");
  return [
    createToolbar(
      createButtonGroup(DIRECTION_LABELS, direction, (value) => navigateTo({ direction: value })),
      createSelect("Distance", DEPTH_OPTIONS, depth, (value) => navigateTo({ depth: value })),
      state.program.capabilities.has_open_op_set &&
        createSelect("Aliasing", ALIAS_OPTIONS, noalias, (value) => navigateTo({ noalias: value })),
      createFlexItem(),
      createDisplayToggle(),
    ),
    createNote(
      `${formatCount(slice.node_count, "node")}, from `,
      createLink(formatSeed(seedKey, slice.graph), () => selectKey(seedKey)),
    ),
    renderGraphOrTable(slice.graph, { renderTable: () => renderStepTable(slice), sizeHint: SIZE_HINT }),
    slice.notes.map((text) => createNote(text)),
  ];
}

function renderPlaceholder() {
  return createEmptyState(
    "Select a value in the source.",
    "Everything that feeds it, or that it feeds, is marked there and drawn here.",
  );
}

export const sliceView = {
  title: "Slice",
  render(element) {
    const { from: seedKey, direction = "backward", depth = "", noalias = "" } = state.params;
    if (!seedKey && state.selection) return replaceParams({ from: state.selection.key });
    if (!seedKey) markRows("slice", null);
    updateContent(element, [getScope(), seedKey, direction, depth, noalias, state.params.as], async () => {
      if (!seedKey) return renderPlaceholder;
      const slice = await fetchSlice({
        ...getScope(),
        key: seedKey,
        forward: direction === "forward",
        depth: Number(depth) || null,
        assume_noalias: Boolean(noalias),
      });
      return () => renderSlice(slice, seedKey, direction, depth, noalias);
    });
  },
};
