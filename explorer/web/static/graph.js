// Rendering of a `GraphView`, as a layered graph or as a table of its nodes.

import {
  createButton,
  createDiv,
  createElement,
  createEmptyState,
  createErrorMessage,
  createLink,
  createSpan,
  createSvgElement,
  joinClasses,
  setChildren,
} from "./dom.js";
import { truncateText } from "./format.js";
import { computeLayout, getLabelLines, LINE_HEIGHT_PX } from "./layout.js";
import { addStateListener, revealNode, state } from "./state.js";
import { createTable } from "./table.js";
import { Viewport } from "./viewport.js";

// These memory spaces have the same color in every graph.
const FIXED_COLOR_SPACES = ["DEVICE_DDR", "UB", "L1", "L0A", "L0B", "L0C"];
const SPACE_COLOR_COUNT = 9;
const VALUE_KINDS = ["argument", "result", "tensor", "buffer", "value"];
const EDGE_LEGEND = { control: "decides", memory: "writes", back: "back edge", reference: "refers to" };

// Only the most recently rendered graph tracks the selection.
let highlightSelection = () => {};
addStateListener(() => highlightSelection());

/** Return the message for a graph that is too large. Without `showTable`, it has no button. */
export function renderSizeLimit(size, showTable, hint) {
  return createEmptyState(
    `Too large to draw: ${size}.`,
    hint ?? "",
    showTable && createButton("Show the table", showTable),
  );
}

export function renderNodeTable(nodes) {
  return createTable(["Node", "Line", "About"], nodes, (node) => [
    node.key ? createLink(node.title, () => revealNode(node)) : node.title,
    node.line,
    node.subtitles.join(", "),
  ]);
}

/**
 * Return an element that displays `graph` once its layout has been computed.
 *
 * `options.onExpand(node)` handles a double click and, with `options.showBadges`, a click on a node's count of hidden
 * neighbors. `options.edgeLegend` overrides entries of `EDGE_LEGEND`.
 */
export function renderGraph(graph, options = {}) {
  const element = createElement("div", { class: "graph", "aria-busy": "true" });
  computeLayout(graph)
    .then((layout) => layout && element.isConnected && drawGraph(element, graph, layout, options))
    .catch((error) => setChildren(element, createErrorMessage(error.message)))
    .finally(() => element.removeAttribute("aria-busy"));
  return element;
}

function drawGraph(element, graph, layout, options) {
  const { nodes, edges, groups } = graph;
  const spaces = [...new Set([...FIXED_COLOR_SPACES, ...nodes.map((node) => node.memory_space).filter(Boolean)])];
  const edgeElements = edges.map((edge, index) => drawEdge(edge, layout.edges[index]));
  const nodeElements = nodes.map((node, index) =>
    drawNode(node, layout.nodes[index], getColorClass(node.memory_space, spaces), options),
  );
  const groupOutlines = groups.map((group, index) => drawGroupOutline(group, layout.groups[index]));
  const groupTitles = groups.map((group, index) => drawGroupTitle(group, layout.groups[index]));
  const content = createSvgElement("g", {}, drawArrowhead(), groupOutlines, edgeElements, groupTitles, nodeElements);
  const viewport = new Viewport(content, layout.size);
  setChildren(element, viewport.element, renderLegend(graph, spaces, options.edgeLegend));

  const findSelectedIndex = () =>
    nodes.findIndex(({ key, program_id }) => key && key === state.selection?.key && program_id === state.program?.id);
  const topmostBounds = layout.nodes.reduce((topmost, bounds) => (bounds.y < topmost.y ? bounds : topmost));
  viewport.initializeView(layout.nodes[findSelectedIndex()] ?? topmostBounds);
  nodeElements.forEach((nodeElement, index) => {
    nodeElement.addEventListener("focus", () => {
      if (nodeElement.matches(":focus-visible")) viewport.revealPoint(layout.nodes[index]);
    });
  });
  highlightSelection = () => {
    const selectedIndex = findSelectedIndex();
    const selectedId = nodes[selectedIndex]?.id;
    nodeElements.forEach((nodeElement, index) => nodeElement.classList.toggle("selected", index === selectedIndex));
    edges.forEach(({ source, target }, index) =>
      edgeElements[index].classList.toggle("selected", [source, target].includes(selectedId)),
    );
    if (selectedIndex >= 0 && element.isConnected) viewport.revealPoint(layout.nodes[selectedIndex]);
  };
  highlightSelection();
}

const getColorClass = (space, spaces) => space && `space-${spaces.indexOf(space) % SPACE_COLOR_COUNT}`;

