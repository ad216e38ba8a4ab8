// Provides waits and timers that are cancelled when the user leaves the page.

/**
 * @param {number} ms
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export function sleep(ms, signal) {
  return until(AbortSignal.timeout(Math.round(ms)), "abort", signal);
}

/** @param {AbortSignal} signal */
export async function untilVisible(signal) {
  signal.throwIfAborted();
  while (document.hidden) await until(document, "visibilitychange", signal);
}

/**
 * @param {EventTarget} target
 * @param {string} event
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
function until(target, event, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const end = () => {
      target.removeEventListener(event, end);
      signal.removeEventListener("abort", end);
      if (signal.aborted) reject(signal.reason);
      else resolve();
    };
    target.addEventListener(event, end);
    signal.addEventListener("abort", end);
  });
}

/**
 * Returns a function that schedules `draw`. However often it is called, `draw` runs at most once in
 * `ms`.
 * @param {number} ms
 * @param {AbortSignal} signal
 * @param {() => void} draw
 */
export function throttled(ms, signal, draw) {
  let isDue = false;
  let drawnAt = -ms;
  const run = () => {
    isDue = false;
    if (!signal.aborted) draw();
    drawnAt = performance.now();
  };
  return () => {
    if (!isDue) setTimeout(run, drawnAt + ms - performance.now());
    isDue = true;
  };
}
