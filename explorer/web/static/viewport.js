// Panning and zooming of SVG content.

import { createButton, createDiv, createSpan, createSvgElement } from "./dom.js";

const MIN_READABLE_SCALE = 0.7;
const MIN_FIT_SCALE = 0.01;
const MIN_ZOOM_SCALE = 0.02;
const MAX_ZOOM_SCALE = 2.5;

/** Return the offset on one axis that centers the content if it fits, or else `position` as far as possible. */
function computeCenteredOffset(viewportLength, contentLength, position) {
  const freeLength = viewportLength - contentLength;
  return freeLength >= 0 ? freeLength / 2 : Math.min(0, Math.max(freeLength, viewportLength / 2 - position));
}

export class Viewport {
  x = 0;
  y = 0;
  scale = 1;

  /** `content` is an SVG element, and `contentSize` its unscaled `{ width, height }`. */
  constructor(content, contentSize) {
    Object.assign(this, { content, contentSize });
    const listeners = {
      onwheel: (event) => this.#handleWheel(event),
      onpointerdown: (event) => this.#startDrag(event),
    };
    this.svgElement = createSvgElement("svg", listeners, content);
    const zoomButtons = createSpan(
      "zoom button-group",
      createButton("−", () => this.#multiplyScale(0.8), { "aria-label": "Zoom out" }),
      createButton("+", () => this.#multiplyScale(1.25), { "aria-label": "Zoom in" }),
      createButton("Fit", () => this.#fitContent()),
    );
    this.element = createDiv("viewport", this.svgElement, zoomButtons);
  }

  /** Show all the content if it is readable at that scale, and otherwise the area around `point`. */
  initializeView(point) {
    this.#fitContent(MIN_READABLE_SCALE);
    this.#centerPoint(point);
  }

  /** Center `point` if it is outside the viewport or near an edge. */
  revealPoint(point) {
    const { width, height } = this.#bounds;
    const x = this.x + point.x * this.scale;
    const y = this.y + point.y * this.scale;
    if (x < 30 || y < 15 || x > width - 30 || y > height - 15) this.#centerPoint(point);
  }

  get #bounds() {
    return this.element.getBoundingClientRect();
  }

  #setTransform(x, y, scale = this.scale) {
    Object.assign(this, { x, y, scale });
    this.content.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  }

  #fitContent(minScale = MIN_FIT_SCALE) {
    const { width, height } = this.#bounds;
    const { contentSize } = this;
    const scale = Math.max(Math.min(1, width / contentSize.width, height / contentSize.height), minScale);
    this.#setTransform(
      (width - scale * contentSize.width) / 2,
      Math.max((height - scale * contentSize.height) / 2, 0),
      scale,
    );
  }

  #centerPoint(point) {
    const { width, height } = this.#bounds;
    const { contentSize, scale } = this;
    this.#setTransform(
      computeCenteredOffset(width, contentSize.width * scale, point.x * scale),
      computeCenteredOffset(height, contentSize.height * scale, point.y * scale),
    );
  }

  /** Zoom by `factor`, keeping the viewport position (`x`, `y`) fixed. */
  #multiplyScale(factor, x = this.#bounds.width / 2, y = this.#bounds.height / 2) {
    const clampedFactor = Math.min(Math.max(this.scale * factor, MIN_ZOOM_SCALE), MAX_ZOOM_SCALE) / this.scale;
    this.#setTransform(x - (x - this.x) * clampedFactor, y - (y - this.y) * clampedFactor, this.scale * clampedFactor);
  }

  #handleWheel(event) {
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) {
      const { left, top } = this.#bounds;
      this.#multiplyScale(Math.exp(-event.deltaY / 300), event.clientX - left, event.clientY - top);
    } else {
      this.#setTransform(this.x - event.deltaX, this.y - event.deltaY);
    }
  }

  #startDrag(event) {
    if (event.target.closest(".node")) return;
    const offsetX = this.x - event.clientX;
    const offsetY = this.y - event.clientY;
    this.svgElement.setPointerCapture(event.pointerId);
    this.svgElement.onpointermove = ({ clientX, clientY }) => this.#setTransform(offsetX + clientX, offsetY + clientY);
    this.svgElement.onlostpointercapture = () => (this.svgElement.onpointermove = null);
  }
}
