// The details pane, which describes the selected node.

import {
  createButton,
  createElement,
  createLink,
  createSpan,
  createToolbar,
  getElement,
  setChildren,
  showToast,
} from "./dom.js";
import { formatCount, formatNumber, formatValue, truncateText } from "./format.js";
import { getKeyLine } from "./keys.js";
import { revealRow } from "./source.js";
import { addStateListener, findUnit, navigateTo, selectKey, selectMatches, state } from "./state.js";

const MAX_LINKS = 30;
const ATTRIBUTE_PREFIX = "attr_";
// The "Properties" field omits what is displayed elsewhere, and the loader's bookkeeping.
const OMITTED_PROPERTIES = new Set([
  ...["name", "results", "text", "type", "types", "loc", "loc_stack", "line", "end_line", "dialect"],
  ...["owner", "order", "id", "load", "digest", "parts", "op_names", "op_counts", "backward", "group", "form"],
]);

/** Open the slice of the selection, if there is one. `direction` is "forward", or null for backward. */
export function openSlice(direction) {
  if (state.selection) navigateTo({ view: "slice", from: state.selection.key, direction });
}

const renderField = (name, ...content) => [createElement("dt", {}, name), createElement("dd", {}, content)];
const renderProperty = ([name, value]) =>
  createSpan("property", createElement("i", {}, name), " ", truncateText(formatValue(value), 600));

function renderNodeLinks(nodes, totalCount) {
  const links = nodes.slice(0, MAX_LINKS).map(({ key, name }) => {
    const line = getKeyLine(key);
    return createLink([name ?? "?", line && createElement("small", {}, `:${line}`)], () => selectKey(key));
  });
  return [links, totalCount > links.length && `and ${formatNumber(totalCount - links.length)} more`];
}

function renderLocationLink(location) {
  const fileAndLine = location.replace(/(:\d+):\d+$/, "$1");
  return createLink(location, () => selectMatches(fileAndLine), "Mark every op that comes from this line");
}

function renderToolbar({ labels, properties, names, place, row }) {
  const kind = labels.includes("Op")
    ? properties.name
    : (properties.op ?? labels.findLast((label) => label !== "Value").toLowerCase());
  const copyPlace = () => navigator.clipboard.writeText(place).then(() => showToast(`Copied ${place}`));
  return createToolbar(
    createElement("h2", {}, createSpan("t-value", truncateText(names.join(", "), 40)), " ", createSpan("t-op", kind)),
    createLink(properties.line ? `line ${properties.line}` : "show", () => revealRow(row), "Go to the definition (d)"),
    createSpan(
      "actions",
      createButton("What feeds it", () => openSlice(null), { title: "Backward slice (s)" }),
      createButton("What it feeds", () => openSlice("forward"), { title: "Forward slice (f)" }),
      createButton("Copy place", copyPlace, { title: place }),
    ),
  );
}

function renderFields({ labels, properties, names, unit_key, sources, users, use_count }) {
  const type = properties.type ?? properties.types?.join(", ");
  const entries = Object.entries(properties).sort(([left], [right]) => left.localeCompare(right));
  const attributes = entries
    .filter(([name]) => name.startsWith(ATTRIBUTE_PREFIX))
    .map(([name, value]) => [name.slice(ATTRIBUTE_PREFIX.length), value]);
  const otherProperties = entries.filter(
    ([name]) => !name.startsWith(ATTRIBUTE_PREFIX) && !OMITTED_PROPERTIES.has(name),
  );
  const locations = properties.loc_stack ?? (properties.loc ? [properties.loc] : []);
  const unitName = !labels.includes("Unit") && findUnit(unit_key).name;
  return createElement(
    "dl",
    {},
    type && renderField("Type", createSpan("t-type", truncateText(type, 1000))),
    locations.length > 0 && renderField("Source", locations.map(renderLocationLink)),
    attributes.length > 0 && renderField("Attributes", attributes.map(renderProperty)),
    sources.length > 0 && renderField("From", renderNodeLinks(sources, sources.length)),
    (use_count > 0 || names.length > 0) &&
      renderField(formatCount(use_count, "use"), renderNodeLinks(users, use_count)),
    unitName &&
      renderField(
        "In",
        createLink(`@${unitName}`, () => selectKey(unit_key)),
      ),
    otherProperties.length > 0 && renderField("Properties", otherProperties.map(renderProperty)),
  );
}

function renderPlaceholder() {
  return createElement(
    "p",
    { class: "muted" },
    "Click a value to mark its definition and uses. Then ",
    createElement("kbd", {}, "s"),
    " shows what feeds it, and ",
    createElement("kbd", {}, "f"),
    " what it feeds.",
  );
}

addStateListener((previousState) => {
  const { selection } = state;
  if (selection && selection === previousState.selection) return;
  setChildren(
    getElement("details"),
    selection ? [renderToolbar(selection), renderFields(selection)] : renderPlaceholder(),
  );
});
