// Shows a test's expected and actual output side by side.

import { h } from "../base/dom.js";
import { asNumber, asObject } from "../base/untrusted.js";
import { t } from "../base/words.js";
import { paged } from "../widgets/lazy.js";
import { allVisible, visible } from "../widgets/visible.js";
import { align, isolateDifference } from "./align.js";

/**
 * Our own excerpts are never longer. The limit bounds the work of aligning a result that was graded
 * elsewhere.
 */
const MAX_LENGTH = 2048;

/** @param {unknown} mismatch A test's `metadata.mismatch`. */
export function diffOf(mismatch) {
  const { expected, actual, first_line, clipped } = asObject(mismatch);
  if (typeof expected !== "string" || typeof actual !== "string") return null;
  const [left, right] = [linesOf(expected), linesOf(actual)];
  const isClipped = clipped === true || Math.max(expected.length, actual.length) > MAX_LENGTH;
  const first = asNumber(first_line) ?? 1;
  // Only a final newline that one text has and the other lacks is a difference to point at.
  const finalNewlineDiffers = !isClipped && expected.endsWith("\n") !== actual.endsWith("\n");
  for (const [lines, text] of /** @type {const} */ ([
    [left, expected],
    [right, actual],
  ])) {
    if (finalNewlineDiffers && text.endsWith("\n")) lines.push(`${lines.pop()}\n`);
  }

  const heads = [
    `${t("Expected")}${expected ? "" : t(" (nothing)")}`,
    `${t("Actual")}${actual ? "" : t(" (nothing)")}`,
  ];
  const label = t("Expected and actual output");
  return h(
    "div.diff",
    {},
    sideBySide(left, right, align(left, right), { label, heads, first, atOnce: 16 }),
    isClipped &&
      h("p.footnote", {}, t("Long texts are cut, so their last lines may only seem to differ.")),
  );
}

/**
 * Builds a table with a row for each pair of lines. `first` is the number of both texts' first line.
 * @param {string[]} left
 * @param {string[]} right
 * @param {import("./align.js").Pair[]} pairs
 * @param {{label: string, heads: string[], first: number, atOnce: number}} options
 */
export function sideBySide(left, right, pairs, { label, heads, first, atOnce }) {
  const row = (/** @type {import("./align.js").Pair} */ [l, r]) => {
    const [wanted, got] = [l === null ? undefined : left[l], r === null ? undefined : right[r]];
    return h(
      wanted === got ? "div.pair" : "div.pair.differs",
      { role: "row" },
      side("expected", l === null ? null : first + l, wanted, got),
      side("actual", r === null ? null : first + r, got, wanted),
    );
  };
  const cells = heads.map((head) => h("span", { role: "columnheader" }, head));
  return h(
    "div",
    { role: "table", "aria-label": label },
    h("div.heads", { role: "row" }, cells),
    paged(pairs, row, { atOnce, size: 200, noun: "line" }),
  );
}

/** @param {string} text */
function linesOf(text) {
  return text === "" ? [] : text.slice(0, MAX_LENGTH).replace(/\n$/, "").split("\n");
}

/**
 * @param {"expected" | "actual"} name
 * @param {number | null} lineNumber
 * @param {string | undefined} text
 * @param {string | undefined} other
 */
function side(name, lineNumber, text, other) {
  if (text === undefined) return h("div.side.absent", { role: "cell", "aria-label": t("No line") });
  const [start, difference, end] = isolateDifference(text, other ?? "");
  const sign = text === other ? "" : name === "expected" ? "−" : "+";
  const stressed = difference && h(name === "expected" ? "del" : "ins", {}, allVisible(difference));
  return h(
    `div.side.${name}`,
    { role: "cell" },
    h("span.gutter", {}, lineNumber),
    h("span.sign", {}, sign),
    h("code", {}, visible(start), stressed, visible(end)),
  );
}
