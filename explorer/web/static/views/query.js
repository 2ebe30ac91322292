// The Query view: the Cypher editor, its recipes and history, and query execution.
// The URL parameter `q` is the query that ran last, and `within` is its scope.

import { callApi, memoizeEndpoint } from "../api.js";
import {
  createButton,
  createDiv,
  createEmptyState,
  createErrorMessage,
  createSelect,
  createToolbar,
  setChildren,
} from "../dom.js";
import { truncateText } from "../format.js";
import { getScope, navigateTo, state } from "../state.js";
import { createFlexItem, invalidateContent, updateContent } from "./common.js";
import { CypherEditor } from "./editor.js";
import { renderQueryResult } from "./query-results.js";
import { openRuleDialog } from "./rule-dialog.js";

const INITIAL_QUERY = "MATCH (op:Op)\nRETURN op.name AS name, count(*) AS count\nORDER BY count DESC";
const MAX_HISTORY_ENTRIES = 50;
const CANCEL_RETRY_MS = 300;

const fetchCompletions = memoizeEndpoint("completions");
const menusElement = createDiv("controls");
const editorElement = createDiv("editor");
const actionsElement = createDiv("controls");
const resultsElement = createDiv("results");
let editor;
let recipes = [];
let currentExecution = null;

const readQueryHistory = () => JSON.parse(localStorage.queries ?? "[]");

function getQueryScope() {
  const { within = "module" } = state.params;
  return within === "passes" && !state.program.pipeline ? "module" : within;
}

/** Neo4j cannot terminate a query until it is planned, so repeat the cancellation until the query ends. */
async function cancelQuery() {
  const execution = currentExecution;
  while (execution?.isRunning) {
    await callApi("query-cancellation", { query_id: execution.queryId });
    await new Promise((resolve) => setTimeout(resolve, CANCEL_RETRY_MS));
  }
}

/** Add `cypher` to the history and the URL. The next render executes it, even if it is the current query. */
function submitQuery(cypher = editor.text) {
  cancelQuery();
  currentExecution = null;
  localStorage.queries = JSON.stringify([...new Set([cypher, ...readQueryHistory()])].slice(0, MAX_HISTORY_ENTRIES));
  navigateTo({ q: cypher });
}

/** Return the execution of the URL's query, starting it if necessary. Navigation within its scope reuses it. */
function ensureExecution() {
  const cypher = state.params.q;
  const queryScope = getQueryScope();
  const cacheKey = JSON.stringify([
    cypher,
    queryScope,
    queryScope !== "database" && state.program.id,
    queryScope === "module" && state.moduleIndex,
  ]);
  if (currentExecution?.cacheKey === cacheKey) return currentExecution;
  cancelQuery();
  editor.text = cypher;
  currentExecution = { cacheKey, queryId: crypto.randomUUID(), isRunning: true };
  currentExecution.finished = executeQuery(currentExecution, { ...getScope(), cypher, query_scope: queryScope });
  return currentExecution;
}

/** Send `request`, and store the `result` or `error`, and the duration in `seconds`, in `execution`. */
async function executeQuery(execution, request) {
  const startTime = performance.now();
  try {
    execution.result = await callApi("query", { ...request, query_id: execution.queryId });
  } catch (error) {
    execution.error = error;
  }
  Object.assign(execution, { isRunning: false, seconds: (performance.now() - startTime) / 1000 });
  if (execution === currentExecution && execution.error) editor.markError(execution.error.message);
  updateActions();
}

/** Open the Passes view with the query as its pattern. That field has one line, so comment lines are removed. */
function plotQuery() {
  const pattern = editor.text
    .replace(/^\s*\/\/.*$/gm, "")
    .replace(/\s*\n\s*/g, " ")
    .trim();
  navigateTo({ view: "passes", count: "query", what: pattern });
}

function updateActions() {
  const isPipeline = state.program.pipeline;
  const programOptions = isPipeline
    ? [
        ["module", "in this dump"],
        ["passes", "in every dump"],
      ]
    : [["module", "in this program"]];
  const scopeOptions = [...programOptions, ["database", "in all programs"]];
  setChildren(
    actionsElement,
    createToolbar(
      currentExecution?.isRunning
        ? createButton("Cancel", cancelQuery)
        : createButton("Run", () => submitQuery(), { class: "primary", title: "Ctrl-Enter" }),
      createSelect("Where to look", scopeOptions, getQueryScope(), (queryScope) => navigateTo({ within: queryScope })),
      createFlexItem(),
      isPipeline && createButton("Plot across passes", plotQuery),
      createButton("Save as rule", () => openRuleDialog(editor.text)),
    ),
  );
}

/** Return a menu that displays `title` again after each selection. */
function createMenu(title, options, onSelect) {
  return createSelect(title, [["", title], ...options], "", (cypher) => {
    onSelect(cypher);
    updateMenus();
  });
}

function updateMenus() {
  const recipeOptions = recipes.map(({ title, cypher }) => [cypher.trim(), title]);
  const historyOptions = readQueryHistory().map((cypher) => [cypher, truncateText(cypher.replace(/\s+/g, " "), 90)]);
  setChildren(
    menusElement,
    createToolbar(
      createMenu("Recipes", recipeOptions, submitQuery),
      createMenu("History", historyOptions, (cypher) => (editor.text = cypher)),
    ),
  );
}

function renderPlaceholder() {
  return createEmptyState(
    "Ctrl-Enter runs the query.",
    "Labels, properties and op names complete as you type. The recipes are a good start.",
  );
}

export const queryView = {
  title: "Query",
  async render(element) {
    if (!editor) {
      setChildren(element, menusElement, editorElement, actionsElement, resultsElement);
      editor = new CypherEditor(editorElement, () => submitQuery());
      editor.text = INITIAL_QUERY;
    }
    // The panel clears the content key when it attaches the view, and CodeMirror must then measure itself again.
    if (!element.dataset.contentKey) {
      element.dataset.contentKey = "query";
      invalidateContent(resultsElement);
      editor.codeMirror.refresh();
    }
    const execution = state.params.q ? ensureExecution() : null;
    updateActions();
    updateContent(resultsElement, [execution?.queryId, state.params.as, state.program.id], async () => {
      if (!execution) return renderPlaceholder;
      await execution.finished;
      return () =>
        execution.error
          ? createErrorMessage(execution.error.message)
          : renderQueryResult(execution.result, execution.seconds);
    });
    editor.completions = await fetchCompletions(getScope());
    recipes = editor.completions.recipes;
    updateMenus();
  },
};
