// Builds the small pieces that pages are made of, such as cards, badges and tables.

import { h, svg } from "../base/dom.js";

/** @import { Child } from "../base/dom.js" */
/** @typedef {"good" | "warn" | "bad" | "busy" | "idle"} Tone */

/**
 * Builds a page's heading, and sets the title of the browser's tab to match.
 * @param {string} title
 * @param {Child[]} extras
 */
export function pageHead(title, ...extras) {
  document.title = `${title} · gradefleet`;
  return h("div.page-head", {}, h("h1", { tabindex: -1 }, title), ...extras);
}

/**
 * @param {string} title
 * @param {Child} aside
 * @param {Child[]} content
 */
export function card(title, aside, ...content) {
  const head = h("header", {}, h("h2", {}, title), h("div.aside", {}, aside));
  return h("section.card", { "aria-label": title, "data-key": title }, head, ...content);
}

/**
 * @param {Tone} tone
 * @param {string} label
 */
export const badge = (tone, label) => h(`span.badge.${tone}`, {}, label);

/**
 * @param {Tone} tone
 * @param {string} headline
 * @param {Child[]} more
 */
export function notice(tone, headline, ...more) {
  return h(`p.notice.${tone}`, {}, h("strong", {}, headline), " ", ...more);
}

/** @param {Child[]} text */
export const empty = (...text) => h("p.empty", {}, ...text);

/** @param {[label: string, value: string, note: string][]} figures */
export function tiles(figures) {
  const tile = (/** @type {string[]} */ [label, value, note]) =>
    h("div", {}, h("dt", {}, label), h("dd.figure", {}, value), h("dd.muted", {}, note));
  return h("dl.tiles", {}, figures.map(tile));
}

/**
 * Builds a list of labelled values, and leaves out the labels that have no value.
 * @param {[label: string, value: Child][]} pairs
 */
export function definitionList(pairs) {
  const entry = (/** @type {[string, Child]} */ [label, value]) =>
    h("div", { "data-key": label }, h("dt", {}, label), h("dd", {}, value));
  return h("dl.definitions", {}, pairs.filter(([, value]) => value).map(entry));
}

/**
 * @param {string[]} columns Headings, each with an optional class: `Waiting.number`.
 * @param {{key: string | number, cells: Child[]}[]} rows
 */
export function table(columns, rows) {
  const heads = columns.map((column) => column.split("."));
  const head = heads.map(([label, kind]) => h("th", { scope: "col", class: kind }, label));
  const body = rows.map(({ key, cells }) =>
    h(
      "tr",
      { "data-key": key },
      cells.map((cell, index) => h("td", { class: heads[index]?.[1] }, cell)),
    ),
  );
  return h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
}

/**
 * Draws a bar for a share from 0 to 1. Screen readers skip it, because a number beside it says the
 * same.
 * @param {Tone} tone
 * @param {number} share
 * @param {number} [start]
 */
export function meter(tone, share, start = 0) {
  const bar = svg("rect", { x: percent(start), width: percent(share), height: "100%", rx: 2 });
  return svg(`svg.meter.${tone}`, { "aria-hidden": "true" }, bar);
}

/** @param {number} share */
export const percent = (share) => `${(Math.min(Math.max(share || 0, 0), 1) * 100).toFixed(2)}%`;

/** @type {Record<Tone, string>} */
const MARKS = {
  good: "M5 8.3l2.1 2.1L11 6",
  bad: "M5.7 5.7l4.6 4.6m0-4.6l-4.6 4.6",
  warn: "M8 4.8v3.7m0 2.6v.1",
  busy: "M8 1.5a6.5 6.5 0 0 1 6.5 6.5",
  idle: "",
};

/**
 * Draws a status icon. Each tone has its own shape, so colour is never the only sign.
 * @param {Tone} tone
 * @param {string} label
 */
export function mark(tone, label) {
  return svg(
    `svg.mark.${tone}`,
    { viewBox: "0 0 16 16", role: "img", "aria-label": label },
    svg("circle", { cx: 8, cy: 8, r: 6.5 }),
    svg("path", { d: MARKS[tone] }),
  );
}
