// The view of the selection's neighborhood. The URL parameter `from` lists the keys of the expanded nodes.

import { callApi } from "../api.js";
import { createButton, createEmptyState, createToolbar } from "../dom.js";
import { getScope, navigateTo, replaceParams, state } from "../state.js";
import { createDisplayToggle, createFlexItem, renderGraphOrTable, updateContent } from "./common.js";

let displayedKeys = new Set();
let rootKey;

/** Return the URL's expanded nodes, or only the selection if that has moved outside the displayed graph. */
function getExpandedKeys() {
  const urlKeys = state.params.from?.split(",") ?? [];
  const selectedKey = state.selection?.key;
  if (urlKeys.length && (urlKeys[0] !== rootKey || displayedKeys.has(selectedKey))) return urlKeys;
  return selectedKey ? [selectedKey] : [];
}

function renderPlaceholder() {
  return createEmptyState(
    "Select something in the source.",
    "Its operands and users are drawn here, and a click on a badge brings more.",
  );
}

export const neighborsView = {
  title: "Neighbours",
  render(element) {
    const expandedKeys = getExpandedKeys();
    if (expandedKeys[0] !== rootKey) {
      rootKey = expandedKeys[0];
      displayedKeys = new Set([...expandedKeys, state.selection?.key]);
    }
    if (String(expandedKeys) !== (state.params.from ?? "")) return replaceParams({ from: String(expandedKeys) });
    updateContent(element, [getScope(), expandedKeys, state.params.as], async () => {
      if (!expandedKeys.length) return renderPlaceholder;
      const graph = await callApi("neighborhood", { ...getScope(), expanded_keys: expandedKeys });
      const expandNode = ({ key }) => navigateTo({ from: String([...expandedKeys, key]), sel: key });
      return () => {
        displayedKeys = new Set(graph.nodes.map(({ key }) => key));
        return [
          createToolbar(
            createButton("Centre on the selection", () => navigateTo({ from: null })),
            createFlexItem(),
            createDisplayToggle(),
          ),
          renderGraphOrTable(graph, {
            onExpand: expandNode,
            showBadges: true,
            sizeHint: "Go back, or centre on the selection.",
          }),
        ];
      };
    });
  },
};
