// Shows where a student stands in an assignment: their dates, their grade, and how it came about.

import { h } from "../base/dom.js";
import { number } from "../base/format.js";
import { t } from "../base/words.js";
import { badge, card, table, tiles } from "../widgets/parts.js";
import { visible } from "../widgets/visible.js";
import { distance, moment } from "./times.js";

/** @import { Adjustment, Attempt, AttemptState, Grade, Outline } from "../api/replies.js" */
/** @import { Tone } from "../widgets/parts.js" */

/** @type {Record<AttemptState, [Tone, import("../base/words.js").Text]>} */
const STATES = {
  scored: ["good", "Graded"],
  waiting: ["busy", "Being graded"],
  cancelled: ["idle", "Cancelled"],
  refused: ["bad", "Not accepted"],
  assignment_fault: ["bad", "No score"],
  platform_fault: ["bad", "No score"],
};

/**
 * A missing score must never look like a zero.
 * @param {number | null} score
 */
export const scoreOrDash = (score) => (score === null ? "–" : number(score));

/**
 * Shows what a user has typed, apart from the direction of the text around it.
 * @param {string} text
 */
export const typed = (text) => h("bdi", {}, visible(text));

/** @param {AttemptState} state */
export const stateBadge = (state) => badge(STATES[state][0], t(STATES[state][1]));

/** @param {Attempt} attempt */
export function lateBadge({ late, penalty }) {
  return late && badge("warn", penalty > 0 ? `${t("Late")} −${number(penalty)}%` : t("Late"));
}

/** @param {Grade} grade */
export function remarks(grade) {
  const hasHandedIn = grade.submission_id !== null || grade.attempts.length > 0;
  const badges = [
    !hasHandedIn && badge("idle", t("Not handed in")),
    grade.withheld && hasHandedIn && badge("good", t("Handed in")),
    lateBadge(grade),
    grade.extension && badge("busy", t("Extension")),
    grade.adjustment && badge("busy", t("Adjusted")),
    grade.incomplete && badge("warn", t("Incomplete")),
    grade.unscored && stateBadge(grade.unscored.state),
    grade.on_roster === false && badge("bad", t("Not on the roster")),
  ];
  return h("span.badges", {}, badges);
}

/**
 * @param {Outline} outline
 * @param {Grade} grade
 */
export function standingTiles(outline, { terms, attempts_used, grade, withheld, incomplete }) {
  /** @type {(label: string, time: string | null) => [string, string, string]} */
  const date = (label, time) => [
    label,
    time ? moment(time) : "–",
    time ? distance(time) : t("No limit"),
  ];
  const most = terms.max_attempts;
  const used =
    most === null
      ? number(attempts_used)
      : t("{part} of {whole}", { part: attempts_used, whole: most });
  const later =
    outline.hidden_results === "after_close"
      ? "Shown after the close"
      : "Shown once staff release it";
  return tiles([
    date(t("Due"), terms.due_at),
    date(t("Closes"), terms.closes_at),
    [
      t("Attempts"),
      used,
      t(outline.counts === "best" ? "The best one counts" : "The latest one counts"),
    ],
    [
      t("Grade"),
      scoreOrDash(grade),
      t(withheld ? later : incomplete ? "So far, out of 100" : "Out of 100"),
    ],
  ]);
}

/** @param {Adjustment} adjustment */
export function changeOf({ score, points }) {
  if (score !== null) return `= ${number(score)}`;
  return points === null ? t("Removed") : `${points < 0 ? "−" : "+"}${number(Math.abs(points))}`;
}

/**
 * Returns nothing if the grade is simply the tests' score.
 * @param {Grade} grade
 */
export function breakdownCard({ grade, raw_score, manual, penalty, adjustment, attempt }) {
  if (grade === null || (manual.length === 0 && penalty === 0 && !adjustment)) return null;
  const left = manual.reduce((points, item) => points - item.out_of, 100);
  const outOf = (/** @type {number | null} */ part, /** @type {number} */ whole) =>
    t("{part} of {whole}", { part: scoreOrDash(part), whole: number(whole) });
  const remark = (/** @type {string} */ text) => h("small.typed", {}, typed(text));
  const lines = [
    raw_score !== null && [t("Tests"), outOf((raw_score * left) / 100, left)],
    ...manual.map(({ name, points, out_of, comment }) => [
      [typed(name), remark(points === null ? t("Not scored yet") : comment)],
      outOf(points, out_of),
    ]),
    penalty > 0 && [t("Late"), `−${number(penalty)}%`],
    adjustment && [[t("Adjustment"), remark(adjustment.reason)], changeOf(adjustment)],
    [h("strong", {}, t("Grade")), h("strong", {}, number(grade))],
  ];
  const rows = lines.filter(Array.isArray).map((cells, key) => ({ key, cells }));
  const aside = attempt !== null && t("Attempt {number}", { number: attempt });
  return card(
    t("How the grade came about"),
    aside,
    table([t("Part"), `${t("Points")}.number`], rows),
  );
}
