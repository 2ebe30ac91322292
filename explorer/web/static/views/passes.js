// The Passes view: a plot of a count across the pipeline, the list of dumps, and the current dump's diff.
// The URL parameters `count` and `what` are the subject and the pattern of the count, and `dumps` filters the list.

import { callApi, memoizeEndpoint } from "../api.js";
import {
  createButtonGroup,
  createDiv,
  createElement,
  createEmptyState,
  createLink,
  createNote,
  createSelect,
  createSpan,
  createToolbar,
  joinClasses,
  setChildren,
} from "../dom.js";
import { formatDelta, formatNumber } from "../format.js";
import { markRows, waitForFirstRows } from "../source.js";
import { fetchModules, getScope, navigateTo, openModule, state } from "../state.js";
import { VirtualList } from "../virtual-list.js";
import { updateContent } from "./common.js";
import { listChangedRows, renderDiff } from "./diff.js";
import { createPlot } from "./plot.js";

const ROW_HEIGHT_PX = 22;
const SUBJECT_OPTIONS = [
  ["op", "Ops named"],
  ["type", "Values of type"],
  ["query", "Matches of"],
];
const PATTERN_PLACEHOLDERS = {
  op: "* (all), or memref.alloc, linalg.*",
  type: "f64, or memref<*>",
  query: "MATCH (o:Op) WHERE o.bytes > 1024 RETURN o",
};

let modules = [];
let filteredIndices = [];
let deltasByModule = new Map();
let plot;

// The keys are the values of the URL parameter `dumps`.
const DUMP_FILTERS = {
  changed: (index) => modules[index].changed !== false,
  counted: (index) => deltasByModule.has(index),
  all: () => true,
};

const fetchHistory = memoizeEndpoint("history");
const controlsElement = createDiv("controls");
const chartElement = createDiv("chart");
const diffElement = createDiv("diff");
const filterButtons = createSpan(null);
const filterInput = createElement("input", {
  type: "search",
  class: "grow",
  placeholder: "Filter passes",
  "aria-label": "Filter passes",
  oninput: updateDumpList,
});
const dumpList = new VirtualList({ class: "dumps", "aria-label": "Passes" }, ROW_HEIGHT_PX, (row) =>
  renderDump(filteredIndices[row]),
);

const getCurrentIndex = () => state.outline.module.index;

function renderDump(index) {
  const { pass, when, target, changed, side } = modules[index];
  const delta = deltasByModule.get(index);
  const className = joinClasses("item", index === getCurrentIndex() && "current", changed === false && "secondary");
  return createElement(
    "button",
    { class: className, onclick: () => openModule(index) },
    createElement("small", { class: "index" }, index),
    createSpan(null, when === "before" && "before ", pass ?? "(no pass)"),
    createSpan("grow muted", [side ? "side compilation" : null, target].filter(Boolean).join(", ")),
    delta ? createElement("small", { class: delta > 0 ? "increase" : "decrease" }, formatDelta(delta)) : null,
  );
}

function updateDumpList() {
  const filterName = Object.hasOwn(DUMP_FILTERS, state.params.dumps) ? state.params.dumps : "changed";
  const filterText = filterInput.value.toLowerCase();
  const matchesText = ({ pass, target }) => `${pass} ${target ?? ""}`.toLowerCase().includes(filterText);
  const allIndices = [...modules.keys()];
  filteredIndices = allIndices.filter((index) => DUMP_FILTERS[filterName](index) && matchesText(modules[index]));
  dumpList.setRowCount(filteredIndices.length);
  dumpList.revealRow(
    Math.max(
      filteredIndices.findLastIndex((index) => index <= getCurrentIndex()),
      0,
    ),
  );
  const labels = {
    counted: `${formatNumber(deltasByModule.size)} in the plot`,
    changed: `${formatNumber(allIndices.filter(DUMP_FILTERS.changed).length)} with changes`,
    all: `All ${formatNumber(allIndices.length)}`,
  };
  setChildren(
    filterButtons,
    createButtonGroup(labels, filterName, (name) => navigateTo({ dumps: name })),
  );
}

