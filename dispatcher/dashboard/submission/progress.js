// Shows the tests of the running attempt as they finish.

import { h } from "../base/dom.js";
import { humanize, number } from "../base/format.js";
import { t, translated } from "../base/words.js";
import { card, mark, meter } from "../widgets/parts.js";
import { toneOf } from "../widgets/status.js";

/** @param {import("./trail.js").Trail["tests"]} tests */
export function progressCard({ failed, latest }) {
  const last = latest.at(-1);
  if (!last) return null;
  const rows = latest.map(({ number: position, path, score, verdict }) =>
    h(
      "li",
      { "data-key": position },
      testMark(score),
      h("span.name", {}, path),
      h("span.verdict", {}, translated(humanize(verdict ?? ""))),
      h("span.points", {}, number(score)),
    ),
  );
  return card(
    t("Tests so far"),
    t("{done} of {total} · {failed} failed", {
      done: number(last.number),
      total: number(last.total),
      failed: number(failed),
    }),
    h("div.progress", {}, meter("busy", last.number / last.total), h("ol", {}, rows)),
  );
}

/** @param {number} score */
export function testMark(score) {
  return mark(toneOf(score), t(score >= 100 ? "Passed" : score > 0 ? "Partly passed" : "Failed"));
}
