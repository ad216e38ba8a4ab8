// Builds the controls that filter the list of submissions. The filter is kept in the address, so a
// link to it can be shared.

import { h } from "../base/dom.js";
import { humanize } from "../base/format.js";
import { toSubmissions } from "../base/routes.js";

/** @import { Filter } from "./listing.js" */

const STATUSES = ["", "pending", "processing", "completed", "failed"];

/**
 * @param {URLSearchParams} query
 * @returns {Filter}
 */
export function filterOf(query) {
  const get = (/** @type {string} */ name) => query.get(name) ?? "";
  return {
    assignment: get("assignment"),
    user: get("user"),
    status: get("status"),
    before: get("before"),
  };
}

/** @param {Filter} filter */
export function filterForm(filter) {
  const input = (/** @type {"assignment" | "user"} */ name) => {
    const plain = { type: "search", autocapitalize: "off", spellcheck: "false" };
    return /** @type {HTMLInputElement} */ (
      h("input", { ...plain, id: name, value: filter[name] })
    );
  };
  const [assignment, user] = [input("assignment"), input("user")];
  const statuses = STATUSES.map((status) => {
    const href = toSubmissions({ ...filter, status, before: null });
    const current = status === filter.status && "true";
    return h(
      "a",
      { id: `status-${status}`, href, "aria-current": current },
      humanize(status || "all"),
    );
  });
  const form = h(
    "form.filters",
    { role: "search" },
    h("label.field", {}, "Assignment id", assignment),
    h("label.field", {}, "User id", user),
    h("button", { id: "apply" }, "Filter"),
    h("div.segments", { role: "group", "aria-label": "Status" }, statuses),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const { status } = filter;
    location.hash = toSubmissions({ assignment: assignment.value, user: user.value, status });
  });
  return form;
}
