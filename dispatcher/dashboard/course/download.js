// Builds the buttons that download a gradebook. A plain link could not send the token.

import { readFile } from "../api/http.js";
import { h } from "../base/dom.js";
import { t } from "../base/words.js";
import { actionForm } from "../widgets/form.js";

const KEPT_MS = 60_000;

/**
 * @param {string} path The assignment's or the course's path in the API.
 * @param {string} name
 * @param {AbortSignal} signal
 */
export function downloadButtons(path, name, signal) {
  const buttons = [
    h("button", { value: "xlsx" }, t("Gradebook for Excel")),
    h("button", { value: "csv" }, t("Gradebook as CSV")),
  ];
  const form = actionForm(buttons, async (_, format) => {
    const href = URL.createObjectURL(await readFile(`${path}/gradebook?format=${format}`, signal));
    h("a", { href, download: `${name}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
    return "";
  });
  form.classList.add("inline");
  return form;
}
