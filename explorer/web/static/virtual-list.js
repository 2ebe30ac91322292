// A scrolling list of fixed-height rows, of which only the visible ones are in the DOM.

import { createDiv, createElement, setChildren } from "./dom.js";

// Browsers limit an element's height to not much more than this. A taller list scales its scroll offset.
const MAX_SCROLL_HEIGHT_PX = 12_000_000;
const MAX_NEARBY_DISTANCE_ROWS = 3;

export class VirtualList {
  rowCount = 0;
  #firstRenderedRow = 0;

  /** `renderRow(index)` returns a row's element. `onRender(start, stop)` receives the range of rendered rows. */
  constructor(attributes, rowHeight, renderRow, onRender = () => {}) {
    Object.assign(this, { rowHeight, renderRow, onRender });
    this.rowContainer = createDiv("rows");
    this.spacer = createDiv("spacer", this.rowContainer);
    this.element = createElement("div", { ...attributes, onscroll: () => this.renderRows() }, this.spacer);
    this.element.classList.add("virtual");
    new ResizeObserver(() => this.renderRows()).observe(this.element);
  }

  setRowCount(rowCount) {
    this.rowCount = rowCount;
    this.spacer.style.height = `${Math.min(rowCount * this.rowHeight, MAX_SCROLL_HEIGHT_PX)}px`;
    this.renderRows();
  }

  /** The pixels of content for each pixel of scroll offset. */
  get #scrollScale() {
    const contentHeight = this.rowCount * this.rowHeight;
    const { clientHeight } = this.element;
    return contentHeight > MAX_SCROLL_HEIGHT_PX
      ? (contentHeight - clientHeight) / (MAX_SCROLL_HEIGHT_PX - clientHeight)
      : 1;
  }

  /** The fractional index of the row at the top of the viewport. */
  get topRow() {
    return (this.element.scrollTop * this.#scrollScale) / this.rowHeight;
  }

  set topRow(index) {
    this.element.scrollTop = (index * this.rowHeight) / this.#scrollScale;
    this.renderRows();
  }

  get visibleRowCount() {
    return this.element.clientHeight / this.rowHeight;
  }

  /** Scroll minimally to a row near the viewport, and position a distant row a third of the way from the top. */
  revealRow(index) {
    const distanceAbove = this.topRow - index;
    const distanceBelow = index + 1 - this.topRow - this.visibleRowCount;
    if (Math.max(distanceAbove, distanceBelow) > MAX_NEARBY_DISTANCE_ROWS)
      this.topRow = index - Math.floor(this.visibleRowCount / 3);
    else if (distanceAbove > 0) this.topRow = index;
    else if (distanceBelow > 0) this.topRow += distanceBelow;
  }

  /** Recreate the visible rows. The focused row keeps the focus if it is still visible. */
  renderRows() {
    const { rowContainer } = this;
    const start = Math.min(Math.floor(this.topRow), this.rowCount);
    const stop = Math.min(Math.ceil(this.topRow + this.visibleRowCount), this.rowCount);
    rowContainer.style.top = `${this.element.scrollTop - (this.topRow - start) * this.rowHeight}px`;
    const focusedOffset = [...rowContainer.children].indexOf(document.activeElement);
    setChildren(
      rowContainer,
      Array.from({ length: stop - start }, (_, offset) => this.renderRow(start + offset)),
    );
    if (focusedOffset >= 0)
      rowContainer.children[this.#firstRenderedRow + focusedOffset - start]?.focus({ preventScroll: true });
    this.#firstRenderedRow = start;
    this.onRender(start, stop);
  }
}
