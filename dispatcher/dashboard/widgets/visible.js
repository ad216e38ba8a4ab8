// Shows the characters that a font would hide, or that would reorder the text around them.

import { h } from "../base/dom.js";
import { clipped } from "../base/format.js";

/** This matches control characters, zero-width and direction marks, and every unusual space. */
const HIDDEN = /((?![ \t\n])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}])/u;
const HIDDEN_OR_BLANK = /([\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}])/u;
const MAX_MARKS = 500;

/** @type {Record<string, string>} */
const SIGNS = { " ": "·", "\t": "→", "\n": "↵" };
/** @type {Record<string, string>} */
const NAMES = { "\0": "NUL", "\r": "CR", "\x1b": "ESC", "\xa0": "NBSP", "\ufeff": "BOM" };

/** @param {string} text */
export const visible = (text) => marked(text, HIDDEN);

/**
 * Works like `visible`, and also marks spaces, tabs and line ends.
 * @param {string} text
 */
export const allVisible = (text) => marked(text, HIDDEN_OR_BLANK);

/**
 * Shows output or code in a block that the keyboard can scroll.
 * @param {string} text
 */
export const verbatim = (text) => h("pre", { tabindex: 0 }, visible(clipped(text, 100_000)));

/**
 * @param {string} text
 * @param {RegExp} pattern It captures one character, so every odd part of the split is a match.
 */
function marked(text, pattern) {
  const parts = text.split(pattern).map((part, index) => {
    if (index % 2 === 0) return part;
    return index < 2 * MAX_MARKS ? signOf(part) : (SIGNS[part] ?? "\ufffd");
  });
  return [...parts.slice(0, 2 * MAX_MARKS), parts.slice(2 * MAX_MARKS).join("")];
}

/** @param {string} character */
function signOf(character) {
  if (SIGNS[character]) return h("span.blank", {}, SIGNS[character]);
  const code = character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  return h("span.unseen", {}, NAMES[character] ?? `U+${code}`);
}
