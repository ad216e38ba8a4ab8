// Shows a student one assignment: its dates, the form for handing in, and their attempts.

import { load } from "../api/live.js";
import { h, patch } from "../base/dom.js";
import { number } from "../base/format.js";
import { sleep } from "../base/timing.js";
import { t } from "../base/words.js";
import { card, notice, pageHead } from "../widgets/parts.js";
import { pathOf, toPage } from "./addresses.js";
import { showAttempt } from "./attempt.js";
import { attemptsCard, titleOf } from "./attempts.js";
import { goTo, present } from "./page.js";
import { breakdownCard, standingTiles, typed } from "./standing.js";
import { hoursSince, isPast, moment } from "./times.js";
import { uploadForm } from "./upload.js";

/** @import { Grade, Outline, RequiredFiles } from "../api/replies.js" */

const REFRESH_MS = 15_000;

/**
 * @param {HTMLElement} root
 * @param {string} assignment
 * @param {string} user
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 */
export async function showHandIn(root, assignment, user, query, signal) {
  const path = pathOf("assignments", assignment);
  const loadGrade = () =>
    /** @type {Promise<Grade>} */ (load(path + pathOf("grades", user), signal));
  /** @type {[Outline, RequiredFiles, Grade]} */
  let [outline, required, grade] = await Promise.all([
    load(path, signal),
    load(`${path}/required-files`, signal),
    loadGrade(),
  ]);
  const asked = grade.attempts.find(
    ({ submission_id }) => `${submission_id}` === query.get("attempt"),
  );
  const shown = asked ?? grade.attempts.at(-1);
  const id = shown?.submission_id ?? null;

  const form = uploadForm({ assignment, user, required }, signal, (attempt) => {
    location.hash = toPage(assignment, { attempt });
  });
  const [top, records, detail] = [h("div.stack"), h("div.stack"), h("div.stack")];
  const handIn = card(t("Your work"), "", form, rules(outline));
  const draw = () => {
    const barrier = barrierOf(grade);
    patch(
      top,
      standingTiles(outline, grade),
      barrier ? notice("idle", barrier) : latenessNotice(outline, grade),
    );
    patch(records, breakdownCard(grade), attemptsCard(assignment, grade, id, false));
    handIn.hidden = barrier !== null;
  };
  draw();
  const who = h(
    "span.muted",
    {},
    typed(grade.name),
    outline.per_team && grade.team && [" · ", typed(grade.team)],
  );
  present(
    root,
    pageHead(assignment, who),
    top,
    h("div.columns", {}, h("div.stack", {}, handIn, records), detail),
  );

  if (id !== null) {
    const graded = showAttempt(detail, titleOf(shown), id, signal);
    if (asked) goTo(detail);
    await graded;
    if (shown?.state === "waiting") grade = await loadGrade();
  }
  // The time that is left runs on, and staff may grant an extension or release the grades.
  for (;;) {
    draw();
    await sleep(REFRESH_MS, signal);
    const wasWithheld = grade.withheld;
    grade = await loadGrade();
    if (id !== null && wasWithheld !== grade.withheld)
      await showAttempt(detail, titleOf(shown), id, signal);
  }
}

/** @param {Grade} grade */
function barrierOf({ terms: { opens_at, closes_at, max_attempts }, attempts_used }) {
  if (opens_at && !isPast(opens_at))
    return t("This assignment opens on {time}.", { time: moment(opens_at) });
  if (isPast(closes_at)) return t("This assignment has closed.");
  return attempts_used >= (max_attempts ?? Infinity) ? t("You have used all your attempts.") : null;
}

/**
 * @param {Outline} outline
 * @param {Grade} grade
 */
function latenessNotice({ late_penalties, counts }, { terms: { due_at }, attempts_used }) {
  if (!due_at || !isPast(due_at)) return null;
  const step = late_penalties.findLast(({ after_hours }) => hoursSince(due_at) > after_hours);
  const cost =
    step &&
    t("Work that you hand in now loses {percent}% of its score.", {
      percent: number(step.percent),
    });
  const replaces =
    counts === "latest" && attempts_used > 0 && t("It takes the place of your earlier attempt.");
  return notice("warn", t("The due date has passed."), cost, " ", replaces);
}

/** @param {Outline} outline */
function rules({ late_penalties, manual_items }) {
  const steps = late_penalties.map(({ after_hours, percent }) =>
    t(after_hours > 0 ? "More than {hours} h late: −{percent}%" : "Late: −{percent}%", {
      hours: number(after_hours),
      percent: number(percent),
    }),
  );
  const items = manual_items.map(
    ({ name, points, description }) =>
      `${t("Staff score {name}, out of {points}.", { name, points: number(points) })} ${description ?? ""}`,
  );
  const lines = [...steps, ...items].map((line) => h("li", {}, line));
  return lines.length > 0 && h("ul.rules", {}, lines);
}
