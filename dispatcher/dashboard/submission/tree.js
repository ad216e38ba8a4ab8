// Shows the result tree, unfolded as far as the first tests that failed.

import { h } from "../base/dom.js";
import { duration, humanize, number, pluralize } from "../base/format.js";
import { asJson, asNumber, asText } from "../base/untrusted.js";
import { t, translated } from "../base/words.js";
import { fold, paged } from "../widgets/lazy.js";
import { markdown } from "../widgets/markdown.js";
import { card, definitionList, meter } from "../widgets/parts.js";
import { toneOf } from "../widgets/status.js";
import { verbatim } from "../widgets/visible.js";
import { diffOf } from "./diff.js";
import { testMark } from "./progress.js";

/** @import { Group, Test } from "./rubric.js" */

const PAGES = { atOnce: 30, size: 100 };
/** With more tests than this, a group is open only if it has one of the first that failed. */
const SMALL_RUBRIC = 30;
const OPEN_TESTS = 3;
const OPEN_GROUPS = 12;

/** @param {Group[]} categories */
export function resultsCard(categories) {
  const total = categories.reduce((sum, group) => sum + group.total, 0);
  const failed = categories.reduce((sum, group) => sum + group.failed, 0);
  const tree = h("div.tree");
  const onlyFailed = /** @type {HTMLInputElement} */ (h("input", { type: "checkbox" }));
  const draw = () => {
    const view = new TreeView(onlyFailed.checked, total <= SMALL_RUBRIC);
    const named = categories.map((group) => ({ ...group, name: translated(humanize(group.name)) }));
    tree.replaceChildren(...view.rows(named, []));
  };
  onlyFailed.addEventListener("change", draw);
  draw();
  const aside = [
    h(
      "span",
      {},
      t("{passed} of {tests} passed", {
        passed: number(total - failed),
        tests: pluralize(total, "test"),
      }),
    ),
    failed > 0 && failed < total && h("label.choice", {}, onlyFailed, t("Only failed")),
  ];
  return card(t("Results"), aside, tree);
}

class TreeView {
  #testsToOpen = OPEN_TESTS;
  #groupsToOpen = OPEN_GROUPS;

  /**
   * @param {boolean} onlyFailed
   * @param {boolean} isSmall
   */
  constructor(onlyFailed, isSmall) {
    this.onlyFailed = onlyFailed;
    this.isSmall = isSmall;
  }

  /**
   * @param {Group[]} allGroups
   * @param {Test[]} allTests
   * @returns {HTMLElement[]}
   */
  rows(allGroups, allTests) {
    const groups = allGroups.filter(({ failed }) => !this.onlyFailed || failed > 0);
    const tests = allTests.filter(({ score }) => !this.onlyFailed || score < 100);
    return [
      ...paged(groups, (group) => this.#group(group), { ...PAGES, noun: "subject" }),
      ...paged(tests, (test) => this.#test(test), { ...PAGES, noun: "test" }),
    ];
  }

  /** @param {Group} group */
  #group({ name, score, weight, groups, tests, total, failed }) {
    const share = weight === null ? "" : ` · ${t("weight")} ${number(weight)}`;
    const summary = [
      h("span.name", {}, h("strong", {}, name)),
      h(
        "span.verdict",
        {},
        t("{part} of {whole}", { part: number(total - failed), whole: number(total) }) + share,
      ),
      score !== null && meter(toneOf(score), score / 100),
      h("span.points", {}, score === null ? "–" : number(score)),
    ];
    const isOpen =
      this.isSmall || (failed > 0 && this.#testsToOpen > 0 && this.#groupsToOpen-- > 0);
    const node = fold(summary, isOpen, () => this.rows(groups, tests));
    node.className = "group";
    return node;
  }

  /** @param {Test} test */
  #test(test) {
    const summary = [
      testMark(test.score),
      h("span.name", {}, test.name, test.isHidden && h("span.tag", {}, t("hidden"))),
      h("span.verdict", {}, translated(humanize(asText(test.metadata.verdict)))),
      h("span.points", {}, number(test.score)),
    ];
    const node = fold(summary, test.score < 100 && this.#testsToOpen-- > 0, () =>
      testDetails(test),
    );
    node.className = "test";
    return node;
  }
}

/** @param {Test} test */
function testDetails({ report, metadata, parameters, weight }) {
  const diff = diffOf(metadata.mismatch);
  const [cpu, wall, memory] = [metadata.cpu_ms, metadata.wall_ms, metadata.memory_kb].map(asNumber);
  const hasParameters = Object.keys(parameters).length > 0;
  return [
    markdown(diff ? (report.split("\n", 1)[0] ?? "") : report),
    diff,
    definitionList([
      [t("Weight"), weight !== null && number(weight)],
      ["CPU", typeof cpu === "number" && duration(cpu)],
      [t("Elapsed"), typeof wall === "number" && duration(wall)],
      [t("Memory"), typeof memory === "number" && `${number(Math.round(memory / 102.4) / 10)} MiB`],
    ]),
    hasParameters && fold(t("Parameters"), false, () => verbatim(asJson(parameters))),
    diff && fold(t("Whole report"), false, () => markdown(report)),
  ];
}
