// A step plot of a count across a pipeline, above a tick for each dump whose pass changed the IR.

import { createDiv, createSpan, createSvgElement, setChildren } from "../dom.js";
import { formatDelta, formatNumber } from "../format.js";

// In the units of the SVG's viewBox.
const PLOT_WIDTH = 1000;
const PLOT_HEIGHT = 100;
const TICK_HEIGHT = 12;
const MARGIN = 4;
const TOTAL_HEIGHT = PLOT_HEIGHT + MARGIN + TICK_HEIGHT;

const createPath = (className, pathData) => createSvgElement("path", { class: className, d: pathData });

/**
 * Return `{ element, markModule(index) }` for the `changes` of a history.
 * `onSelect(index)` receives the module of the change or tick that is nearest to a click.
 */
export function createPlot(modules, changes, onSelect) {
  const maxCount = changes.reduce((maximum, { count }) => Math.max(maximum, count), 1);
  const scaleX = (index) => ((index + 0.5) / modules.length) * PLOT_WIDTH;
  const scaleY = (count) => PLOT_HEIGHT - (count / maxCount) * (PLOT_HEIGHT - MARGIN);
  const moveMarker = (marker, index) => marker.setAttribute("d", `M${scaleX(index)} 0V${TOTAL_HEIGHT}`);
  const changedIndices = modules.flatMap(({ changed }, index) => (changed === false ? [] : [index]));
  const currentMarker = createPath("current");
  const hoverMarker = createPath("hover");
  const caption = createDiv("caption");

  /** Draw the changes of one compilation. `side` is 0 for the main compilation. */
  function drawSeries([side, seriesChanges]) {
    const steps = seriesChanges.map(({ module, count }) => `H${scaleX(module)}V${scaleY(count)}`);
    const endX = scaleX(modules.findLastIndex((module) => module.side === side) + 0.5);
    const pathData = `M${scaleX(seriesChanges[0].module)} ${PLOT_HEIGHT}${steps.join("")}H${endX}`;
    return side
      ? createPath("side", pathData)
      : [createPath("area", `${pathData}V${PLOT_HEIGHT}z`), createPath("count", pathData)];
  }

  function findNearestModule({ clientX, clientY }) {
    const { left, width, bottom } = svgElement.getBoundingClientRect();
    const pointerIndex = ((clientX - left) / width) * modules.length - 0.5;
    const isAboveTicks = clientY < bottom - TICK_HEIGHT - 2;
    const candidates = changes.length && isAboveTicks ? changes.map(({ module }) => module) : changedIndices;
    const getDistance = (index) => Math.abs(index - pointerIndex);
    return candidates.reduce((nearest, index) => (getDistance(index) < getDistance(nearest) ? index : nearest));
  }

  function showCaption(event) {
    const index = findNearestModule(event);
    const change = changes.findLast(({ module }) => module === index);
    moveMarker(hoverMarker, index);
    setChildren(
      caption,
      `${index}  ${change?.pass ?? modules[index].pass ?? ""}`,
      change && `  ${formatDelta(change.added - change.removed)} → ${formatNumber(change.count)}`,
    );
  }

  function hideCaption() {
    hoverMarker.removeAttribute("d");
    setChildren(caption);
  }

  const series = [...Map.groupBy(changes, ({ side }) => side ?? 0)].map(drawSeries);
  const ticks = changedIndices.map((index) => `M${scaleX(index)} ${PLOT_HEIGHT + MARGIN}v${TICK_HEIGHT}`);
  const attributes = {
    viewBox: `0 0 ${PLOT_WIDTH} ${TOTAL_HEIGHT}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": "The count after each pass",
    onpointermove: showCaption,
    onpointerleave: hideCaption,
    onclick: (event) => onSelect(findNearestModule(event)),
  };
  const svgElement = createSvgElement(
    "svg",
    attributes,
    series,
    createPath("ticks", ticks.join("")),
    hoverMarker,
    currentMarker,
  );
  const axis = createDiv("axis", createSpan(null, formatNumber(maxCount)), createSpan(null, "0"));
  return {
    element: createDiv("plot", axis, svgElement, caption),
    markModule: (index) => moveMarker(currentMarker, index),
  };
}
