// Shows the steps of each attempt, with when each ran and for how long.

import { serverNow } from "../api/http.js";
import { h } from "../base/dom.js";
import { clipped, dateTime, duration, humanize } from "../base/format.js";
import { card, empty, mark, meter } from "../widgets/parts.js";
import { isFinal } from "../widgets/status.js";
import { recordedSteps } from "./steps.js";

/** @import { Detail } from "../api/replies.js" */
/** @import { Tone } from "../widgets/parts.js" */
/** @import { Step } from "./steps.js" */
/** @import { Attempt, Trail } from "./trail.js" */

/** @type {Map<string, [Tone, string]>} */
const STATUSES = new Map([
  ["planned", ["idle", "Planned"]],
  ["skipped", ["idle", "Not reached"]],
  ["running", ["busy", "Running"]],
  ["success", ["good", "Succeeded"]],
  ["fail", ["bad", "Failed"]],
  ["interrupted", ["warn", "Interrupted"]],
]);

/**
 * @param {Detail} detail
 * @param {Trail} trail
 * @param {boolean} isTrailRead
 */
export function timelineCard(detail, trail, isTrailRead) {
  const last = trail.attempts.at(-1);
  const current = last?.retry ? undefined : last;
  const retried = trail.attempts.filter((attempt) => attempt !== current);
  const steps = current?.steps ?? (last ? [] : recordedSteps(detail.pipeline_execution));
  const hasExpired = isTrailRead && !last && steps.length > 0 && !detail.external;
  const total = durationsOf(steps).reduce((sum, ms) => sum + ms, 0);
  const aside = [current && retried.length > 0 && `attempt ${current.number}`, duration(total)];
  const none = isFinal(detail) ? "No step is on record." : "No worker has started on it yet.";
  return card(
    "Timeline",
    steps.length > 0 && aside.filter(Boolean).join(" · "),
    h("div.attempts", {}, retried.map(retriedAttempt)),
    steps.length > 0 ? stepList(steps) : !last && empty(none),
    hasExpired && h("p.footnote", {}, "The trail has expired. This is the last attempt's record."),
  );
}

/** @param {Attempt} attempt */
function retriedAttempt({ number, at, steps, retry }) {
  const wait = retry?.delay_ms ? ` The next could start ${duration(retry.delay_ms)} after it.` : "";
  const title = [
    `Attempt ${number} was retried`,
    h("small", {}, clipped(retry?.reason ?? "", 500)),
  ];
  return h(
    "details",
    { "data-key": number },
    h("summary", {}, mark("warn", "Retried"), h("span.name", {}, title)),
    stepList(steps),
    h("p.footnote", {}, `It started at ${dateTime(at)}.${wait}`),
  );
}

/** @param {Step[]} steps */
function durationsOf(steps) {
  return steps.map(({ status, ms, startedAt = 0 }) =>
    Math.max(0, status === "running" ? serverNow() - startedAt : (ms ?? 0)),
  );
}

/** @param {Step[]} steps */
function stepList(steps) {
  const durations = durationsOf(steps);
  const total = durations.reduce((sum, ms) => sum + ms, 0) || 1;
  /** @type {Map<string, HTMLElement[]>} */
  const categories = new Map();
  let start = 0;
  for (const [at, step] of steps.entries()) {
    const ms = durations[at] ?? 0;
    const rows = categories.get(step.category) ?? [];
    categories.set(step.category, [...rows, stepRow(step, ms, start / total, ms / total)]);
    start += ms;
  }
  const groups = [...categories].flatMap(([category, rows]) => [
    h("h3", {}, humanize(category || "steps")),
    h("ol", {}, rows),
  ]);
  return h("div.timeline", {}, groups);
}

/**
 * @param {Step} step
 * @param {number} ms
 * @param {number} start
 * @param {number} share
 */
function stepRow({ name, status, message, ms: recorded }, ms, start, share) {
  const [tone, label] = STATUSES.get(status) ?? ["idle", status];
  const isTimed = recorded !== null || status === "running";
  const minShare = 0.02;
  return h(
    `li.step.${tone}`,
    { "data-step": name, "data-status": status },
    mark(tone, label),
    h("span.name", { title: name }, titleOf(name)),
    meter(tone, isTimed ? Math.max(share, minShare) : 0, Math.min(start, 1 - minShare)),
    h("span.took", {}, isTimed ? duration(ms) : "–"),
    message && h("small", {}, clipped(message, 500)),
  );
}

/**
 * `SetupCommandsStep` becomes `Setup commands`.
 * @param {string} name
 */
function titleOf(name) {
  const words = name.replace(/(?<=.)Step$/, "").replace(/(?<=[a-z])(?=[A-Z])/g, " ");
  return humanize(words.toLowerCase()).replace(/^Ai /, "AI ");
}
