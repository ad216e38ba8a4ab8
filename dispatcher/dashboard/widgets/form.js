// Builds forms that send a request, and then say what came of it.

import { h } from "../base/dom.js";

/** @import { Attributes, Child } from "../base/dom.js" */

/**
 * Builds a labelled control. Its value is in the form's data under the `name` among its attributes.
 * @param {string} label
 * @param {Attributes} attributes
 * @param {string} [tag]
 * @param {Child[]} children
 */
export function field(label, attributes, tag = "input", ...children) {
  return h("label.field", {}, h("span", {}, label), h(tag, attributes, ...children));
}

/**
 * @param {Child[]} children
 * @param {(values: Record<string, string>, pressed: string) => Promise<string>} send It gets the value of the
 *   button that was pressed, and returns the news.
 */
export function actionForm(children, send) {
  const news = h("p.news", { role: "status" });
  const form = /** @type {HTMLFormElement} */ (h("form.action", {}, ...children, news));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    // Disabling the button would take the focus from it.
    if (form.ariaBusy) return;
    [form.ariaBusy, news.className, news.textContent] = ["true", "news", ""];
    const values = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
    try {
      news.textContent = await send(
        Object.fromEntries(values),
        event.submitter?.getAttribute("value") ?? "",
      );
    } catch (error) {
      news.classList.add("bad");
      news.textContent = error instanceof Error ? error.message : String(error);
    } finally {
      form.ariaBusy = null;
    }
  });
  return form;
}
