// Shows what has changed between two attempts: the tests' scores, and the lines of their files.

import { load } from "../api/live.js";
import { h } from "../base/dom.js";
import { clipped } from "../base/format.js";
import { t } from "../base/words.js";
import { align } from "../submission/align.js";
import { sideBySide } from "../submission/diff.js";
import { fold, paged } from "../widgets/lazy.js";
import { card, empty, table } from "../widgets/parts.js";
import { visible } from "../widgets/visible.js";
import { titleOf } from "./attempts.js";
import { scoreOrDash, typed } from "./standing.js";

/** @import { Attempt, Detail } from "../api/replies.js" */
/** @import { Pair } from "../submission/align.js" */

const CONTEXT_LINES = 3;
const OPEN_FILES = 3;
const MAX_LINE_LENGTH = 2000;
/** Aligning takes a cell for each pair of lines. Beyond this, lines are paired in their order. */
const MAX_CELLS = 9_000_000;

/**
 * @param {HTMLElement} root
 * @param {Attempt[]} attempts Two of them, in any order.
 * @param {AbortSignal} signal
 */
export async function showComparison(root, attempts, signal) {
  const inOrder = attempts.toSorted(
    (one, other) => (one.submission_id ?? 0) - (other.submission_id ?? 0),
  );
  const heads = inOrder.map(titleOf);
  root.replaceChildren(h("h2.title", { tabindex: -1 }, heads.join(" → ")));
  const loaded = inOrder.map(({ submission_id }) => load(`/submissions/${submission_id}`, signal));
  const [older, newer] = /** @type {[Detail, Detail]} */ (await Promise.all(loaded));
  root.append(scoresCard(older, newer, heads), filesCard(older, newer, heads));
}

/**
 * Lists each key whose value differs, with its old and its new one.
 * @template T
 * @param {Record<string, T>} before
 * @param {Record<string, T>} after
 */
function differences(before, after) {
  const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  const all = [...new Set([...now.keys(), ...old.keys()])];
  return all
    .map((key) => ({ key, from: old.get(key), to: now.get(key) }))
    .filter(({ from, to }) => from !== to);
}

/**
 * @param {Detail} older
 * @param {Detail} newer
 * @param {string[]} heads
 */
function scoresCard(older, newer, heads) {
  const rows = differences(older.score_vector ?? {}, newer.score_vector ?? {}).map(
    ({ key, from, to }) => ({
      key,
      cells: [typed(key), scoreOrDash(from ?? null), scoreOrDash(to ?? null)],
    }),
  );
  const columns = [t("Tests"), ...heads.map((head) => `${head}.number`)];
  const totals = `${scoreOrDash(older.final_score)} → ${scoreOrDash(newer.final_score)}`;
  return card(
    t("Score"),
    totals,
    rows.length > 0 ? table(columns, rows) : empty(t("Nothing differs.")),
  );
}

/**
 * @param {Detail} older
 * @param {Detail} newer
 * @param {string[]} heads
 */
function filesCard(older, newer, heads) {
  const binary = new Set([...(older.base64_files ?? []), ...(newer.base64_files ?? [])]);
  const changed = differences(older.submission_files, newer.submission_files);
  let toOpen = OPEN_FILES;
  const entry = (/** @type {(typeof changed)[number]} */ { key, from, to }) =>
    fold(h("code.name", {}, visible(key)), toOpen-- > 0, () => {
      if (binary.has(key)) return empty(t("This file is not text."));
      const [left, right] = [linesOf(from), linesOf(to)];
      const pairs = aroundChanges(left, right);
      if (pairs.length === 0) return empty(t("Its lines are the same."));
      return h(
        "div.diff.changes",
        {},
        sideBySide(left, right, pairs, { label: key, heads, first: 1, atOnce: 100 }),
      );
    });
  const list = h("div.files", {}, paged(changed, entry, { size: 50, noun: "file" }));
  return card(t("Files"), "", changed.length > 0 ? list : empty(t("Nothing differs.")));
}

/** @param {string | undefined} text */
function linesOf(text) {
  return text
    ? text
        .replace(/\r?\n$/, "")
        .split(/\r?\n/)
        .map((line) => clipped(line, MAX_LINE_LENGTH))
    : [];
}

/**
 * Pairs the lines that differ, and a few around them.
 * @param {string[]} left
 * @param {string[]} right
 */
function aroundChanges(left, right) {
  const shorter = Math.min(left.length, right.length);
  let [same, sameAtEnd] = [0, 0];
  while (same < shorter && left[same] === right[same]) same++;
  while (same + sameAtEnd < shorter && left.at(-1 - sameAtEnd) === right.at(-1 - sameAtEnd))
    sameAtEnd++;
  const [start, end] = [Math.max(0, same - CONTEXT_LINES), Math.max(0, sameAtEnd - CONTEXT_LINES)];
  const [old, now] = [left.slice(start, left.length - end), right.slice(start, right.length - end)];
  /** @type {(_: unknown, index: number) => Pair} */
  const inOrder = (_, index) => [
    index < old.length ? index : null,
    index < now.length ? index : null,
  ];
  const pairs =
    old.length * now.length <= MAX_CELLS
      ? align(old, now)
      : Array.from({ length: Math.max(old.length, now.length) }, inOrder);
  const differs = (/** @type {Pair} */ [l, r]) => l === null || r === null || old[l] !== now[r];
  return pairs
    .filter((_, index) =>
      pairs.slice(Math.max(0, index - CONTEXT_LINES), index + CONTEXT_LINES + 1).some(differs),
    )
    .map(
      (pair) => /** @type {Pair} */ (pair.map((index) => (index === null ? null : index + start))),
    );
}
