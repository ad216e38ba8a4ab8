// Shows one assignment's statistics: the class's scores, and the tests that fail most.

import { load, poll } from "../api/live.js";
import { h, patch } from "../base/dom.js";
import { number, pluralize } from "../base/format.js";
import { toSubmissions } from "../base/routes.js";
import { cancelButton } from "../widgets/cancel.js";
import { barChart } from "../widgets/chart.js";
import { card, empty, meter, pageHead, table, tiles } from "../widgets/parts.js";

/** @import { Statistics } from "../api/replies.js" */

const REFRESH_MS = 3000;

/**
 * @param {HTMLElement} root
 * @param {string} name
 * @param {AbortSignal} signal
 */
export async function showAssignment(root, name, signal) {
  const body = h("div.stack", {}, empty("Loading…"));
  const list = h("a.button", { href: toSubmissions({ assignment: name }) }, "Its submissions");
  const waiting = { external_assignment_id: name };
  const cancel = cancelButton("Cancel its waiting work", "/submissions/cancel", waiting, signal);
  const actions = h("div.actions", {}, cancel);
  root.replaceChildren(pageHead(name, list), body, actions);
  const path = `/assignments/${encodeURIComponent(name)}`;
  const offerRegrades = async () => {
    /** @type {{id: number, status: string}[]} */
    const regrades = await load(`${path}/regrades`, signal);
    for (const { id } of regrades.filter(({ status }) => status === "running")) {
      actions.append(cancelButton(`Cancel regrade ${id}`, `/regrades/${id}/cancel`, {}, signal));
    }
  };
  const show = (/** @type {Statistics} */ statistics) =>
    patch(
      body,
      headline(statistics),
      h("div.halves", {}, scoresCard(statistics), failuresCard(statistics)),
    );
  await Promise.all([poll(`${path}/statistics`, REFRESH_MS, signal, show), offerRegrades()]);
}

/** @param {Statistics} statistics */
function headline({ submissions, users, scored, mean, median }) {
  const score = (/** @type {number | null} */ value) => (value === null ? "–" : number(value));
  return tiles([
    ["Submissions", number(submissions), `from ${pluralize(users, "user")}`],
    ["Users with a score", number(scored), "each counts by their latest"],
    ["Mean", score(mean), "out of 100"],
    ["Median", score(median), "out of 100"],
  ]);
}

/** @param {Statistics} statistics */
function scoresCard({ histogram, scored }) {
  if (scored === 0) return card("Scores", "", empty("No submission has a score yet."));
  const bars = histogram.map(({ from, to, count }, index) => ({
    label: `${from} to ${index < histogram.length - 1 ? "under " : ""}${to}`,
    values: [count],
  }));
  const most = Math.max(...histogram.map(({ count }) => count));
  const commonest = bars.find(({ values }) => values[0] === most)?.label;
  const edges = [0, ...histogram.map(({ to }) => to)];
  const chart = barChart({
    summary: `The commonest scores are ${commonest}, with ${most} of ${pluralize(scored, "user")}.`,
    across: "Score",
    series: [{ name: "Users", colour: "strong" }],
    bars,
    isStacked: false,
    ticks: edges.map((edge, index) => ({ at: index, label: String(edge) })),
    format: number,
  });
  return card("Scores", "users in each range", chart);
}

/** @param {Statistics} statistics */
function failuresCard({ most_failed, with_tests }) {
  const title = "Most failed tests";
  if (most_failed.length === 0) {
    return card(title, "", empty(with_tests ? "No test fails." : "No test has run yet."));
  }
  const rows = most_failed.map(({ path, failed }) => ({
    key: path,
    cells: [
      [path, meter("bad", failed / with_tests)],
      number(failed),
      `${Math.round((100 * failed) / with_tests)}%`,
    ],
  }));
  const list = table(["Test.measured", "Failed.number", "Share.number"], rows);
  return card(title, `of ${pluralize(with_tests, "user")} whose tests ran`, list);
}
