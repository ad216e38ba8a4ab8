// Shows who sent a submission, its score, and why it failed if it did.

import { h } from "../base/dom.js";
import { clipped, dateTime, duration, number, parseTime } from "../base/format.js";
import { toAssignment, toSubmissions } from "../base/routes.js";
import { definitionList, meter, notice } from "../widgets/parts.js";
import { isFinal, scoreText, toneOf } from "../widgets/status.js";
import { recordedSteps } from "./steps.js";

/** @import { Detail } from "../api/replies.js" */

/**
 * @param {Detail} detail
 * @param {string} lane
 */
export function summaryCard(detail, lane) {
  const { external_assignment_id: assignment, external_user_id: user, final_score } = detail;
  const { submitted_at, graded_at, environment: image } = detail;
  const score = [
    h("span.figure", {}, scoreText(detail), final_score !== null && h("small", {}, " / 100")),
    final_score !== null && meter(toneOf(final_score), final_score / 100),
  ];
  const took = graded_at && !detail.external && parseTime(graded_at) - parseTime(submitted_at);
  return h(
    "section.card.summary",
    { "aria-label": "Summary" },
    h("div.final", {}, h("span.label", {}, "Score"), score),
    definitionList([
      [
        "User",
        user &&
          h("a", { href: toSubmissions({ user }), title: `User id ${user}` }, detail.username),
      ],
      ["Assignment", assignment && h("a", { href: toAssignment(assignment) }, assignment)],
      ["Language", detail.language],
      ["Image", image && h("code", { title: image.digest }, image.image.split("@")[0])],
      ["Lane", lane],
      ["Submitted", dateTime(submitted_at)],
      ["Result after", took ? duration(took) : ""],
      ["Request", h("code", {}, detail.request_id)],
      ["Resent from", detail.resent_from && h("code", {}, detail.resent_from)],
    ]),
  );
}

/** @param {Detail} detail */
export function outcomeNotice(detail) {
  const { status, fault, refusal, queue_position } = detail;
  if (status === "pending" && queue_position) {
    return notice(
      "idle",
      "Waiting for a worker.",
      `It is number ${number(queue_position)} in the queue.`,
    );
  }
  if (!isFinal(detail)) return null;
  if (detail.cancelled) return notice("idle", "It was cancelled, so there is no score.", "");
  if (detail.external)
    return notice("idle", "Graded elsewhere.", "This is the result as it was sent.");
  if (refusal) {
    return notice("bad", "The request was refused, so there is no score.", clipped(refusal, 2000));
  }
  const cause = clipped(recordedSteps(detail.pipeline_execution).at(-1)?.message ?? "", 2000);
  const resend = `gradefleet dead-letters retry ${shellWord(detail.request_id)}`;
  switch (fault) {
    case "student":
      return notice("warn", "The fault is the student's, so the score is 0.", cause);
    case "assignment":
      return notice("bad", "The fault is the assignment's, so there is no score.", cause);
    case "platform":
      return notice(
        "bad",
        "The fault is the platform's, so there is no score.",
        cause,
        h("span.remedy", {}, "Resend it with ", h("code", {}, resend)),
      );
    default:
      return null;
  }
}

/**
 * Quotes text for a shell. The sender chooses a request's id, and it goes into a command that
 * people paste.
 * @param {string} text
 */
function shellWord(text) {
  return /^\w[\w.:-]*$/.test(text) ? text : `-- '${text.replaceAll("'", "'\\''")}'`;
}
