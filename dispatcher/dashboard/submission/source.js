// Shows one file's lines. A long file first shows only its start, or the lines around its findings.

import { h } from "../base/dom.js";
import { clipped } from "../base/format.js";
import { paged } from "../widgets/lazy.js";
import { visible } from "../widgets/visible.js";

/** @import { Finding } from "./rubric.js" */

const SHORT_FILE_LINES = 60;
const CONTEXT_LINES = 3;
const MAX_MARKED_LINES = 200;
const MORE = { size: 300, noun: "line" };

/**
 * @param {string} text
 * @param {Finding[]} findings
 */
export function sourceView(text, findings) {
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
  /** @type {Map<number, Finding[]>} */
  const byIndex = new Map();
  for (const finding of findings) {
    const index = Math.min(Math.max(finding.line, 1), lines.length) - 1;
    if (!byIndex.get(index)?.push(finding)) byIndex.set(index, [finding]);
  }
  const line = (/** @type {number} */ index) =>
    lineView(index, lines[index] ?? "", byIndex.get(index));
  const lineRange = (
    /** @type {number} */ from,
    /** @type {number} */ to,
    /** @type {number} */ atOnce,
  ) =>
    paged(
      Array.from({ length: to - from }, (_, offset) => from + offset),
      line,
      { ...MORE, atOnce },
    );

  if (lines.length <= SHORT_FILE_LINES || byIndex.size === 0) {
    return h("div.source", {}, lineRange(0, lines.length, SHORT_FILE_LINES));
  }
  const parts = [];
  let done = 0;
  for (const index of [...byIndex.keys()].sort((a, b) => a - b).slice(0, MAX_MARKED_LINES)) {
    const from = Math.max(done, index - CONTEXT_LINES);
    const to = Math.min(lines.length, index + CONTEXT_LINES + 1);
    parts.push(
      lineRange(done, from, from - done <= CONTEXT_LINES ? CONTEXT_LINES : 0),
      lineRange(from, to, to - from),
    );
    done = to;
  }
  return h("div.source", {}, parts, lineRange(done, lines.length, 0));
}

/**
 * @param {number} index
 * @param {string} text
 * @param {Finding[]} [findings]
 */
function lineView(index, text, findings = []) {
  const note = (/** @type {Finding} */ { message, test }) =>
    h("p.finding", {}, visible(clipped(message, 1000)), " ", h("bdi.muted", {}, test));
  return h(
    findings.length > 0 ? "div.line.marked" : "div.line",
    { "data-line": index + 1 },
    h("span.gutter", {}, index + 1),
    h("code", {}, visible(clipped(text, 2000))),
    paged(findings, note, { size: 10, noun: "finding" }),
  );
}
