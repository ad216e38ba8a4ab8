// Reads and builds the dashboard's own addresses. They are URL fragments, so the server has only
// one page to serve.

/** @typedef {{section: string, id: string, query: URLSearchParams}} Route */

/** @returns {Route} */
export function currentRoute() {
  const [, section, id = "", query] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { section: section ?? "", id: decoded(id), query: new URLSearchParams(query) };
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/**
 * Builds a query string, with its `?`, from the values that are not empty.
 * @param {Record<string, string | number | null>} values
 */
export function queryOf(values) {
  const filled = Object.entries(values).filter(([, value]) => value);
  const query = new URLSearchParams(filled.map(([name, value]) => [name, String(value)]));
  return filled.length > 0 ? `?${query}` : "";
}

/** @param {Record<string, string | number | null>} filter */
export const toSubmissions = (filter) => `#/submissions${queryOf(filter)}`;

/** @param {number} id */
export const toSubmission = (id) => `#/submissions/${id}`;

/** @param {string} name */
export const toAssignment = (name) => `#/assignments/${encodeURIComponent(name)}`;
