// The dialog that saves a query as a rule file. The file is a browser download, so the server writes nothing.

import { createButton, createElement, createToolbar } from "../dom.js";

const RULE_ID_PATTERN = "[a-z0-9][a-z0-9\\-]*/[a-z0-9][a-z0-9\\-]*";
const SEVERITIES = ["warning", "error", "note"];

const createField = (label, control) => createElement("label", {}, label, control);

export function openRuleDialog(cypher) {
  const idInput = createElement("input", {
    required: true,
    value: "team/my-rule",
    pattern: RULE_ID_PATTERN,
    title: "Such as team/alloc-in-loop",
  });
  const titleInput = createElement("input", { required: true, placeholder: "What is wrong where it matches" });
  const severitySelect = createElement(
    "select",
    {},
    SEVERITIES.map((severity) => createElement("option", {}, severity)),
  );

  function downloadRule() {
    const header = `// id: ${idInput.value}\n// title: ${titleInput.value}\n// severity: ${severitySelect.value}\n`;
    const href = URL.createObjectURL(new Blob([`${header}${cypher.trim()}\n`], { type: "application/octet-stream" }));
    createElement("a", { href, download: `${idInput.value.split("/").at(-1)}.cypher` }).click();
  }

  const form = createElement(
    "form",
    { method: "dialog", onsubmit: downloadRule },
    createElement("h2", {}, "Save as a rule"),
    createElement(
      "p",
      { class: "muted" },
      "A rule returns the offending node first, and perhaps a message. Run it with ",
      createElement("code", {}, "explorer audit PROGRAM --rules FILE"),
      ".",
    ),
    createField("Id", idInput),
    createField("Title", titleInput),
    createField("Severity", severitySelect),
    createToolbar(
      createElement("button", { class: "primary" }, "Save"),
      createButton("Cancel", () => dialog.close()),
    ),
  );
  const dialog = createElement("dialog", { onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}
