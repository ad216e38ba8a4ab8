// Reads a result tree. One that was graded elsewhere may have any shape, so every value is checked.

import { asList, asNumber, asObject, asText } from "../base/untrusted.js";
import { t } from "../base/words.js";

/**
 * @typedef {object} Test
 * @property {string} name
 * @property {number} score
 * @property {number | null} weight
 * @property {string} report
 * @property {boolean} isHidden
 * @property {Record<string, unknown>} parameters
 * @property {Record<string, unknown>} metadata
 *
 * @typedef {object} Group
 * @property {string} name
 * @property {number | null} score
 * @property {number | null} weight
 * @property {Group[]} groups
 * @property {Test[]} tests
 * @property {number} total The number of tests at any depth.
 * @property {number} failed
 *
 * @typedef {{file: string, line: number, message: string, test: string}} Finding
 */

const MAX_DEPTH = 200;

/**
 * Returns the tree's categories, or an empty list if the tree is not in our format.
 * @param {unknown} tree
 */
export function readCategories(tree) {
  const root = asObject(asObject(tree).children);
  const names = ["base", "bonus", "penalty"].filter((name) => root[name]);
  const categories = names.map((name) => readGroup(root[name], 0));
  return categories.every((category) => category !== null) ? categories : [];
}

/**
 * @param {unknown} value
 * @param {number} depth
 * @returns {Group | null}
 */
function readGroup(value, depth) {
  if (depth > MAX_DEPTH) return null;
  const node = asObject(value);
  const groups = asList(node.subjects).map((subject) => readGroup(subject, depth + 1));
  const tests = asList(node.tests).map(readTest);
  if (typeof node.name !== "string") return null;
  if (!groups.every((group) => group !== null) || !tests.every((test) => test !== null))
    return null;
  const failed = tests.filter(({ score }) => score < 100).length;
  return {
    name: node.name,
    score: asNumber(node.score),
    weight: asNumber(node.weight),
    groups,
    tests,
    total: groups.reduce((sum, group) => sum + group.total, tests.length),
    failed: groups.reduce((sum, group) => sum + group.failed, failed),
  };
}

/**
 * @param {unknown} value
 * @returns {Test | null}
 */
function readTest(value) {
  const node = asObject(value);
  const score = asNumber(node.score);
  if (typeof node.name !== "string" || score === null) return null;
  return {
    name: node.name,
    score,
    weight: asNumber(node.weight),
    report: asText(node.report),
    isHidden: node.hidden === true,
    parameters: asObject(node.parameters),
    metadata: asObject(node.metadata),
  };
}

/**
 * @param {Group} group
 * @returns {Test[]}
 */
export const testsOf = (group) => [...group.groups.flatMap(testsOf), ...group.tests];

/**
 * @param {Test} test
 * @returns {Finding[]}
 */
export function findingsOf({ name, metadata }) {
  return asList(metadata.findings)
    .map(asObject)
    .map(({ file, cell, line, message }) => ({
      file: asText(file),
      // A cell's lines are not those of the notebook's file.
      line: cell ? 1 : Math.trunc(asNumber(line) ?? 1),
      message:
        (cell
          ? t("Cell {cell}, line {line}: ", {
              cell: `${asNumber(cell)}`,
              line: `${asNumber(line)}`,
            })
          : "") + asText(message),
      test: name,
    }));
}
