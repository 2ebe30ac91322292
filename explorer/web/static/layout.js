// Graph layout: measures the nodes and edges, and runs the layout worker.

import { truncateText } from "./format.js";

const NODE_CHARACTER_WIDTH_PX = 7.25;
const EDGE_CHARACTER_WIDTH_PX = 6.5;
const MAX_LABEL_CHARACTERS = 34;
export const LINE_HEIGHT_PX = 15;

let worker = null;
let resolvePendingLayout = null;

function truncateMiddle(text) {
  const halfLength = MAX_LABEL_CHARACTERS / 2;
  return text.length > MAX_LABEL_CHARACTERS ? truncateText(text, halfLength) + text.slice(-halfLength) : text;
}

export function getLabelLines({ title, subtitles }) {
  return [truncateMiddle(title), ...subtitles.map((text) => truncateText(text, MAX_LABEL_CHARACTERS))];
}

function measureNode(node) {
  const lines = getLabelLines(node);
  const width = 20 + NODE_CHARACTER_WIDTH_PX * Math.max(...lines.map(({ length }) => length));
  return { width, height: 10 + LINE_HEIGHT_PX * lines.length };
}

/**
 * Resolve to the total `size`, and the geometry of the `nodes`, `edges` and `groups` in their input order.
 * A later call cancels this one, which then resolves to null.
 */
export function computeLayout({ nodes, edges, groups }) {
  if (resolvePendingLayout) {
    worker.terminate();
    worker = null;
    resolvePendingLayout(null);
  }
  worker ??= new Worker(new URL("layout-worker.js", import.meta.url));
  const indicesById = new Map(nodes.map(({ id }, index) => [id, index]));
  const isLoopCarried = ({ kind, source, target }) =>
    kind === "value" &&
    nodes[indicesById.get(target)].kind === "argument" &&
    indicesById.get(source) > indicesById.get(target);
  worker.postMessage({
    groups,
    nodes: nodes.map((node) => ({ ...node, ...measureNode(node) })),
    edges: edges.map((edge) => ({
      ...edge,
      labelWidth: EDGE_CHARACTER_WIDTH_PX * (edge.label?.length ?? 0),
      isBackEdge: edge.kind === "back" || isLoopCarried(edge),
    })),
  });
  return new Promise((resolve, reject) => {
    resolvePendingLayout = resolve;
    worker.onmessage = ({ data }) => {
      resolvePendingLayout = null;
      resolve(data);
    };
    worker.onerror = (event) => {
      event.preventDefault();
      resolvePendingLayout = null;
      reject(new Error("The graph layout failed. Select Table to list the nodes."));
    };
  });
}
