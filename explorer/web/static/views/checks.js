// The Checks view: the audit, and the analyses that support the program's IR. The URL parameter `check` selects one.

import { callApi, memoizeEndpoint } from "../api.js";
import { createButtonGroup, createDiv, createToolbar } from "../dom.js";
import { getScope, navigateTo, openModule, selectMatches, state } from "../state.js";
import { renderAudit } from "./audit.js";
import { updateContent } from "./common.js";
import { renderReport } from "./report.js";

const AUDIT = "audit";

const fetchAnalysisNames = memoizeEndpoint("analyses");
const menuElement = createDiv("controls");
const resultsElement = createDiv("results");
// The last link that opened another dump. While that dump is open, the results keep the scope that they had.
let followedLink = null;

function getResultsScope() {
  const isAtLinkTarget = followedLink?.programId === state.program.id && followedLink.moduleIndex === state.moduleIndex;
  return isAtLinkTarget ? followedLink.resultsScope : getScope();
}

/** Select `selector` in the module `moduleIndex`, or in the current module if that is null or undefined. */
async function followLink(moduleIndex, selector) {
  const { program, outline } = state;
  if (program.pipeline && moduleIndex != null && moduleIndex !== outline.module.index) {
    followedLink = { resultsScope: getResultsScope(), programId: program.id, moduleIndex };
    await openModule(moduleIndex, { sel: null });
  }
  // All chunks of a split file are displayed together, and a symbol may be defined in several of them.
  const isSplitFile = !program.pipeline && program.modules > 1;
  await selectMatches(selector, (isSplitFile ? moduleIndex : null) ?? state.moduleIndex);
}

export const checksView = {
  title: "Checks",
  async render(element) {
    if (!element.firstChild) element.append(menuElement, resultsElement);
    const checkNames = [AUDIT, ...(await fetchAnalysisNames({ program_id: state.program.id }))];
    const checkName = checkNames.includes(state.params.check) ? state.params.check : AUDIT;
    const scope = getResultsScope();
    updateContent(menuElement, [checkNames, checkName], async () => {
      const labels = Object.fromEntries(checkNames.map((name) => [name, name]));
      return () => createToolbar(createButtonGroup(labels, checkName, (name) => navigateTo({ check: name })));
    });
    updateContent(resultsElement, [scope, checkName], async () => {
      if (checkName === AUDIT) {
        const audit = await callApi("audit", scope);
        return () => renderAudit(audit, followLink);
      }
      const report = await callApi("analysis-report", { ...scope, name: checkName });
      return () => renderReport(report, followLink);
    });
  },
};
