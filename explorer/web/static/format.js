// Formatting of numbers and text.

export const formatNumber = (value) => value.toLocaleString("en");
export const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
export const formatDelta = (delta) => (delta > 0 ? `+${formatNumber(delta)}` : `−${formatNumber(-delta)}`);
export const formatValue = (value) => (Array.isArray(value) ? `[${value.join(", ")}]` : String(value));
export const truncateText = (text, maxLength) => (text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text);