/** Return the legend of the memory spaces and edge kinds that occur in the graph. */
function renderLegend({ nodes, edges }, spaces, edgeLegend) {
  const spaceEntries = spaces
    .filter((space) => nodes.some((node) => node.memory_space === space))
    .map((space) => createSpan(`chip ${getColorClass(space, spaces)}`, truncateText(space, 24)));
  const edgeEntries = Object.entries({ ...EDGE_LEGEND, ...edgeLegend })
    .filter(([kind]) => edges.some((edge) => edge.kind === kind))
    .map(([kind, description]) => {
      const samplePath = createSvgElement("path", { d: "M0 4H20" });
      return createSpan(
        null,
        createSvgElement("svg", { class: `edge ${kind}`, width: 24, height: 8 }, samplePath),
        description,
      );
    });
  return createDiv("legend", spaceEntries, edgeEntries);
}

/** Return the transform to the top left corner of bounds whose `x` and `y` are the center. */
const formatTranslation = ({ x, y, width, height }) => `translate(${x - width / 2} ${y - height / 2})`;

function drawArrowhead() {
  const geometry = { viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 8, markerHeight: 8 };
  return createSvgElement(
    "marker",
    { id: "arrowhead", ...geometry, orient: "auto", markerUnits: "userSpaceOnUse" },
    createSvgElement("path", { d: "M0 .8 8 4 0 7.2z" }),
  );
}

function drawGroupOutline({ kind }, bounds) {
  const { width, height } = bounds;
  return createSvgElement("rect", {
    class: `group ${kind}`,
    transform: formatTranslation(bounds),
    width,
    height,
    rx: 8,
  });
}

function drawGroupTitle({ title, kind }, bounds) {
  const text = truncateText(title, Math.floor(bounds.width / 6));
  return createSvgElement("text", { class: `group ${kind}`, transform: formatTranslation(bounds), x: 8, y: 3 }, text);
}

function drawNode(node, bounds, colorClass, { onExpand, showBadges }) {
  const { width, height } = bounds;
  const tooltip = [node.title, ...node.subtitles, node.memory_space, node.line && `line ${node.line}`];
  const attributes = {
    class: joinClasses("node", node.kind, colorClass),
    transform: formatTranslation(bounds),
    tabindex: 0,
    role: "button",
    onclick: () => revealNode(node),
    ondblclick: () => onExpand?.(node),
    onkeydown: ({ key }) => {
      if (key === "Enter") revealNode(node);
      else if (key === "+") onExpand?.(node);
    },
  };
  return createSvgElement(
    "g",
    attributes,
    createSvgElement("title", {}, tooltip.filter(Boolean).join("\n")),
    createSvgElement("rect", { width, height, rx: VALUE_KINDS.includes(node.kind) ? 12 : 4 }),
    getLabelLines(node).map((text, index) =>
      createSvgElement("text", { x: 10, y: 16 + LINE_HEIGHT_PX * index, class: index ? "subtitle" : "title" }, text),
    ),
    showBadges && node.hidden_neighbor_count > 0 && drawBadge(node, width, onExpand),
  );
}

function drawBadge(node, nodeWidth, onExpand) {
  const count = node.hidden_neighbor_count;
  const handleClick = (event) => {
    event.stopPropagation();
    onExpand(node);
  };
  return createSvgElement(
    "g",
    { class: "badge", transform: `translate(${nodeWidth - 4} 0)`, onclick: handleClick },
    createSvgElement("title", {}, "Show more of its neighbours (+)"),
    createSvgElement("rect", { x: -13, y: -7, width: 26, height: 14, rx: 7 }),
    createSvgElement("text", { y: 3.5 }, count > 99 ? "99+" : `+${count}`),
  );
}

const formatPoint = ({ x, y }) => `${x} ${y}`;
const getMidpoint = (start, end) => ({ x: (start.x + end.x) / 2, y: (start.y + end.y) / 2 });

/** Draw the edge as quadratic curves whose control points are the interior `points`. `x` and `y` position its label. */
function drawEdge({ kind, label }, { points, x, y }) {
  const curves = points.slice(1, -1).map((controlPoint, index) => {
    const endPoint = index === points.length - 3 ? points.at(-1) : getMidpoint(controlPoint, points[index + 2]);
    return `Q${formatPoint(controlPoint)} ${formatPoint(endPoint)}`;
  });
  return createSvgElement(
    "g",
    { class: `edge ${kind}` },
    createSvgElement("path", { d: `M${formatPoint(points[0])}${curves.join("")}`, "marker-end": "url(#arrowhead)" }),
    label && createSvgElement("text", { x, y: y + 4 }, label),
  );
}
