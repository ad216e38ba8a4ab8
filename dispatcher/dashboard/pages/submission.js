// Shows one submission live, from its place in the queue to its result.

import { follow, load } from "../api/live.js";
import { h, patch } from "../base/dom.js";
import { sleep, throttled } from "../base/timing.js";
import { progressCard } from "../submission/progress.js";
import { resultCards } from "../submission/result.js";
import { outcomeNotice, summaryCard } from "../submission/summary.js";
import { timelineCard } from "../submission/timeline.js";
import { Trail } from "../submission/trail.js";
import { cancelButton } from "../widgets/cancel.js";
import { empty, pageHead } from "../widgets/parts.js";
import { isFinal, statusBadge } from "../widgets/status.js";

/** @import { Detail } from "../api/replies.js" */

const DRAW_MS = 150;
const QUEUE_REFRESH_MS = 3000;

/**
 * @param {HTMLElement} root
 * @param {string} id
 * @param {AbortSignal} signal
 */
export async function showSubmission(root, id, signal) {
  const status = h("span", { role: "status" });
  const top = h("div.stack", {}, empty("Loading…"));
  const [timeline, progress, result] = [h("div"), h("div"), h("div.stack")];
  const columns = h("div.columns", {}, timeline, h("div.stack", {}, progress, result));
  const actions = h("div.actions");
  root.replaceChildren(pageHead(`Submission #${id}`, status), top, actions, columns);

  const path = `/submissions/${id}`;
  /** @type {Detail} */
  let detail = await load(path, signal);
  const ofUser = { external_user_id: detail.external_user_id };
  actions.replaceChildren(
    cancelButton("Cancel this submission", `${path}/cancel`, {}, signal),
    cancelButton("Cancel the user's waiting work", "/submissions/cancel", ofUser, signal),
  );
  const trail = new Trail();
  let isTrailRead = false;
  const draw = () => {
    // The trail is ahead of the last reply, except while an old one is being replayed.
    const attempt = trail.attempts.at(-1)?.number;
    const now = isFinal(detail)
      ? detail
      : { ...detail, status: trail.status ?? detail.status, attempt };
    if (isFinal(now)) actions.remove();
    patch(status, statusBadge(now));
    patch(top, summaryCard(now, trail.lane), outcomeNotice(now));
    const isReplaying = isFinal(detail) && !isTrailRead;
    patch(timeline, timelineCard(now, isReplaying ? new Trail() : trail, isTrailRead));
    patch(progress, !isFinal(now) && progressCard(trail.tests));
    if (now.status === "processing") drawSoon();
  };
  const drawSoon = throttled(DRAW_MS, signal, draw);
  draw();
  result.replaceChildren(...resultCards(detail));

  /** Polls for the place in the queue, because no event announces a change in it. */
  const watchQueue = async () => {
    while (!isFinal(detail) && !isTrailRead) {
      await sleep(QUEUE_REFRESH_MS, signal);
      if ((trail.status ?? detail.status) !== "pending" || isTrailRead) continue;
      const { queue_position } = /** @type {Detail} */ (await load(path, signal));
      if (!isFinal(detail)) detail = { ...detail, queue_position };
      drawSoon();
    }
  };
  const watchTrail = async () => {
    for await (const entry of follow(`${path}/events`, "", signal)) {
      trail.apply(entry);
      if (entry.event === "finished") break;
      if (entry.event === "retrying") detail = { ...detail, queue_position: null };
      drawSoon();
    }
    if (!isFinal(detail)) {
      // The result in the trail is the student's view, which conceals hidden tests.
      detail = await load(path, signal);
      result.replaceChildren(...resultCards(detail));
    }
    isTrailRead = true;
    draw();
  };
  await Promise.all([watchQueue(), watchTrail()]);
}
