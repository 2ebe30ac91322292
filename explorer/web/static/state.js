// The application state, which is derived from the URL fragment. `navigateTo` changes the fragment, `loadState` fetches
// what the fragment refers to, and then the listeners render. Users bookmark the fragment, so its keys are stable.

import { callApi, memoizeEndpoint } from "./api.js";
import { showToast } from "./dom.js";
import { getUnitIndex } from "./keys.js";

const LOADING_INDICATOR_DELAY_MS = 150;

/** `params` has the fragment's parameters. `moduleIndex` is null unless the fragment selects a module. */
export const state = {
  params: {},
  programs: [],
  program: null,
  moduleIndex: null,
  outline: null,
  selection: null,
  error: null,
};

const listeners = [];
const fetchOutline = memoizeEndpoint("outline");
const fetchNodeDetails = memoizeEndpoint("node-details");
const fetchModuleRows = memoizeEndpoint("modules");
let latestLoadId = 0;

/** Call `listener(previousState, preserveScroll)` after each state change. */
export const addStateListener = (listener) => listeners.push(listener);

/** Return the request fields that identify the current module. */
export const getScope = () => ({ program_id: state.program.id, module_index: state.moduleIndex });

export const findUnit = (key) => state.outline.units.find((unit) => unit.key === key);

/** Return the program's modules. `changed` is null for a module that has no predecessor to compare with. */
export async function fetchModules(programId) {
  const rows = await fetchModuleRows({ program_id: programId });
  return rows.map(([pass, when, target, changed, side]) => ({ pass, when, target, changed, side }));
}

export function buildFragment(params) {
  return `#${new URLSearchParams(Object.entries(params).filter(([, value]) => value != null && value !== ""))}`;
}

/**
 * Merge `changedParams` into the fragment, where null removes a parameter. `replace` adds no history entry, and
 * `preserveScroll` keeps the source from scrolling to a new selection.
 */
export function navigateTo(changedParams, { replace = false, preserveScroll = false } = {}) {
  const fragment = buildFragment({ ...state.params, ...changedParams });
  if (fragment !== location.hash) history[replace ? "replaceState" : "pushState"](null, "", fragment);
  return loadState(preserveScroll);
}

/** Change the fragment without a history entry, and without scrolling the source. */
export const replaceParams = (changedParams) => navigateTo(changedParams, { replace: true, preserveScroll: true });

/** Open a module and clear the views' node parameters: a key stays valid only if its unit is unchanged. */
export function openModule(moduleIndex, extraParams) {
  return navigateTo({ at: moduleIndex, from: null, subgraph: null, place: null, ...extraParams });
}

export const selectKey = (key, options) => navigateTo({ sel: key }, options);

/** Select the first node that `selector` matches in the module `moduleIndex`, and mark all if there are several. */
export async function selectMatches(selector, moduleIndex = state.moduleIndex) {
  const matches = await callApi("selector-matches", { ...getScope(), module_index: moduleIndex, selector });
  await navigateTo({ sel: matches[0].key, place: matches.length > 1 ? selector : null });
}

/** Select a node, switching to its program and to a module that contains it if necessary. */
export function revealNode({ key, program_id, first_module, last_module }) {
  const program = state.programs.find(({ id }) => id === program_id);
  if (!program || !key) return;
  const moduleIndex = state.moduleIndex ?? program.modules - 1;
  const showsAllChunks = state.moduleIndex == null && !program.pipeline;
  const isInModule = first_module == null || (first_module <= moduleIndex && moduleIndex <= last_module);
  if (program.id === state.program.id && (isInModule || showsAllChunks)) return selectKey(key);
  return openModule(program.pipeline ? first_module : null, { program: program.label, sel: key });
}

/** Fetch the list of programs, and return whether it changed. */
export async function refreshPrograms() {
  const programs = await callApi("programs");
  const hasChanged = String(programs.map(({ id }) => id)) !== String(state.programs.map(({ id }) => id));
  if (hasChanged) state.programs = programs;
  return hasChanged;
}

/** Update `state` from the fragment and notify the listeners, unless a later call has started meanwhile. */
export async function loadState(preserveScroll = false) {
  const loadId = ++latestLoadId;
  const params = (state.params = Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
  const nextState = { program: null, moduleIndex: null, outline: null, selection: null, error: null };
  const indicatorTimer = setTimeout(() => document.body.classList.add("loading"), LOADING_INDICATOR_DELAY_MS);
  try {
    if (!state.programs.some(({ label }) => label === params.program)) await refreshPrograms();
    const program = state.programs.find(({ label }) => label === params.program);
    if (program) Object.assign(nextState, await fetchProgramState(program, params));
  } catch (error) {
    nextState.error = error;
  }
  clearTimeout(indicatorTimer);
  if (loadId !== latestLoadId) return;
  document.body.classList.remove("loading");
  const previousState = { ...state };
  Object.assign(state, nextState);
  for (const listener of listeners) listener(previousState, preserveScroll);
}

async function fetchProgramState(program, params) {
  const moduleIndex = /^\d+$/.test(params.at) ? Math.min(Number(params.at), program.modules - 1) : null;
  const scope = { program_id: program.id, module_index: moduleIndex };
  const outline = await fetchOutline(scope);
  let selection = null;
  if (params.sel && outline.units.some(({ key }) => getUnitIndex(key) === getUnitIndex(params.sel))) {
    selection = await fetchNodeDetails({ ...scope, key: params.sel }).catch((error) => showToast(error.message));
  }
  return { program, moduleIndex, outline, selection };
}
