// Shows staff an assignment's class as a table, with what they can do for all of it.

import { readJson } from "../api/http.js";
import { load } from "../api/live.js";
import { h, patch } from "../base/dom.js";
import { number } from "../base/format.js";
import { sleep } from "../base/timing.js";
import { t } from "../base/words.js";
import { actionForm, field } from "../widgets/form.js";
import { card, empty, pageHead, table, tiles } from "../widgets/parts.js";
import { pathOf, toPage } from "./addresses.js";
import { downloadButtons } from "./download.js";
import { present } from "./page.js";
import { regradeCard } from "./regrade.js";
import { remarks, scoreOrDash, typed } from "./standing.js";
import { distance, moment } from "./times.js";

/** @import { Grade, Outline } from "../api/replies.js" */

const REFRESH_MS = 10_000;

/**
 * @param {HTMLElement} root
 * @param {string} assignment
 * @param {AbortSignal} signal
 */
export async function showClass(root, assignment, signal) {
  const path = pathOf("assignments", assignment);
  /** @type {Outline} */
  const outline = await load(path, signal);
  /** @type {Grade[]} */
  let grades = [];
  let wanted = "";
  const [top, list] = [h("div"), h("div")];
  const draw = () => {
    patch(top, classTiles(outline, grades));
    patch(list, classTable(outline, grades, wanted));
  };
  const refresh = async () => {
    ({ grades } = /** @type {{grades: Grade[]}} */ (await load(`${path}/grades`, signal)));
    draw();
  };
  const search = field(t("Find a student"), { type: "search" });
  search.addEventListener("input", ({ target }) => {
    wanted = /** @type {HTMLInputElement} */ (target).value;
    draw();
  });
  await refresh();
  const names = new Map(grades.map((it) => [it.external_user_id, it.name]));
  const regrade =
    outline.is_active &&
    regradeCard(path, signal, refresh, (it) => names.get(it.external_user_id) ?? it.username);
  present(
    root,
    pageHead(assignment, downloadButtons(path, assignment, signal)),
    top,
    card(t("Class"), search, list),
    h(
      "div.halves",
      {},
      regrade,
      outline.hidden_results !== "at_once" && releaseCard(outline, path, signal),
    ),
  );
  for (;;) {
    await sleep(REFRESH_MS, signal);
    await refresh();
  }
}

/**
 * @param {Outline} outline
 * @param {Grade[]} grades
 */
function classTiles({ terms: { due_at } }, grades) {
  const handedIn = grades.filter(({ submission_id }) => submission_id !== null).length;
  const complete = grades.flatMap(({ grade, incomplete }) =>
    grade === null || incomplete ? [] : [grade],
  );
  const mean =
    complete.length > 0 ? complete.reduce((sum, grade) => sum + grade) / complete.length : null;
  const late = grades.filter(({ late }) => late).length;
  return tiles([
    [t("Due"), due_at ? moment(due_at) : "–", due_at ? distance(due_at) : t("No limit")],
    [
      t("Handed in"),
      t("{part} of {whole}", { part: number(handedIn), whole: number(grades.length) }),
      `${t("Late")}: ${number(late)}`,
    ],
    [
      t("Incomplete"),
      number(grades.filter(({ incomplete }) => incomplete).length),
      t("With items to score"),
    ],
    [t("Mean"), scoreOrDash(mean), t("Of the complete grades")],
  ]);
}

/**
 * Reduces a text to what a search compares, which is neither case nor accents.
 * @param {string} text
 */
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/**
 * @param {Outline} outline
 * @param {Grade[]} grades
 * @param {string} wanted
 */
function classTable({ external_assignment_id: assignment }, grades, wanted) {
  const words = plain(wanted.trim());
  const found = grades.filter((it) =>
    plain(`${it.name} ${it.external_user_id} ${it.team ?? ""}`).includes(words),
  );
  if (found.length === 0) return empty(t("There is nobody to show."));
  const rows = found.map((grade) => {
    const { external_user_id: user, name, team, handed_in_at: at } = grade;
    const cells = [
      [
        h("a", { href: toPage(assignment, { user }) }, typed(name)),
        h("small", {}, typed(user), team && [" · ", typed(team)]),
      ],
      at ? moment(at) : "–",
      number(grade.attempts_used),
      scoreOrDash(grade.raw_score),
      remarks(grade),
      h("strong", {}, scoreOrDash(grade.grade)),
    ];
    return { key: user, cells };
  });
  const numbers = [`${t("Attempts")}.wide number`, `${t("Score")}.wide number`];
  return table(
    [
      t("Student"),
      `${t("Handed in")}.wide`,
      ...numbers,
      `${t("Notes")}.notes`,
      `${t("Grade")}.number`,
    ],
    rows,
  );
}

/**
 * @param {Outline} outline
 * @param {string} path
 * @param {AbortSignal} signal
 */
function releaseCard({ released, hidden_results }, path, signal) {
  const [state, action] = [h("p", { role: "status" }), h("button")];
  const draw = () => {
    const until =
      hidden_results === "after_close"
        ? "Students see their hidden tests and grades once it has closed for them."
        : "Students do not see their hidden tests and grades yet.";
    state.textContent = t(released ? "Students see their hidden tests and grades." : until);
    action.textContent = t(released ? "Withhold them again" : "Release them now");
  };
  draw();
  const form = actionForm([state, action], async () => {
    await readJson(`${path}/release`, signal, { method: released ? "DELETE" : "PUT" });
    released = !released;
    draw();
    return "";
  });
  return card(t("Hidden tests"), "", form);
}
