// Shows a submission's status and score, in the same words on every page.

import { h } from "../base/dom.js";
import { humanize, number } from "../base/format.js";
import { badge } from "./parts.js";

/** @import { Row } from "../api/replies.js" */

/** @param {Row} row */
export const isFinal = ({ status }) => status === "completed" || status === "failed";

/** @param {Row} row */
export function statusBadge({ status, fault, cancelled, attempt = 0 }) {
  if (status === "completed") return badge("good", "Completed");
  if (status === "processing") return badge("busy", "Processing");
  if (status === "pending")
    return attempt > 0 ? badge("warn", "Retrying") : badge("idle", "Pending");
  if (cancelled) return badge("idle", "Cancelled");
  if (!fault) return badge("bad", "Failed");
  return badge(fault === "student" ? "warn" : "bad", `${humanize(fault)} fault`);
}

/**
 * Shows the score. A missing score must never look like a zero.
 * @param {Row} row
 */
export function scoreText(row) {
  if (row.final_score !== null) return h("span.points", {}, number(row.final_score));
  if (row.withheld) return h("span.muted", {}, "Withheld");
  return h("span.muted", {}, isFinal(row) ? "No score" : "–");
}

/** @param {number} score */
export const toneOf = (score) => (score >= 100 ? "good" : score > 0 ? "warn" : "bad");
