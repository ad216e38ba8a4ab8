// Lists a student's attempts, newest first.

import { h } from "../base/dom.js";
import { t } from "../base/words.js";
import { badge, card, table } from "../widgets/parts.js";
import { toPage } from "./addresses.js";
import { lateBadge, scoreOrDash, stateBadge, typed } from "./standing.js";
import { moment } from "./times.js";

/** @import { Attempt, Grade } from "../api/replies.js" */

/** @param {Attempt | undefined} attempt */
export function titleOf(attempt) {
  return attempt?.attempt ? t("Attempt {number}", { number: attempt.attempt }) : t("Not counted");
}

/**
 * @param {string} assignment
 * @param {Grade} grade
 * @param {number | null} shown The id of the submission that is open.
 * @param {boolean} isForStaff
 */
export function attemptsCard(assignment, grade, shown, isForStaff) {
  if (grade.attempts.length === 0) return null;
  const user = isForStaff ? grade.external_user_id : null;
  const row = (/** @type {Attempt} */ attempt) => {
    const { submission_id: id, state, handed_in_at: at, handed_in_by: by } = attempt;
    const link = {
      href: toPage(assignment, { user, attempt: id }),
      "aria-current": id === shown && "true",
    };
    const comparison = {
      href: toPage(assignment, { user, attempt: shown, against: id }),
      "aria-label": t("Compare with {attempt}", { attempt: titleOf(attempt) }),
    };
    const sender = by !== null && by !== grade.external_user_id && [" · ", typed(by)];
    const badges = [
      id === grade.submission_id &&
        state === "scored" &&
        grade.attempts.length > 1 &&
        badge("good", t("Counts")),
      state !== null && state !== "scored" && stateBadge(state),
      lateBadge(attempt),
      isForStaff && id !== shown && h("a", comparison, t("Compare")),
    ];
    const cells = [
      [h("a", link, titleOf(attempt)), h("small", {}, at && moment(at), sender)],
      h("span.badges", {}, badges),
      scoreOrDash(attempt.raw_score),
    ];
    return { key: id ?? "", cells };
  };
  const columns = [t("Attempt"), t("Notes"), `${t("Score")}.number`];
  return card(t("Attempts"), "", table(columns, grade.attempts.map(row).reverse()));
}
