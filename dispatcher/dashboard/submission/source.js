// One file's lines. Of a long file, only its start and the lines around findings are drawn at first.

import { h } from "../base/dom.js";
import { clipped } from "../base/format.js";
import { paged } from "../widgets/lazy.js";
import { visible } from "../widgets/visible.js";

/** @import { Finding } from "./rubric.js" */

const SHORT_FILE = 60;
const CONTEXT = 3;
const MOST_MARKED_LINES = 200;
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
  const stretch = (
    /** @type {number} */ from,
    /** @type {number} */ to,
    /** @type {number} */ atOnce,
  ) =>
    paged(
      Array.from({ length: to - from }, (_, at) => from + at),
      line,
      { ...MORE, atOnce },
    );

  if (lines.length <= SHORT_FILE || byIndex.size === 0) {
    return h("div.source", {}, stretch(0, lines.length, SHORT_FILE));
  }
  const parts = [];
  let done = 0;
  for (const index of [...byIndex.keys()].sort((a, b) => a - b).slice(0, MOST_MARKED_LINES)) {
    const from = Math.max(done, index - CONTEXT);
    const to = Math.min(lines.length, index + CONTEXT + 1);
    parts.push(
      stretch(done, from, from - done <= CONTEXT ? CONTEXT : 0),
      stretch(from, to, to - from),
    );
    done = to;
  }
  return h("div.source", {}, parts, stretch(done, lines.length, 0));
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
