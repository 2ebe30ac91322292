// A table that renders its rows incrementally as it is scrolled.

import { createDiv, createElement } from "./dom.js";

const ROWS_PER_BATCH = 100;

/**
 * Return a table with a row for each of `items`. `renderCells(item)` returns the content of that row's cells, and is
 * called only when the row nears the viewport. `columnClasses` has a class name, or null, for each column.
 */
export function createTable(columns, items, renderCells, columnClasses = []) {
  const createRow = (cellTag, cells) =>
    createElement(
      "tr",
      {},
      cells.map((content, index) => createElement(cellTag, { class: columnClasses[index] }, content)),
    );
  const body = createElement("tbody");
  const sentinel = createDiv("sentinel");
  const observer = new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && appendBatch());

  function appendBatch() {
    for (const item of items.slice(body.rows.length, body.rows.length + ROWS_PER_BATCH)) {
      body.append(createRow("td", renderCells(item)));
    }
    observer.disconnect();
    if (body.rows.length < items.length) observer.observe(sentinel);
  }

  appendBatch();
  return createDiv(
    "table",
    createElement("table", {}, createElement("thead", {}, createRow("th", columns)), body),
    sentinel,
  );
}