function renderControls(subject, pattern) {
  const patternInput = createElement("input", {
    class: "grow",
    value: pattern,
    placeholder: PATTERN_PLACEHOLDERS[subject],
    spellcheck: "false",
    list: "op-names",
    "aria-label": "What to count",
    onchange: ({ target }) => navigateTo({ what: target.value }),
  });
  const opNameList = createElement("datalist", { id: "op-names" });
  const loadOpNames = async () => {
    const { op_names } = await callApi("completions", getScope());
    setChildren(
      opNameList,
      op_names.map((value) => createElement("option", { value })),
    );
  };
  if (subject === "op") patternInput.addEventListener("focus", loadOpNames, { once: true });
  const subjectSelect = createSelect("Count", SUBJECT_OPTIONS, subject, (value) =>
    navigateTo({ count: value, what: null }),
  );
  return createToolbar(subjectSelect, patternInput, opNameList);
}

function renderBlame(label, change) {
  const passLink = createLink(change.pass ?? "no pass that is shown", () => openModule(change.module), change.note);
  return [`${label} `, passLink, change.also && ` or ${change.also}`, ". "];
}

function renderHistorySummary({ first_added, finally_removed }) {
  if (!first_added) return "Nothing matches in any dump. ";
  return [
    renderBlame("First added by", first_added),
    finally_removed && renderBlame("Finally removed by", finally_removed),
  ];
}

async function loadChartRenderer(programId, subject, userPattern) {
  const pattern = userPattern || (subject === "op" ? "*" : "");
  const history = pattern
    ? await fetchHistory({ program_id: programId, subject, pattern })
    : { changes: [], notes: [] };
  return () => {
    deltasByModule = new Map();
    for (const { module, added, removed } of history.changes)
      deltasByModule.set(module, (deltasByModule.get(module) ?? 0) + added - removed);
    plot = createPlot(modules, history.changes, openModule);
    plot.markModule(getCurrentIndex());
    updateDumpList();
    const hasNote = userPattern || history.notes.length > 0;
    return [plot.element, hasNote && createNote(userPattern && renderHistorySummary(history), history.notes.join(" "))];
  };
}

async function loadDiffRenderer(programId, { index, previous }) {
  if (previous == null)
    return () =>
      createEmptyState("This is the first dump of its compilation.", "The log doesn't show what came before.");
  const diff = await callApi("changes", { program_id: programId, module_index: index });
  return () => {
    const { when, pass } = modules[index];
    markRows("changed", listChangedRows(diff));
    diffElement.scrollTop = 0;
    return [
      createElement("h2", {}, `From dump ${previous} to ${index}: ${when ?? ""} ${pass ?? ""}`),
      renderDiff(diff),
    ];
  };
}

export const passesView = {
  title: "Passes",
  supportsProgram: ({ pipeline }) => pipeline,
  async render(element) {
    const programId = state.program.id;
    if (!element.firstChild)
      setChildren(
        element,
        controlsElement,
        chartElement,
        createToolbar(filterButtons, filterInput),
        dumpList.element,
        diffElement,
      );
    await waitForFirstRows();
    const programModules = await fetchModules(programId);
    if (programId !== state.program?.id) return;
    modules = programModules;
    const { count: subject = "op", what: pattern = "" } = state.params;
    const { module } = state.outline;
    updateDumpList();
    plot?.markModule(module.index);
    updateContent(controlsElement, [programId, subject, pattern], async () => () => renderControls(subject, pattern));
    updateContent(chartElement, [programId, subject, pattern], () => loadChartRenderer(programId, subject, pattern));
    updateContent(diffElement, [programId, module.index], () => loadDiffRenderer(programId, module));
  },
};
