// DOM construction. Strings always become text nodes, so text from the IR is never parsed as HTML.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const TOAST_BASE_MS = 2500;
const TOAST_MS_PER_CHARACTER = 30;

let toastTimer;

/** An attribute named `on…` adds an event listener. One whose value is null, undefined or false is omitted. */
function initializeElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return setChildren(element, children);
}

/** Replace the children of `element`, and return it. Arrays are flattened; null, undefined and false are omitted. */
export function setChildren(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child != null && child !== false) element.append(child);
  return element;
}

export const createElement = (tag, attributes, ...children) =>
  initializeElement(document.createElement(tag), attributes, children);
export const createSvgElement = (tag, attributes, ...children) =>
  initializeElement(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
export const getElement = (id) => document.getElementById(id);
export const joinClasses = (...classNames) => classNames.filter(Boolean).join(" ");

export const createDiv = (className, ...children) => createElement("div", { class: className }, children);
export const createSpan = (className, ...children) => createElement("span", { class: className }, children);
export const createButton = (label, onclick, attributes) =>
  createElement("button", { type: "button", onclick, ...attributes }, label);
export const createLink = (label, onclick, title) => createButton(label, onclick, { class: "link", title });
export const createToolbar = (...children) => createDiv("toolbar", children);
export const createNote = (...children) => createElement("p", { class: "note" }, children);
export const createErrorMessage = (message) => createElement("pre", { class: "error-message", role: "alert" }, message);

/** Return a row of buttons, of which the one for `selectedValue` is pressed. */
export function createButtonGroup(labelsByValue, selectedValue, onSelect) {
  const buttons = Object.entries(labelsByValue).map(([value, label]) =>
    createButton(label, () => onSelect(value), { "aria-pressed": String(value === selectedValue) }),
  );
  return createSpan("button-group", buttons);
}

/** `options` is an array of `[value, text]`. */
export function createSelect(label, options, selectedValue, onSelect) {
  return createElement(
    "select",
    { "aria-label": label, onchange: (event) => onSelect(event.target.value) },
    options.map(([value, text]) => createElement("option", { value, selected: value === selectedValue }, text)),
  );
}

export function createEmptyState(title, ...paragraphs) {
  return createDiv(
    "empty-state",
    createElement("strong", {}, title),
    paragraphs.map((content) => createElement("p", {}, content)),
  );
}

export function showToast(message) {
  const toast = setChildren(getElement("toast"), message);
  toast.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), TOAST_BASE_MS + TOAST_MS_PER_CHARACTER * message.length);
}
