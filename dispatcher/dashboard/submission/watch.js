// Keeps what is known of a submission current, until its trail has ended.

import { follow, load } from "../api/live.js";
import { sleep } from "../base/timing.js";
import { isFinal } from "../widgets/status.js";
import { Trail } from "./trail.js";

/** @import { Detail } from "../api/replies.js" */

const QUEUE_REFRESH_MS = 3000;

export class Watch {
  trail = new Trail();
  isTrailRead = false;

  /** @param {Detail} detail */
  constructor(detail) {
    this.detail = detail;
  }

  /** The trail is ahead of the last reply, except while an old one is being replayed. */
  get now() {
    const { detail, trail } = this;
    const attempt = trail.attempts.at(-1)?.number;
    return isFinal(detail) ? detail : { ...detail, status: trail.status ?? detail.status, attempt };
  }

  /**
   * Returns once `detail` has the result.
   * @param {AbortSignal} signal
   * @param {() => void} onChange
   */
  async run(signal, onChange) {
    const path = `/submissions/${this.detail.id}`;
    await Promise.race([
      this.#watchQueue(path, signal, onChange),
      this.#watchTrail(path, signal, onChange),
    ]);
    // The result in the trail is a message, which conceals hidden tests and has no files.
    if (!isFinal(this.detail)) this.detail = await load(path, signal);
    this.isTrailRead = true;
  }

  /**
   * Polls for the place in the queue, because no event announces a change in it.
   * @param {string} path
   * @param {AbortSignal} signal
   * @param {() => void} onChange
   */
  async #watchQueue(path, signal, onChange) {
    while (!this.isTrailRead) {
      await sleep(QUEUE_REFRESH_MS, signal);
      if (this.now.status !== "pending") continue;
      const { queue_position } = /** @type {Detail} */ (
        await load(`${path}?without=files`, signal)
      );
      if (!isFinal(this.detail)) this.detail = { ...this.detail, queue_position };
      onChange();
    }
  }

  /**
   * @param {string} path
   * @param {AbortSignal} signal
   * @param {() => void} onChange
   */
  async #watchTrail(path, signal, onChange) {
    for await (const entry of follow(`${path}/events`, "", signal)) {
      this.trail.apply(entry);
      if (entry.event === "finished") return;
      if (entry.event === "retrying") this.detail = { ...this.detail, queue_position: null };
      onChange();
    }
  }
}
