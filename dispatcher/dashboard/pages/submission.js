// Shows one submission live, from its place in the queue to its result.

import { load } from "../api/live.js";
import { h, patch } from "../base/dom.js";
import { throttled } from "../base/timing.js";
import { progressCard } from "../submission/progress.js";
import { resultCards } from "../submission/result.js";
import { outcomeNotice, summaryCard } from "../submission/summary.js";
import { timelineCard } from "../submission/timeline.js";
import { Trail } from "../submission/trail.js";
import { Watch } from "../submission/watch.js";
import { cancelButton } from "../widgets/cancel.js";
import { empty, pageHead } from "../widgets/parts.js";
import { isFinal, statusBadge } from "../widgets/status.js";

/** @import { Detail } from "../api/replies.js" */

const DRAW_MS = 150;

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
  const detail = await load(path, signal);
  const ofUser = { external_user_id: detail.external_user_id };
  actions.replaceChildren(
    cancelButton("Cancel this submission", `${path}/cancel`, {}, signal),
    cancelButton("Cancel the user's waiting work", "/submissions/cancel", ofUser, signal),
  );
  const watch = new Watch(detail);
  const draw = () => {
    const { now, trail, isTrailRead } = watch;
    if (isFinal(now)) actions.remove();
    patch(status, statusBadge(now));
    patch(top, summaryCard(now, trail.lane), outcomeNotice(now));
    const isReplaying = isFinal(now) && !isTrailRead;
    patch(timeline, timelineCard(now, isReplaying ? new Trail() : trail, isTrailRead));
    patch(progress, !isFinal(now) && progressCard(trail.tests));
    if (now.status === "processing") drawSoon();
  };
  const drawSoon = throttled(DRAW_MS, signal, draw);
  draw();
  result.replaceChildren(...resultCards(detail));

  await watch.run(signal, drawSoon);
  if (!isFinal(detail)) result.replaceChildren(...resultCards(watch.detail));
  draw();
}
