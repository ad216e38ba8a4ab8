// Draws the fleet page's charts of recent throughput and waiting time.

import { duration, minuteOf, number, parseTime, secondOf } from "../base/format.js";
import { barChart } from "../widgets/chart.js";
import { card } from "../widgets/parts.js";

/** @import { Fleet } from "../api/replies.js" */

const TICK_MS = 5 * 60_000;
const ROUND_SECONDS = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 900, 3600];

/** @param {Fleet} fleet */
function timeAxis({ history, period_s }) {
  const ticks = history.flatMap(({ at: time }, at) =>
    parseTime(time) % TICK_MS < period_s * 1000 ? [{ at, label: minuteOf(time) }] : [],
  );
  return { ticks, across: "Local time" };
}

/** @param {Fleet} fleet */
const spanOf = ({ history, period_s }) => duration(history.length * period_s * 1000);

/** @param {Fleet} fleet */
export function throughputCard(fleet) {
  const { history, period_s } = fleet;
  const most = Math.max(0, ...history.map(({ completed, failed }) => completed + failed));
  const chart = barChart({
    ...timeAxis(fleet),
    summary: `In the last ${spanOf(fleet)}, the most results in ${period_s} s was ${number(most)}.`,
    series: [
      { name: "Completed", colour: "strong" },
      { name: "Failed", colour: "alarm" },
    ],
    bars: history.map((period) => ({
      label: secondOf(period.at),
      values: [period.completed, period.failed],
    })),
    isStacked: true,
    format: number,
  });
  return card("Throughput", `results in each ${period_s} s`, chart);
}

/** @param {Fleet} fleet */
export function waitingCard(fleet) {
  const { history } = fleet;
  const longest = Math.max(0, ...history.map((period) => period.max_wait_ms ?? 0));
  const chart = barChart({
    ...timeAxis(fleet),
    summary: history.some((period) => period.max_wait_ms !== null)
      ? `In the last ${spanOf(fleet)}, the longest wait for a worker was ${duration(longest)}.`
      : `Nothing started in the last ${spanOf(fleet)}.`,
    series: [
      { name: "Longest", colour: "faint" },
      { name: "Mean", colour: "strong" },
    ],
    bars: history.map((period) => ({
      label: secondOf(period.at),
      values: [period.max_wait_ms, period.mean_wait_ms],
    })),
    isStacked: false,
    format: duration,
    steps: ROUND_SECONDS.map((seconds) => seconds * 1000),
  });
  return card("Waiting time", "until a worker starts", chart);
}
