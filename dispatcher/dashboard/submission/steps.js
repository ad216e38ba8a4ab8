// Reads the steps of the pipeline, from the trail or from a stored result.

import { asList, asNumber, asObject, asText } from "../base/untrusted.js";

/**
 * @typedef {object} Step
 * @property {string} name
 * @property {string} category
 * @property {string} status `planned`, `running`, `skipped`, or the status of a finished step.
 * @property {string} message
 * @property {number | null} ms
 * @property {Record<string, unknown>} error
 * @property {number} [startedAt]
 */

const MAX_STEPS = 100;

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
  const steps = asList(asObject(execution).steps).slice(0, MAX_STEPS).map(readStep);
  return steps.filter(({ name }) => name);
}
