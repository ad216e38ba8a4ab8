// Draws the Markdown that reports are written in. Anything else stays as it was typed, and a link
// is shown with its address and cannot be followed.

import { h } from "../base/dom.js";
import { clipped } from "../base/format.js";
import { paged } from "./lazy.js";
import { verbatim, visible } from "./visible.js";

/** @typedef {{kind: "code" | "heading" | "list" | "paragraph", lines: string[]}} Block */

const INLINE = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<!`)(?<ticks>`+)(?!`)(?<code>.+?)(?<!`)\k<ticks>(?!`)/,
    /\*\*(?<strong>[^*]+)\*\*/,
    /\[(?<label>(?:\\.|[^\\[\]])*)\]\((?<url>[^\s()]+)\)/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);

/** @param {string} text */
export function markdown(text) {
  return h("div.prose", {}, paged(blocksOf(text), drawBlock, { size: 200, noun: "paragraph" }));
}

/** @param {string} text */
function blocksOf(text) {
  /** @type {Block[]} */
  const blocks = [];
  /** @type {Block | undefined} */
  let open;
  let fence = "";
  for (const line of text.split("\n")) {
    if (fence) {
      if (line.trimEnd() === fence) [fence, open] = ["", undefined];
      else open?.lines.push(line);
      continue;
    }
    fence = /^(`{3,})[^`]*$/.exec(line)?.[1] ?? "";
    const marker = /^(#{1,6}|-) /.exec(line)?.[0] ?? "";
    const kind = fence ? "code" : marker === "- " ? "list" : marker ? "heading" : "paragraph";
    if (line.trim() === "") {
      open = undefined;
      continue;
    }
    if (open?.kind !== kind || kind === "heading") {
      open = { kind, lines: [] };
      blocks.push(open);
    }
    if (!fence) open.lines.push(kind === "list" ? line.slice(marker.length) : line);
  }
  return blocks;
}

/** @param {Block} block */
function drawBlock({ kind, lines }) {
  const text = lines.join("\n");
  if (kind === "code") return verbatim(text);
  if (kind === "paragraph") return h("p", {}, inline(text));
  if (kind === "list") {
    const item = (/** @type {string} */ line) => h("li", {}, inline(line));
    return h("ul", {}, paged(lines, item, { size: 200, noun: "item" }));
  }
  // The page's title and its cards already use the first two levels of heading.
  const level = text.indexOf(" ");
  return h(`h${Math.min(level + 2, 6)}`, {}, inline(text.slice(level + 1)));
}

/**
 * @param {string} whole
 * @returns {(Node | string)[]}
 */
function inline(whole) {
  const text = clipped(whole, 10_000);
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(INLINE)) {
    const { escaped, code, strong, label = "", url } = match.groups ?? {};
    parts.push(...visible(text.slice(done, match.index)));
    if (escaped) parts.push(escaped);
    else if (code) parts.push(h("code", {}, visible(code.replace(/^ (.+) $/, "$1"))));
    else if (strong) parts.push(h("strong", {}, inline(strong)));
    else parts.push(...inline(label), " (", h("code", {}, url), ")");
    done = match.index + match[0].length;
  }
  return [...parts, ...visible(text.slice(done))];
}
