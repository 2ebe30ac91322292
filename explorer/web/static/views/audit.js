// Rendering of an audit's findings and rule outcomes.

import { createDiv, createElement, createEmptyState, createLink, createNote, createSpan } from "../dom.js";
import { formatCount, formatNumber } from "../format.js";
import { openModule, state } from "../state.js";
import { createTable } from "../table.js";
import { linkLineReferences } from "./report.js";

/** `followLink(moduleIndex, selector)` handles a click on a location. */
export function renderAudit({ findings, finding_count, unknown, accepted_count, outcomes, notes }, followLink) {
  const applicableOutcomes = outcomes.filter(({ status }) => status !== "not applicable");
  const otherOutcomes = outcomes.filter(({ status }) => status === "not applicable");
  const unknownCount = outcomes.reduce((total, outcome) => total + outcome.unknown, 0);
  const summary = [
    `${formatCount(finding_count, "finding")} from ${formatCount(applicableOutcomes.length, "rule")}`,
    accepted_count && `${formatNumber(accepted_count)} accepted`,
    unknownCount && `${formatNumber(unknownCount)} unknown`,
  ];
  return createDiv(
    "report",
    applicableOutcomes.length
      ? createElement("h2", {}, summary.filter(Boolean).join(", "))
      : createEmptyState("Nothing was examined.", "No rule applies to this module, which is not a pass."),
    notes.map((text) => createNote(text)),
    createElement(
      "ul",
      { class: "findings" },
      findings.map((finding) => renderFinding(finding, false, followLink)),
      unknown.map((finding) => renderFinding(finding, true, followLink)),
    ),
    finding_count > findings.length &&
      createNote(`These are the first ${formatNumber(findings.length)}. \`explorer audit\` lists them all.`),
    createElement(
      "details",
      { open: finding_count === 0 },
      createElement("summary", {}, "How each rule fared"),
      createTable(
        ["Rule", "Outcome", "Examined", "Why"],
        [...applicableOutcomes, ...otherOutcomes],
        renderOutcomeCells,
      ),
    ),
  );
}

const renderOutcomeCells = ({ rule, status, examined, reason }) => [rule, status, formatNumber(examined), reason];

function renderFinding({ rule, severity, message, place, text, loc, module, pass, since }, isUnknown, followLink) {
  const selector = place.slice(state.program.name.length + 1);
  const selectorLink =
    selector && createLink(/^\d+$/.test(selector) ? `line ${selector}` : selector, () => followLink(module, selector));
  const passLink = pass && createLink(pass, () => openModule(since, { view: "passes" }));
  const chip = isUnknown ? createSpan("chip", "unknown") : createSpan(`chip ${severity}`, severity);
  return createElement(
    "li",
    {},
    createDiv(null, chip, " ", linkLineReferences(message ?? "", module, followLink)),
    createDiv("location", selectorLink, createElement("code", { class: "grow" }, text)),
    createDiv(
      "location muted",
      rule,
      loc && createSpan(null, loc),
      passLink && createSpan(null, "introduced by ", passLink),
    ),
  );
}
