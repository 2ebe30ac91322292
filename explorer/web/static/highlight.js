// Syntax highlighting of one line of IR. A token that may name a node gets the attribute `data-identifier`.

import { createElement } from "./dom.js";

const STRING = /"(?:[^"\\]|\\.)*"/;
const NUMBER = /(?<![\w.])-?(?:0x[\dA-Fa-f]+|\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)\b/;

// A grammar maps token kinds to patterns. Of those that match at one position, the first has priority.
const GRAMMARS_BY_IR = {
  mlir: {
    comment: /\/\/.*|\bloc\((?:"(?:[^"\\]|\\.)*"|[^()"]|\((?:"(?:[^"\\]|\\.)*"|[^()"])*\))*\)/,
    symbol: /@(?:"(?:[^"\\]|\\.)*"|[\w$.-]+)/,
    op: /(?<=^\s*|^\s*%[^=(]{1,400}= )(?:"[\w$.]+"(?=\()|[a-z_][\w$]*(?:\.[\w$]+)*)/,
    string: STRING,
    value: /%[\w$.-]+(?:#\d+|:\d+(?= =))?/,
    block: /\^[\w$.-]+/,
    alias: /#[\w$.]+/,
    type: /![\w$.]+|\b(?:tensor|memref|vector|index|complex|tuple|[su]?i\d+|b?f\d+\w*)\b|(?<=<)(?:[\d?]+x)+\w*/,
    number: NUMBER,
  },
  tile: {
    comment: /\/\/.*|\[subgraph \d+\]/,
    string: STRING,
    symbol: /@[^\s(]+/,
    value: /%\d+/,
    alias: /#\d+/,
    op: /^\w+|(?<=^\s*#\d+ (?:%[^=]{1,400}= )?)[A-Z]\w*/,
    type: /(?<=[:,] )(?:[\d?]+x)+\w+(?: in \w+)?/,
    number: NUMBER,
  },
  tir: {
    comment: /#.*/,
    string: STRING,
    keyword:
      /\b(?:def|class|for|in|with|as|if|elif|else|while|return|assert|and|or|not|import|from|True|False|None|range)\b/,
    op: /@?\b(?:[TIR]x?|tvm|tirx?|relax)(?:\.\w+)+/,
    number: NUMBER,
    name: /[%@]?[A-Za-z_]\w*/,
  },
};
// For an IR without a grammar, only literals are colored, and every identifier is clickable.
const DEFAULT_GRAMMAR = { string: STRING, number: NUMBER, name: /[%@^][\w$.-]+|[A-Za-z_][\w$.]*/ };
const IDENTIFIER_KINDS = new Set(["value", "symbol", "block", "name"]);
// Control characters and bidirectional overrides would hide or reorder the surrounding text.
const UNPRINTABLE_CHARACTERS = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

function compileGrammar(grammar) {
  const alternatives = Object.entries(grammar).map(([kind, pattern]) => `(?<${kind}>${pattern.source})`);
  return new RegExp(alternatives.join("|"), "g");
}

const TOKEN_PATTERNS = new Map(Object.entries(GRAMMARS_BY_IR).map(([ir, grammar]) => [ir, compileGrammar(grammar)]));
const DEFAULT_TOKEN_PATTERN = compileGrammar(DEFAULT_GRAMMAR);

/** Return `line` as an array of spans and strings. `getExtraClass(identifier)` may return a class for its span. */
export function highlightLine(line, irName, getExtraClass = () => null) {
  const text = line.replace(UNPRINTABLE_CHARACTERS, "\ufffd");
  const children = [];
  let offset = 0;
  for (const match of text.matchAll(TOKEN_PATTERNS.get(irName) ?? DEFAULT_TOKEN_PATTERN)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    const identifier = IDENTIFIER_KINDS.has(kind) ? match[0] : null;
    const className = `t-${kind} ${(identifier && getExtraClass(identifier)) || ""}`;
    children.push(
      text.slice(offset, match.index),
      createElement("span", { class: className, "data-identifier": identifier }, match[0]),
    );
    offset = match.index + match[0].length;
  }
  return [...children, text.slice(offset)];
}
