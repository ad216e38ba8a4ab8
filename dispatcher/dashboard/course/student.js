// Shows staff one student's work on an assignment, with the forms that decide their grade.

import { load } from "../api/live.js";
import { h, patch } from "../base/dom.js";
import { t } from "../base/words.js";
import { foldedCard } from "../submission/result.js";
import { empty, pageHead, table } from "../widgets/parts.js";
import { pathOf, toPage } from "./addresses.js";
import { showAttempt } from "./attempt.js";
import { attemptsCard, titleOf } from "./attempts.js";
import { showComparison } from "./comparison.js";
import { adjustmentCard, extensionCard, manualCard } from "./decisions.js";
import { goTo, present } from "./page.js";
import { breakdownCard, changeOf, remarks, standingTiles, typed } from "./standing.js";
import { moment } from "./times.js";
import { uploadForm } from "./upload.js";

/** @import { Adjustment, Grade, Outline, RequiredFiles } from "../api/replies.js" */

/**
 * @param {HTMLElement} root
 * @param {string} assignment
 * @param {string} user
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 */
export async function showStudent(root, assignment, user, query, signal) {
  const path = pathOf("assignments", assignment);
  const loadGrade = () =>
    /** @type {Promise<Grade>} */ (load(path + pathOf("grades", user), signal));
  /** @type {[Outline, Grade]} */
  const [outline, first] = await Promise.all([load(path, signal), loadGrade()]);
  const attemptWith = (/** @type {unknown} */ id) =>
    first.attempts.find((it) => `${it.submission_id}` === `${id}`);
  const [asked, other] = [query.get("attempt"), query.get("against")].map(attemptWith);
  const shown = asked ?? attemptWith(first.submission_id);
  const id = shown?.submission_id ?? null;

  const [badges, top, records, manual, history] = [
    h("span"),
    h("div"),
    h("div.stack"),
    h("div"),
    h("div"),
  ];
  let scored = /** @type {number | null | undefined} */ (undefined);
  const draw = async (/** @type {Grade} */ grade) => {
    patch(badges, remarks(grade));
    patch(top, standingTiles(outline, grade));
    patch(records, attemptsCard(assignment, grade, id, true), breakdownCard(grade));
    // An extension or a new result can make another attempt the one that counts.
    const counting = grade.raw_score === null ? null : grade.submission_id;
    if (scored !== counting) manual.replaceChildren(manualCard({ ...context, grade }) || "");
    scored = counting;
    patch(history, await historyTable(path, user, signal));
  };
  const refresh = async () => draw(await loadGrade());
  const context = { outline, grade: first, signal, refresh };
  await draw(first);

  const handIn = outline.is_active && (await handInCard(assignment, user, signal));
  const side = h(
    "div.stack",
    {},
    records,
    manual,
    extensionCard(context),
    adjustmentCard(context, history),
    handIn,
  );
  const detail = h("div.stack", {}, h("div.card", {}, empty(t("Not handed in"))));
  const back = h(
    "a.button",
    { href: toPage(assignment, {}) },
    t("The class of {assignment}", { assignment }),
  );
  present(
    root,
    pageHead(first.name, h("span.muted", {}, typed(user)), badges, back),
    top,
    h("div.columns", {}, side, detail),
  );

  if (!shown || id === null) return;
  const drawn = other
    ? showComparison(detail, [shown, other], signal)
    : showAttempt(detail, titleOf(shown), id, signal);
  if (asked) goTo(detail);
  await drawn;
  if (shown.state === "waiting") await refresh();
}

/**
 * @param {string} path
 * @param {string} user
 * @param {AbortSignal} signal
 */
async function historyTable(path, user, signal) {
  /** @type {{history: (Adjustment & {external_user_id: string})[]}} */
  const { history } = await load(`${path}/adjustments`, signal);
  const rows = history
    .filter(({ external_user_id }) => external_user_id === user)
    .map((it, key) => ({
      key,
      cells: [
        [typed(it.reason), h("small", {}, moment(it.at), it.by && [" · ", typed(it.by)])],
        changeOf(it),
      ],
    }));
  return rows.length > 0 && table([t("History"), `${t("Change")}.number`], rows.reverse());
}

/**
 * @param {string} assignment
 * @param {string} user
 * @param {AbortSignal} signal
 */
async function handInCard(assignment, user, signal) {
  /** @type {RequiredFiles} */
  const required = await load(pathOf("assignments", assignment, "required-files"), signal);
  const open = (/** @type {number} */ attempt) => {
    location.hash = toPage(assignment, { user, attempt });
  };
  return foldedCard(t("Hand in for this student"), "", false, () =>
    uploadForm({ assignment, user, required }, signal, open),
  );
}
