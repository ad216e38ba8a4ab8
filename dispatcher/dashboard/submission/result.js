// Builds the cards of a submission that are drawn once: its files, and its result when it has one.

import { h } from "../base/dom.js";
import { asJson, asNumber, asObject, asText } from "../base/untrusted.js";
import { fold } from "../widgets/lazy.js";
import { markdown } from "../widgets/markdown.js";
import { card } from "../widgets/parts.js";
import { verbatim } from "../widgets/visible.js";
import { filesCard } from "./files.js";
import { findingsOf, readCategories, testsOf } from "./rubric.js";
import { recordedSteps } from "./steps.js";
import { resultsCard } from "./tree.js";

/** @import { Detail } from "../api/replies.js" */

/** @param {Detail} detail */
export function resultCards(detail) {
  const { result_tree, pipeline_execution, feedback, submission_metadata } = detail;
  const categories = readCategories(result_tree);
  const steps = recordedSteps(pipeline_execution);
  const setupOutput = setupCard(steps.at(-1)?.error ?? {});
  // The report repeats the results and the setup's output, in the student's view.
  const isRepeated = categories.length > 0 || setupOutput !== null;
  return [
    setupOutput,
    categories.length > 0 ? resultsCard(categories) : jsonCard("Results", result_tree, true),
    filesCard(detail, categories.flatMap(testsOf).flatMap(findingsOf)),
    feedback &&
      foldedCard("Feedback", "What the student reads", !isRepeated, () => markdown(feedback)),
    detail.external && steps.length === 0 && jsonCard("Execution", pipeline_execution, false),
    jsonCard("Metadata", submission_metadata, false),
  ].filter((part) => part instanceof Node);
}

/** @param {Record<string, unknown>} error */
function setupCard({ failed_command, command_name, limit }) {
  if (!failed_command) return null;
  const { command, exit_code, stdout, stderr } = asObject(failed_command);
  const streams = Object.entries({ Command: command, "Error output": stderr, Output: stdout })
    .filter(([, text]) => asText(text))
    .flatMap(([label, text]) => [h("h3", {}, label), verbatim(asText(text))]);
  return card(
    "Setup output",
    `${asText(command_name)} · exit code ${asNumber(exit_code) ?? "unknown"}`,
    h("div.padded.output", {}, asText(limit) && h("p", {}, asText(limit)), streams),
  );
}

/**
 * @param {string} title
 * @param {unknown} value
 * @param {boolean} isOpen
 */
function jsonCard(title, value, isOpen) {
  if (Object.keys(asObject(value)).length === 0) return null;
  return foldedCard(title, "As it was sent", isOpen, () => verbatim(asJson(value)));
}

/**
 * @param {string} title
 * @param {string} aside
 * @param {boolean} isOpen
 * @param {() => Node} build
 */
export function foldedCard(title, aside, isOpen, build) {
  const summary = [h("h2.name", {}, title), h("span.aside", {}, aside)];
  return h("section.card.folded", { "aria-label": title }, fold(summary, isOpen, build));
}
