// The welcome screen, which lists the programs while none is selected.

import { createElement, createErrorMessage, createSpan, getElement, setChildren } from "./dom.js";
import { formatCount, formatNumber } from "./format.js";
import { addStateListener, buildFragment, state } from "./state.js";
import { createTable } from "./table.js";

// An IR without an entry is displayed under its stored name.
const IR_TITLES = { mlir: "MLIR", tir: "TVM TIR", tile: "Tile graph" };

const renderProgramCells = ({ label, ir, pipeline, modules, ops, path }) => [
  createElement("a", { href: buildFragment({ program: label }) }, label),
  (IR_TITLES[ir] ?? ir) + (pipeline ? `, ${formatCount(modules, "dump")}` : ""),
  formatNumber(ops),
  createSpan("muted", path ?? "standard input"),
];

addStateListener(() => {
  const { program, programs, params, error } = state;
  document.querySelector("main").hidden = !program;
  getElement("welcome").hidden = Boolean(program);
  if (program) return;
  const errorMessage = error?.message ?? (params.program && `No loaded program is called ${params.program}.`);
  setChildren(
    getElement("welcome"),
    errorMessage && createErrorMessage(errorMessage),
    createElement("h1", {}, programs.length ? "Choose a program" : "Nothing is loaded yet"),
    programs.length > 0 && createTable(["Program", "IR", "Ops", "Path"], programs, renderProgramCells),
    createElement(
      "p",
      {},
      "Load a file, a pass log or a dump directory in a terminal. It appears here when you come back.",
    ),
    createElement("pre", { class: "command" }, "explorer load kernel.mlir"),
  );
});
