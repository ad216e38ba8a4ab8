// Lists the saved assignments, each with a link to its statistics.

import { load } from "../api/live.js";
import { h, patch } from "../base/dom.js";
import { queryOf, toAssignment, toSubmissions } from "../base/routes.js";
import { empty, pageHead, table } from "../widgets/parts.js";

const PAGE_SIZE = 50;

/**
 * @param {HTMLElement} root
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 */
export async function showAssignments(root, query, signal) {
  const offset = Math.max(0, Number.parseInt(query.get("offset") ?? "", 10) || 0);
  const body = h("div.card", {}, empty("Loading…"));
  root.replaceChildren(pageHead("Assignments"), lookUpForm(), body);

  /** @type {import("../api/replies.js").Config[]} */
  const configs = await load(`/configs${queryOf({ offset, limit: PAGE_SIZE + 1 })}`, signal);
  const rows = configs.slice(0, PAGE_SIZE).map(({ external_assignment_id: name, ...config }) => ({
    key: name,
    cells: [
      h("a", { href: toAssignment(name) }, name),
      config.template_name,
      config.languages.join(", "),
      config.version,
      h("a", { href: toSubmissions({ assignment: name }) }, "Submissions"),
    ],
  }));
  const columns = [
    "Assignment",
    "Template.wide",
    "Languages.wide",
    "Version.number",
    "List.number",
  ];
  const pageAt = (/** @type {number} */ start, /** @type {string} */ label) =>
    h("a.button", { href: `#/assignments${queryOf({ offset: start })}` }, label);
  patch(body, rows.length > 0 ? table(columns, rows) : empty("No saved assignment is active."));
  const previous = offset > 0 && pageAt(Math.max(0, offset - PAGE_SIZE), "Previous");
  root.append(
    h("div.pager", {}, previous, configs.length > PAGE_SIZE && pageAt(offset + PAGE_SIZE, "Next")),
  );
}

/**
 * Builds a form that opens an assignment by its id, since the list omits those that are inactive or
 * were sent along with a request.
 */
function lookUpForm() {
  const name = /** @type {HTMLInputElement} */ (h("input", { required: true }));
  const field = h("label.field", {}, "Any assignment, by its external id", name);
  const form = h("form.filters", {}, field, h("button", {}, "Open"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    location.hash = toAssignment(name.value);
  });
  return form;
}
