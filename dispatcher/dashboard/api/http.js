// Sends one request to the API. Event streams are read this way too, because EventSource cannot
// send a token.

import { asList, asObject, asText } from "../base/untrusted.js";
import { t } from "../base/words.js";
import { savedToken } from "./token.js";

/** An idle stream sends a comment every 15 s, so a longer silence is a dead connection. */
const READ_TIMEOUT_MS = 25_000;

/** The dispatcher could not be reached or could not answer, so asking again may help. */
export class TransientError extends Error {}

/** The dispatcher refused the request, and would refuse it again. */
export class RefusalError extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   */
  constructor(status, detail) {
    super(asSentence(detail));
    this.status = status;
    this.isAuthError = status === 401 || status === 403;
  }
}

let clockOffset = 0;

/** Returns the time on the dispatcher's clock, since the viewer's own may be far off. */
export const serverNow = () => Date.now() + clockOffset;

/**
 * @typedef {object} Options
 * @property {string} [token]
 * @property {string} [lastEventId]
 * @property {string} [idempotencyKey]
 * @property {RequestPriority} [priority]
 * @property {string} [method] By default, a request with a `body` is a POST.
 * @property {object} [body] It is sent as JSON, unless it is a form.
 */

/**
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {Options} options
 */
async function send(path, signal, options) {
  const { token = savedToken(), lastEventId, idempotencyKey, priority } = options;
  const headers = new Headers();
  // A header holds bytes, and the dispatcher reads them as UTF-8.
  const tokenBytes = String.fromCharCode(...new TextEncoder().encode(token));
  if (token) headers.set("Authorization", `Bearer ${tokenBytes}`);
  if (lastEventId) headers.set("Last-Event-ID", lastEventId);
  if (idempotencyKey) headers.set("Idempotency-Key", idempotencyKey);
  const body = options.body instanceof FormData ? options.body : JSON.stringify(options.body);
  const method = options.method ?? (body ? "POST" : "GET");
  const init = { headers, priority, signal, method, body };
  const response = await fetch(`/api/v1${path}`, { ...init, cache: "no-store" }).catch(() => {
    throw unanswered();
  });
  if (!response.ok) throw await errorFrom(response);
  return response;
}

const unanswered = () => new TransientError(t("The dispatcher does not answer."));

/**
 * @param {string} path
 * @param {AbortSignal} signal
 */
export const readFile = async (path, signal) => (await send(path, signal, {})).blob();

/**
 * Yields the body in pieces as it arrives. The first piece is empty, and means that the request was
 * accepted.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {Options} [options]
 */
export async function* read(path, signal, options = {}) {
  const request = new AbortController();
  const end = () => request.abort();
  // An upload may take any time, and the dispatcher ends one that stalls.
  let watchdog = options.body instanceof FormData ? 0 : setTimeout(end, READ_TIMEOUT_MS);
  signal.addEventListener("abort", end);
  try {
    signal.throwIfAborted();
    const response = await send(path, request.signal, options);
    if (!response.body) throw unanswered();
    // The header has whole seconds, so a small difference says nothing.
    const offset = Date.parse(response.headers.get("Date") ?? "") - Date.now();
    clockOffset = Math.abs(offset) > 3000 ? offset : 0;
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let piece = ""; ; ) {
      clearTimeout(watchdog);
      watchdog = setTimeout(end, READ_TIMEOUT_MS);
      yield piece;
      const next = await reader.read();
      if (next.done) return;
      piece = next.value;
    }
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof RefusalError || error instanceof TransientError) throw error;
    throw unanswered();
  } finally {
    clearTimeout(watchdog);
    signal.removeEventListener("abort", end);
    end();
  }
}

/**
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {Options} [options]
 * @returns {Promise<unknown>}
 */
export async function readJson(path, signal, options) {
  let text = "";
  for await (const piece of read(path, signal, options)) text += piece;
  signal.throwIfAborted();
  try {
    return JSON.parse(text);
  } catch {
    throw new TransientError("Something other than the dispatcher answered.");
  }
}

/** @param {Response} response */
async function errorFrom(response) {
  const { status } = response;
  const { detail } = asObject(await response.json().catch(() => null));
  const problems = asList(detail).map((problem) => asText(asObject(problem).msg));
  const text = asText(detail) || problems.join("; ") || `the answer had status ${status}`;
  const isTransient = (status >= 500 && status !== 501) || status === 408 || status === 429;
  return isTransient ? new TransientError(asSentence(text)) : new RefusalError(status, text);
}

/** @param {string} detail */
const asSentence = (detail) =>
  `${detail.charAt(0).toUpperCase()}${detail.slice(1).replace(/\.$/, "")}.`;
