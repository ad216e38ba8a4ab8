// Builds the notices at the top of the fleet page. Each says what is wrong, and what that means for
// submissions.

import { pluralize } from "../base/format.js";
import { notice } from "../widgets/parts.js";

const NEARLY_FULL = 0.8;

/** @param {import("../api/replies.js").Fleet} fleet */
export function alerts(fleet) {
  const { rabbitmq_up, rabbitmq_alarm, redis_memory_used, workers, lanes, webhooks } = fleet;
  const found = [];
  if (fleet.database?.up === false) {
    const effect = "New submissions are refused, and new results are shown when it is back.";
    found.push(notice("bad", "PostgreSQL is down.", effect));
  }
  if (!rabbitmq_up) {
    const effect = "Submissions are still accepted, and are graded when it is back.";
    found.push(notice("bad", "RabbitMQ is down.", effect));
  }
  if (rabbitmq_alarm) {
    const effect = "Submissions are still accepted, and are graded when that is over.";
    found.push(notice("bad", `RabbitMQ has an alarm: it is ${rabbitmq_alarm}.`, effect));
  }
  if (redis_memory_used !== null && redis_memory_used >= NEARLY_FULL) {
    const headline = `Redis is ${Math.round(redis_memory_used * 100)}% full.`;
    const effect = fleet.database ? "workers pause" : "new submissions are refused";
    found.push(notice("warn", headline, `Without room, ${effect}.`));
  }
  const working = workers.filter(({ state }) => state === "working");
  if (working.length === 0) {
    found.push(notice("bad", "No worker is taking work.", "Submissions wait until one does."));
  }
  for (const { name, waiting } of working.length > 0 ? lanes : []) {
    if (waiting > 0 && !working.some((worker) => worker.lanes.includes(name))) {
      const effect = `It holds ${pluralize(waiting, "submission")}.`;
      found.push(notice("warn", `No worker takes the ${name} lane.`, effect));
    }
  }
  for (const { name } of webhooks.filter(({ disabled }) => disabled)) {
    found.push(notice("warn", `The webhook ${name} is disabled.`, "It gets no results."));
  }
  return found;
}
