// Builds the forms with which staff score manual items, grant an extension and adjust a grade.

import { readJson } from "../api/http.js";
import { h } from "../base/dom.js";
import { number } from "../base/format.js";
import { t } from "../base/words.js";
import { actionForm, field } from "../widgets/form.js";
import { card } from "../widgets/parts.js";
import { pathOf } from "./addresses.js";
import { titleOf } from "./attempts.js";
import { asFieldValue, ownZone } from "./times.js";

/** @import { Grade, Outline } from "../api/replies.js" */
/** @import { Child } from "../base/dom.js" */
/** @typedef {{outline: Outline, grade: Grade, signal: AbortSignal, refresh: () => Promise<void>}} Context */

/**
 * Builds a form that stores one record, or removes it.
 * @param {Context} context
 * @param {{path: string, label: string, isStored: boolean}} record
 * @param {Child[]} fields
 * @param {(values: Record<string, string>) => object} bodyOf
 */
function recordForm({ signal, refresh }, { path, label, isStored }, fields, bodyOf) {
  const save = h("button", {}, label);
  const remove = h(
    "button",
    { value: "remove", formnovalidate: true, hidden: !isStored },
    t("Remove"),
  );
  const form = actionForm(
    [...fields, h("div.actions", {}, save, remove)],
    async (values, pressed) => {
      const isRemoval = pressed === "remove";
      await readJson(
        path,
        signal,
        isRemoval ? { method: "DELETE" } : { method: "PUT", body: bodyOf(values) },
      );
      if (isRemoval) {
        for (const input of form.querySelectorAll("input, textarea"))
          Object.assign(input, { value: "" });
        save.focus();
      }
      remove.hidden = isRemoval;
      await refresh();
      return t(isRemoval ? "Removed." : "Saved.");
    },
  );
  return form;
}

/** @param {Context} context */
export function manualCard(context) {
  const { outline, grade } = context;
  const forms = grade.manual.map(({ name, points, out_of, comment }) => {
    const description = outline.manual_items.find((item) => item.name === name)?.description;
    const bounds = { type: "number", min: 0, max: out_of, step: "any", required: true };
    const path = pathOf("submissions", grade.submission_id ?? 0, "manual-scores", name);
    return recordForm(
      context,
      { path, label: t("Save the score"), isStored: points !== null },
      [
        field(t("{name}, out of {points}", { name, points: number(out_of) }), {
          name: "points",
          value: points,
          ...bounds,
        }),
        description && h("p.muted", {}, description),
        field(
          t("Comment for the student"),
          { name: "comment", rows: 2, maxlength: 5000 },
          "textarea",
          comment,
        ),
      ],
      (values) => ({ points: Number(values.points), comment: values.comment }),
    );
  });
  return forms.length > 0 && card(t("Manual items"), titleOf(grade), forms);
}

/** @param {Context} context */
export function extensionCard(context) {
  const { external_assignment_id: assignment, terms } = context.outline;
  const { external_user_id: user, extension } = context.grade;
  const time = (/** @type {"due_at" | "closes_at"} */ name) => ({
    name,
    type: "datetime-local",
    value: asFieldValue(extension?.[name]),
  });
  const attempts = { name: "max_attempts", type: "number", min: 1, value: extension?.max_attempts };
  // A limit that the schedule does not set cannot be extended.
  const fields = [
    terms.due_at && field(t("New due date"), time("due_at")),
    terms.closes_at && field(t("New closing date"), time("closes_at")),
    terms.max_attempts !== null && field(t("Attempts in all"), attempts),
  ];
  const withZone = (/** @type {string | undefined} */ local) =>
    local ? new Date(local).toISOString() : null;
  const form = recordForm(
    context,
    {
      path: pathOf("assignments", assignment, "extensions", user),
      label: t("Grant the extension"),
      isStored: !!extension,
    },
    fields,
    ({ due_at, closes_at, max_attempts }) => ({
      due_at: withZone(due_at),
      closes_at: withZone(closes_at),
      max_attempts: max_attempts ? Number(max_attempts) : null,
    }),
  );
  return fields.some(Boolean) && card(t("Extension"), ownZone, form);
}

/**
 * @param {Context} context
 * @param {HTMLElement} history
 */
export function adjustmentCard(context, history) {
  const { external_user_id: user, adjustment } = context.grade;
  const path = pathOf("assignments", context.outline.external_assignment_id, "adjustments", user);
  const kinds = [
    h("option", { value: "points" }, t("Add points")),
    h(
      "option",
      { value: "score", selected: typeof adjustment?.score === "number" },
      t("Set the grade"),
    ),
  ];
  const amount = { type: "number", min: -100, max: 100, step: "any", required: true };
  const form = recordForm(
    context,
    { path, label: t("Adjust the grade"), isStored: !!adjustment },
    [
      h(
        "div.two",
        {},
        field(t("Change"), { name: "kind" }, "select", kinds),
        field(t("Points"), {
          name: "amount",
          value: adjustment?.score ?? adjustment?.points,
          ...amount,
        }),
      ),
      field(t("Reason, which the student reads"), {
        name: "reason",
        type: "text",
        required: true,
        maxlength: 1000,
        value: adjustment?.reason,
      }),
    ],
    ({ kind = "points", amount, reason }) => ({ [kind]: Number(amount), reason }),
  );
  return card(t("Adjustment"), "", form, history);
}
