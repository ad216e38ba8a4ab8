// Reads JSON that may have any shape, such as a result that was graded elsewhere.

/**
 * @param {unknown} value
 * @returns {Record<string, unknown>}
 */
export function asObject(value) {
  const isObject = typeof value === "object" && value !== null && !Array.isArray(value);
  return isObject ? /** @type {Record<string, unknown>} */ (value) : {};
}

/**
 * @param {unknown} value
 * @returns {unknown[]}
 */
export const asList = (value) => (Array.isArray(value) ? value : []);

/** @param {unknown} value */
export const asText = (value) => (typeof value === "string" ? value : "");

/** @param {unknown} value */
export const asNumber = (value) =>
  typeof value === "number" && Number.isFinite(value) ? value : null;

/** @param {unknown} value */
export function asJson(value) {
  try {
    return JSON.stringify(value, null, 2);
  } catch {
    return "This value is nested too deeply to be shown.";
  }
}
