// Shows the fleet as a whole: its queues, its workers, and what has gone wrong.

import { poll } from "../api/live.js";
import { h, patch } from "../base/dom.js";
import { clipped, dateTime, duration, humanize, number, pluralize } from "../base/format.js";
import { toSubmission } from "../base/routes.js";
import { badge, card, empty, meter, pageHead, table, tiles } from "../widgets/parts.js";
import { alerts } from "./fleet-alerts.js";
import { throughputCard, waitingCard } from "./fleet-plots.js";

/** @import { Fleet, Worker } from "../api/replies.js" */

const REFRESH_MS = 2000;
const MAX_SLOTS_DRAWN = 16;

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function showFleet(root, signal) {
  const body = h("div.stack", {}, empty("Loading…"));
  root.replaceChildren(pageHead("Fleet"), body);
  return poll("/fleet", REFRESH_MS, signal, (/** @type {Fleet} */ fleet) =>
    patch(
      body,
      h("div.stack.alerts", {}, alerts(fleet)),
      headline(fleet),
      h("div.halves", {}, throughputCard(fleet), waitingCard(fleet)),
      h(
        "div.halves",
        {},
        h("div.stack", {}, workersCard(fleet), webhooksCard(fleet)),
        h("div.stack", {}, lanesCard(fleet), deadLettersCard(fleet)),
      ),
    ),
  );
}

/** @param {number[]} values */
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @param {Fleet} fleet */
function headline({ lanes, workers, running, history, period_s }) {
  const waiting = sum(lanes.map((lane) => lane.waiting));
  const oldest = Math.max(0, ...lanes.map((lane) => lane.oldest_wait_s ?? 0));
  const working = workers.filter(({ state }) => state === "working");
  const slots = sum(
    workers.map((worker) => (worker.state === "working" ? worker.slots : worker.busy)),
  );
  const failed = sum(history.map((period) => period.failed));
  const finished = failed + sum(history.map((period) => period.completed));
  const span = duration(history.length * period_s * 1000);
  return tiles([
    [
      "Waiting",
      number(waiting),
      waiting ? `the oldest for ${duration(oldest * 1000)}` : "no queue",
    ],
    ["Running", number(running), `in ${pluralize(slots, "slot")}`],
    ["Workers", number(workers.length), `${number(working.length)} taking work`],
    [`Finished in ${span}`, number(finished), `${number(failed)} of them failed`],
  ]);
}

/** @param {Fleet} fleet */
function lanesCard({ lanes, workers }) {
  const rows = lanes.map(({ name, waiting, oldest_wait_s }) => ({
    key: name,
    cells: [
      name,
      workers.filter((worker) => worker.state === "working" && worker.lanes.includes(name)).length,
      number(waiting),
      oldest_wait_s === null ? "–" : duration(oldest_wait_s * 1000),
    ],
  }));
  return card(
    "Lanes",
    "",
    table(["Lane", "Workers.number", "Waiting.number", "Oldest.number"], rows),
  );
}

/** @param {Fleet} fleet */
function workersCard({ workers }) {
  if (workers.length === 0) return card("Workers", "", empty("No worker is running."));
  const rows = workers.map((worker, index) => ({
    key: index,
    cells: [
      [
        worker.name,
        h("small", {}, `${worker.lanes.join(", ")} · ${worker.version}`),
        isolationOf(worker),
      ],
      [
        badge(worker.state === "working" ? "good" : "warn", humanize(worker.state)),
        worker.reason && h("small", {}, worker.reason),
      ],
      [slotsOf(worker), h("small", {}, `${worker.busy} of ${worker.slots} busy`)],
      worker.warm,
    ],
  }));
  return card("Workers", "", table(["Worker", "State", "Slots.whole", "Warm.number"], rows));
}

/** @param {Worker} worker */
function isolationOf({ isolation }) {
  if (!isolation) return "";
  return h("small", {}, `Isolation is ${isolation.mode}, because ${isolation.reason}`);
}

/** @param {Worker} worker */
function slotsOf({ slots, busy }) {
  if (slots > MAX_SLOTS_DRAWN) return meter("busy", busy / slots);
  const boxes = Array.from({ length: slots }, (_, index) =>
    h(index < busy ? "span.taken" : "span"),
  );
  return h("span.slots", { "aria-hidden": "true" }, boxes);
}

/** @param {Fleet} fleet */
function deadLettersCard({ dead_letters: { count, newest } }) {
  const total = count === null ? "RabbitMQ cannot be asked" : `${number(count)} in the queue`;
  if (newest.length === 0) {
    const text = count
      ? "None of them is a submission that can be resent."
      : "Nothing was given up.";
    return card("Dead letters", total, empty(text));
  }
  const rows = newest.map((letter) => ({
    key: letter.request_id,
    cells: [
      h("a", { href: toSubmission(letter.submission_id) }, `#${letter.submission_id}`),
      [
        h("bdi", {}, letter.username),
        " · ",
        h("bdi", {}, letter.external_assignment_id),
        h("small", {}, clipped(letter.reason ?? "", 300)),
      ],
      letter.at && dateTime(letter.at),
    ],
  }));
  const remedy = ["Resend them with ", h("code", {}, "gradefleet dead-letters retry --all"), "."];
  const list = table(["Id.whole", "Submission", "Given up.number"], rows);
  return card("Dead letters", total, list, h("p.footnote", {}, remedy));
}

/** @param {Fleet} fleet */
function webhooksCard({ webhooks }) {
  if (webhooks.length === 0) return card("Webhooks", "", empty("No webhook is set."));
  const rows = webhooks.map(({ name, waiting, given_up, disabled }) => ({
    key: name,
    cells: [
      name,
      disabled ? badge("bad", "Disabled") : badge("good", "Enabled"),
      number(waiting),
      number(given_up),
    ],
  }));
  return card(
    "Webhooks",
    "",
    table(["Webhook", "State", "Waiting.number", "Given up.number"], rows),
  );
}
