// Loads, polls and follows the API, and tries again when the connection is lost.
//
// A browser opens six connections to a host for all its tabs together, and a stream fills one.
// So a page follows at most one stream, a hidden tab follows none, and a window without the focus
// hands its connection back every few seconds, to let any request that waits have its turn.

import { sleep, untilVisible } from "../base/timing.js";
import { read, readJson, TransientError } from "./http.js";
import { Outage } from "./outage.js";
import { EventParser } from "./sse.js";

const TURN_MS = 4000;
const BETWEEN_TURNS_MS = 1000;

/**
 * @template T
 * @param {string} path
 * @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
export async function load(path, signal) {
  const outage = new Outage();
  try {
    for (;;) {
      await untilVisible(signal);
      try {
        return /** @type {T} */ (await readJson(path, signal));
      } catch (error) {
        await outage.waitToRetry(error, signal);
      }
    }
  } finally {
    outage.end();
  }
}

/**
 * @template T
 * @param {string} path
 * @param {number} everyMs
 * @param {AbortSignal} signal
 * @param {(reply: T) => void} show
 */
export async function poll(path, everyMs, signal, show) {
  for (;;) {
    show(await load(path, signal));
    await sleep(everyMs, signal);
  }
}

/**
 * Yields each entry of an event stream once and in order, until the caller stops asking.
 * @param {string} path
 * @param {string} lastEventId
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<import("./replies.js").Entry>}
 */
export async function* follow(path, lastEventId, signal) {
  const outage = new Outage();
  try {
    for (;;) {
      await untilVisible(signal);
      const parser = new EventParser();
      let isConnected = false;
      const turn = takeTurn(signal, () => isConnected && parser.isBetweenEvents);
      try {
        for await (const piece of read(path, turn.signal, { lastEventId, priority: "low" })) {
          isConnected = true;
          outage.end();
          for (const { id, data } of parser.feed(piece)) {
            lastEventId = id || lastEventId;
            yield JSON.parse(data);
          }
        }
        throw new TransientError("The dispatcher closed the connection.");
      } catch (error) {
        if (!turn.signal.aborted) await outage.waitToRetry(error, signal);
        else if (!document.hidden) await sleep(BETWEEN_TURNS_MS, signal);
      } finally {
        turn.abort();
      }
    }
  } finally {
    outage.end();
  }
}

/**
 * Returns a controller that aborts when this window should give up its connection.
 * @param {AbortSignal} signal
 * @param {() => boolean} isGoodMoment
 */
function takeTurn(signal, isGoodMoment) {
  const turn = new AbortController();
  const end = () => turn.abort();
  const timer = setInterval(() => !document.hasFocus() && isGoodMoment() && end(), TURN_MS);
  turn.signal.addEventListener("abort", () => clearInterval(timer));
  signal.addEventListener("abort", end, { signal: turn.signal });
  document.addEventListener("visibilitychange", end, { signal: turn.signal });
  return turn;
}
