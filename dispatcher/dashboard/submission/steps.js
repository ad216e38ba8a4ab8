// A step of the pipeline, from the trail or from a result's record.

import { asList, asNumber, asObject, asText } from "../base/untrusted.js";

/**
 * @typedef {object} Step
 * @property {string} name
 * @property {string} category
 * @property {string} status `planned`, `running`, `skipped`, or one that a record has.
 * @property {string} message
 * @property {number | null} ms
 * @property {Record<string, unknown>} error
 * @property {number} [startedAt]
 */

const MOST_STEPS = 100;

/**
 * @param {unknown} value
 * @returns {Step}
 */
export function readStep(value) {
  const record = asObject(value);
  return {
    name: asText(record.name),
    category: asText(record.category),
    status: asText(record.status) || "planned",
    message: asText(record.message),
    ms: asNumber(record.duration_ms),
    error: asObject(record.error_details),
  };
}

/** @param {unknown} execution */
export function recordedSteps(execution) {
  const steps = asList(asObject(execution).steps).slice(0, MOST_STEPS).map(readStep);
  return steps.filter(({ name }) => name);
}
