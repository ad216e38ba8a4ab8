// Builds the addresses of the course pages, and those of the API behind them.

import { queryOf, toAssignment } from "../base/routes.js";

/**
 * @param {string} assignment
 * @param {{user?: string | null, attempt?: number | null, against?: number | null}} view
 */
export function toPage(assignment, { user = null, attempt = null, against = null }) {
  return toAssignment(assignment) + queryOf({ user, attempt, against });
}

/**
 * Joins the parts of a path in the API, each of which may be anybody's text.
 * @param {(string | number)[]} parts
 */
export const pathOf = (...parts) => parts.map((part) => `/${encodeURIComponent(part)}`).join("");
