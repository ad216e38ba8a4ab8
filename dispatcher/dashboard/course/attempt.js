// Shows one attempt live, from its place in the queue to its feedback and its files.

import { load } from "../api/live.js";
import { h, patch } from "../base/dom.js";
import { clipped, number } from "../base/format.js";
import { throttled } from "../base/timing.js";
import { asList, asObject, asText } from "../base/untrusted.js";
import { t } from "../base/words.js";
import { filesCard } from "../submission/files.js";
import { progressCard } from "../submission/progress.js";
import { foldedCard } from "../submission/result.js";
import { findingsOf, readCategories, testsOf } from "../submission/rubric.js";
import { resultsCard } from "../submission/tree.js";
import { Watch } from "../submission/watch.js";
import { markdown } from "../widgets/markdown.js";
import { notice } from "../widgets/parts.js";
import { isFinal } from "../widgets/status.js";
import { typed } from "./standing.js";

/** @import { Detail } from "../api/replies.js" */

const DRAW_MS = 150;

/**
 * Fills `root` at once, and returns when the attempt has its result.
 * @param {HTMLElement} root
 * @param {string} title
 * @param {number} id
 * @param {AbortSignal} signal
 */
export async function showAttempt(root, title, id, signal) {
  const [status, body] = [h("div", { role: "status" }), h("div.stack")];
  root.replaceChildren(h("h2.title", { tabindex: -1 }, title), status, body);
  const watch = new Watch(await load(`/submissions/${id}`, signal));
  const draw = () => {
    patch(status, statusNotice(watch.now));
    if (!isFinal(watch.now)) patch(body, progressCard(watch.trail.tests));
  };
  if (!isFinal(watch.now)) {
    draw();
    await watch.run(signal, throttled(DRAW_MS, signal, draw));
  }
  draw();
  body.replaceChildren(...resultCards(watch.detail));
}

/** @param {Detail} detail */
function statusNotice({ status, queue_position, withheld, final_score, cancelled, refusal }) {
  if (status === "pending") {
    const place =
      queue_position && t("It is number {place} in the queue.", { place: number(queue_position) });
    return notice("busy", t("Received."), place || t("It is waiting for its turn."));
  }
  if (status === "processing") return notice("busy", t("Being graded"));
  if (withheld)
    return notice("idle", t("Graded."), t("The hidden tests and the score are not shown yet."));
  if (final_score !== null) {
    const score = t("The tests give {score} out of 100.", { score: number(final_score) });
    return notice(final_score >= 100 ? "good" : "warn", t("Graded."), score);
  }
  if (cancelled) return notice("idle", t("Cancelled"));
  return notice(
    "bad",
    t("It has no score, and uses up no attempt."),
    refusal && typed(clipped(refusal, 2000)),
  );
}

/** @param {Detail} detail */
function resultCards(detail) {
  const { feedback, result_tree, submission_metadata } = detail;
  const categories = readCategories(result_tree);
  const notes = asList(asObject(asObject(submission_metadata).reading).notes)
    .slice(0, 20)
    .map(asText);
  const noteList = () =>
    h(
      "div.prose",
      {},
      notes.map((note) => h("p", { lang: "en" }, typed(clipped(note, 2000)))),
    );
  return [
    categories.length > 0 && resultsCard(categories),
    feedback && foldedCard(t("Feedback"), "", categories.length === 0, () => markdown(feedback)),
    filesCard(detail, categories.flatMap(testsOf).flatMap(findingsOf)),
    notes.length > 0 && foldedCard(t("How the files were read"), "", false, noteList),
  ].filter((part) => part instanceof Node);
}
