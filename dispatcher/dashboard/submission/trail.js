// Builds up a submission's state from the events of its trail.

import { parseTime } from "../base/format.js";
import { readStep } from "./steps.js";

/** @import { Entry, Status, TestProgress } from "../api/replies.js" */
/**
 * @typedef {object} Attempt
 * @property {number} number
 * @property {string} at
 * @property {import("./steps.js").Step[]} steps
 * @property {{reason: string, delay_ms: number}} [retry] Why another attempt followed.
 */

const LATEST_TESTS = 12;

export class Trail {
  /** @type {Attempt[]} */
  attempts = [];
  /** @type {Status | null} */
  status = null;
  lane = "";
  /** The test results of the current attempt. */
  tests = noTests();
  #requestId = "";

  /** @param {Entry} entry */
  apply(entry) {
    // A dead letter that was resent during a lost connection has a trail of its own.
    if (entry.request_id !== this.#requestId) this.attempts = [];
    this.#requestId = entry.request_id;
    switch (entry.event) {
      case "queued":
        [this.status, this.lane] = ["pending", entry.data.lane];
        break;
      case "attempt_started":
        [this.status, this.tests] = ["processing", noTests()];
        this.#attemptOf(entry).steps = entry.data.plan.map(readStep);
        break;
      case "step_started":
        this.#change(entry, { status: "running", startedAt: parseTime(entry.at) });
        break;
      case "step_finished":
        this.#change(entry, readStep(entry.data));
        break;
      case "test_finished":
        this.tests.failed += entry.data.score < 100 ? 1 : 0;
        this.tests.latest = [...this.tests.latest, entry.data].slice(-LATEST_TESTS);
        break;
      case "retrying":
        [this.status, this.tests] = ["pending", noTests()];
        this.#attemptOf(entry).retry = entry.data;
        this.#endAttempt();
        break;
      case "finished":
        this.#endAttempt();
        break;
    }
  }

  /**
   * Returns the entry's attempt. It is created if need be, since a worker can die before it has
   * announced its attempt.
   * @param {Entry} entry
   */
  #attemptOf({ attempt: number, at }) {
    const last = this.attempts.at(-1);
    if (last?.number === number) return last;
    this.#endAttempt();
    /** @type {Attempt} */
    const attempt = { number, at, steps: [] };
    this.attempts.push(attempt);
    return attempt;
  }

  /**
   * @param {Entry & {step: string}} entry
   * @param {Partial<import("./steps.js").Step>} change
   */
  #change(entry, change) {
    const step = this.#attemptOf(entry).steps.find(({ name }) => name === entry.step);
    if (step) Object.assign(step, change);
  }

  #endAttempt() {
    for (const step of this.attempts.at(-1)?.steps ?? []) {
      if (step.status === "running") step.status = "interrupted";
      if (step.status === "planned") step.status = "skipped";
    }
  }
}

/** @returns {{failed: number, latest: TestProgress[]}} */
function noTests() {
  return { failed: 0, latest: [] };
}
