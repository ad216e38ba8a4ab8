// Tracks which requests are failing, and how long each waits before it tries again.

import { sleep } from "../base/timing.js";
import { TransientError } from "./http.js";

const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 8000;

/** @type {Map<Outage, string>} */
const reasons = new Map();
/** @type {(reason: string | undefined) => void} */
let watcher = () => {};

/** @param {typeof watcher} show It is called with `undefined` when nothing fails. */
export function watchOutages(show) {
  watcher = show;
  announce();
}

function announce() {
  watcher([...reasons.values()][0]);
}

export class Outage {
  #wait = FIRST_WAIT_MS;

  /**
   * Returns when it is time to try again, or throws `error` if trying is pointless.
   * @param {unknown} error
   * @param {AbortSignal} signal
   */
  async waitToRetry(error, signal) {
    if (!(error instanceof TransientError)) throw error;
    reasons.set(this, error.message);
    announce();
    // Viewers that were cut off together must not come back together.
    await sleep(this.#wait * (0.5 + Math.random()), signal);
    this.#wait = Math.min(this.#wait * 2, LONGEST_WAIT_MS);
  }

  end() {
    this.#wait = FIRST_WAIT_MS;
    if (reasons.delete(this)) announce();
  }
}
