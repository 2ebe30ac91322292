// The Cypher editor, which adds completion and error marks to CodeMirror.

const KEYWORDS = [
  "MATCH",
  "OPTIONAL MATCH",
  "WHERE",
  "RETURN",
  "WITH",
  "DISTINCT",
  "ORDER BY",
  "DESC",
  "LIMIT",
  "UNWIND",
  "EXISTS",
  "COUNT",
  "COLLECT",
  "STARTS WITH",
  "ENDS WITH",
  "CONTAINS",
  "IS NULL",
  "IS NOT NULL",
  "UNION",
  "EXPLAIN",
  "PROFILE",
  "shortestPath",
];
const MAX_HINTS = 60;

const quoteName = (name) => (/^\w+$/.test(name) ? name : `\`${name}\``);

/** Return `[prefix, candidates]`: the incomplete token at the end of `text`, and what is valid at its position. */
function getCompletionContext(text, completions) {
  const code = text.replace(/'[^']*'|"[^"]*"/g, "_");
  const prefix = code.match(/\w*$/)[0];
  const isInString = /['"]/.test(code);
  const isEdgeType = /\[\w*:[\w|!]*$/.test(code);
  const isPatternKey = /\{(?:[^{}()]*,)?\s*\w*$/.test(code) && /[([][^)\]]*$/.test(code);
  const isLabel = /[\w(]:[\w:|&!]*$/.test(code) && !/\{[^}(]*$/.test(code);
  const isPropertyAccess = /[A-Za-z_)]\w*\.\w*$/.test(code);
  if (isInString) return [text.match(/[^'"]*$/)[0], completions.op_names];
  if (isEdgeType) return [prefix, completions.edge_types];
  if (isPatternKey) return [prefix, completions.property_names.map(quoteName)];
  if (isLabel) return [prefix, completions.labels];
  if (isPropertyAccess) return [prefix, completions.property_names.map(quoteName)];
  return [prefix, KEYWORDS];
}

export class CypherEditor {
  completions = { labels: [], edge_types: [], property_names: [], op_names: [] };
  #errorMark;

  /** `onRun` handles Ctrl-Enter. */
  constructor(element, onRun) {
    const extraKeys = {
      "Ctrl-Enter": onRun,
      "Cmd-Enter": onRun,
      "Ctrl-Space": () => this.#showHints(true),
      Tab: false,
      "Shift-Tab": false,
    };
    this.codeMirror = CodeMirror(element, {
      mode: "cypher",
      theme: "explorer",
      lineNumbers: true,
      lineWrapping: true,
      matchBrackets: true,
      smartIndent: false,
      screenReaderLabel: "Cypher",
      viewportMargin: Infinity,
      extraKeys,
    });
    this.codeMirror.on("inputRead", (_, { origin }) => {
      if (origin === "+input" && !this.codeMirror.state.completionActive) this.#showHints(false);
    });
    this.codeMirror.on("change", () => this.#errorMark?.clear());
  }

  get text() {
    return this.codeMirror.getValue();
  }

  set text(text) {
    if (text !== this.text) this.codeMirror.setValue(text);
  }

  /** Underline the token at the position that `message` contains, if it has one, and move the cursor there. */
  markError(message) {
    const position = message.match(/\(line (\d+), column (\d+)\)/);
    if (!position) return;
    const line = position[1] - 1;
    const text = this.codeMirror.getLine(line) ?? "";
    const start = Math.max(Math.min(position[2] - 1, text.length - 1), 0);
    const end = start + (text.slice(start).match(/^\w+/)?.[0].length ?? 1);
    const options = { className: "query-error", attributes: { title: message } };
    this.#errorMark = this.codeMirror.markText({ line, ch: start }, { line, ch: end }, options);
    this.codeMirror.setCursor(line, start);
  }

  #showHints(includeKeywords) {
    this.codeMirror.showHint({ hint: () => this.#computeHints(includeKeywords), completeSingle: false });
  }

  /** Return the candidates that contain the prefix, first those that start with it; null if the token is complete. */
  #computeHints(includeKeywords) {
    const cursor = this.codeMirror.getCursor();
    const [prefix, candidates] = getCompletionContext(
      this.codeMirror.getLine(cursor.line).slice(0, cursor.ch),
      this.completions,
    );
    if (candidates === KEYWORDS && !includeKeywords) return null;
    const findPrefix = (candidate) => candidate.toLowerCase().indexOf(prefix.toLowerCase());
    const matches = candidates
      .filter((candidate) => findPrefix(candidate) >= 0)
      .sort((left, right) => (findPrefix(left) > 0) - (findPrefix(right) > 0));
    if (matches.includes(prefix)) return null;
    return {
      list: matches.slice(0, MAX_HINTS),
      from: { line: cursor.line, ch: cursor.ch - prefix.length },
      to: cursor,
    };
  }
}
