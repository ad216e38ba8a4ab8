// Lets staff grade an assignment again, see what would change, and apply it.

import { readJson } from "../api/http.js";
import { load } from "../api/live.js";
import { h } from "../base/dom.js";
import { number } from "../base/format.js";
import { sleep } from "../base/timing.js";
import { t } from "../base/words.js";
import { actionForm } from "../widgets/form.js";
import { card, meter, table } from "../widgets/parts.js";
import { scoreOrDash, typed } from "./standing.js";

/** @import { Regrade, RegradeChange } from "../api/replies.js" */
/** @typedef {(sender: {external_user_id: string, username: string}) => string} NameOf */

const POLL_MS = 1000;
const PAGE_SIZE = 100;

/**
 * @param {string} path The assignment's path in the API.
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} onApplied
 * @param {NameOf} nameOf
 */
export function regradeCard(path, signal, onApplied, nameOf) {
  const preview = h("div.preview");
  const show = async (/** @type {Regrade} */ regrade) => {
    while (regrade.status === "running") {
      preview.replaceChildren(meter("busy", regrade.finished / regrade.total));
      await sleep(POLL_MS, signal);
      regrade = await load(`/regrades/${regrade.id}`, signal);
    }
    const changes = await changesOf(regrade, signal);
    const submit = h("button.primary", {}, t("Apply these scores"));
    const apply = actionForm([submit], async () => {
      await readJson(`/regrades/${regrade.id}/apply`, signal, { method: "POST" });
      await onApplied();
      form.querySelector("button")?.focus();
      submit.remove();
      return t("It is applied. Earlier results are kept.");
    });
    preview.replaceChildren(changesTable(regrade, changes, nameOf), apply);
    return summaryOf(regrade, changes);
  };
  /** A preview goes on while its page is closed, so one that is still of use is taken up again. */
  const start = async () => {
    const [last] = /** @type {Regrade[]} */ (await load(`${path}/regrades?limit=1`, signal));
    if (last?.status === "running") return last;
    return /** @type {Regrade} */ (
      await readJson(`${path}/regrades`, signal, { body: { attempts: "all" } })
    );
  };
  const about = h(
    "p",
    {},
    t("Grade every attempt with the current tests. No score changes until you apply it."),
  );
  const form = actionForm([about, h("button", {}, t("Preview a regrade"))], async () =>
    show(await start()),
  );
  return card(t("Regrade"), "", form, preview);
}

/**
 * @param {Regrade} regrade
 * @param {AbortSignal} signal
 */
async function changesOf({ id, total }, signal) {
  /** @type {RegradeChange[]} */
  const changes = [];
  for (let offset = 0; offset < total; offset += PAGE_SIZE) {
    const path = `/regrades/${id}/changes?offset=${offset}&limit=${PAGE_SIZE}`;
    changes.push(.../** @type {RegradeChange[]} */ (await load(path, signal)));
  }
  return changes;
}

/** @param {RegradeChange} change */
const directionOf = ({ old_score, new_score }) =>
  Math.sign(Math.round(((new_score ?? -1) - (old_score ?? -1)) * 100));

/**
 * @param {Regrade} regrade
 * @param {RegradeChange[]} changes
 */
function summaryOf({ skipped }, changes) {
  const regraded = changes.filter(({ kept_because }) => !kept_because);
  const count = (/** @type {number} */ sign) =>
    number(regraded.filter((it) => directionOf(it) === sign).length);
  const left = number(changes.length - regraded.length + skipped.length);
  const counts = { up: count(1), down: count(-1), same: count(0), left };
  return t("Up: {up}. Down: {down}. Unchanged: {same}. Not regraded: {left}.", counts);
}

/**
 * @param {Regrade} regrade
 * @param {RegradeChange[]} changes
 * @param {NameOf} nameOf
 */
function changesTable({ skipped }, changes, nameOf) {
  const who = (/** @type {string} */ name, /** @type {string} */ remark) => [
    typed(name),
    h("small", {}, typed(remark)),
  ];
  const changed = changes.filter(
    (it) => it.kept_because || it.tests.length > 0 || directionOf(it) !== 0,
  );
  const rows = [
    ...changed.map(
      ({ submission_id: key, old_score, new_score, tests, kept_because, ...sender }) => ({
        key,
        cells: [
          who(nameOf(sender), kept_because ?? tests.map(({ path }) => path).join(", ")),
          scoreOrDash(old_score),
          scoreOrDash(kept_because ? old_score : new_score),
        ],
      }),
    ),
    ...skipped.map(({ submission_id: key, username, reason }) => ({
      key,
      cells: [who(username, reason), "", ""],
    })),
  ];
  return rows.length > 0
    ? table([t("Student"), `${t("Before")}.number`, `${t("After")}.number`], rows)
    : "";
}
