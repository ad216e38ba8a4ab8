// Lists the reader's assignments by course, each with its due date.

import { load } from "../api/live.js";
import { h } from "../base/dom.js";
import { t } from "../base/words.js";
import { badge, card, empty, pageHead, table } from "../widgets/parts.js";
import { pathOf, toPage } from "./addresses.js";
import { downloadButtons } from "./download.js";
import { present } from "./page.js";
import { remarks, scoreOrDash, typed } from "./standing.js";
import { distance, isPast, moment, ownZone } from "./times.js";

/** @import { Grade, Outline, Terms } from "../api/replies.js" */

const PAGE_SIZE = 500;

/**
 * @param {HTMLElement} root
 * @param {string | null} student The reader's id, unless they are staff.
 * @param {AbortSignal} signal
 */
export async function showAssignments(root, student, signal) {
  /** @type {Outline[]} */
  const outlines = [];
  for (let offset = 0; offset === outlines.length; offset += PAGE_SIZE) {
    outlines.push(
      .../** @type {Outline[]} */ (
        await load(`/assignments?limit=${PAGE_SIZE}&offset=${offset}`, signal)
      ),
    );
  }
  const row = async (
    /** @type {Outline} */ { external_assignment_id: key, course, terms, is_active },
  ) => {
    /** @type {Grade | null} */
    const grade =
      student === null ? null : await load(pathOf("assignments", key, "grades", student), signal);
    const own = grade?.terms ?? terms;
    const cells = [
      [
        h("a", { href: toPage(key, {}) }, typed(key)),
        own.due_at && h("small.narrow", {}, moment(own.due_at)),
      ],
      own.due_at ? [moment(own.due_at), h("small", {}, distance(own.due_at))] : "–",
      h(
        "span.badges",
        {},
        is_active ? windowBadge(own) : badge("idle", t("Inactive")),
        grade && remarks(grade),
      ),
    ];
    return { key, course, cells: grade ? [...cells, scoreOrDash(grade.grade)] : cells };
  };
  const rows = await Promise.all(outlines.map(row));
  const columns = [
    t("Assignment"),
    `${t("Due")}.wide`,
    t("Notes"),
    ...(student === null ? [] : [`${t("Grade")}.number`]),
  ];
  const courseCard = (/** @type {string | null} */ course) =>
    card(
      course ?? t("No course"),
      student === null &&
        course !== null &&
        downloadButtons(pathOf("courses", course), course, signal),
      table(
        columns,
        rows.filter((it) => it.course === course),
      ),
    );
  present(
    root,
    pageHead(t("Assignments")),
    ...[...new Set(rows.map(({ course }) => course))].map(courseCard),
    rows.length === 0 && h("div.card", {}, empty(t("There is no assignment yet."))),
    h("p.muted", {}, t("Times are in your own time zone, {zone}.", { zone: ownZone })),
  );
}

/** @param {Terms} terms */
function windowBadge({ opens_at, closes_at }) {
  if (opens_at && !isPast(opens_at)) return badge("idle", t("Not open yet"));
  return isPast(closes_at) ? badge("idle", t("Closed")) : badge("good", t("Open"));
}
