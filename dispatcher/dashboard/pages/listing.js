// Holds one page of the list of submissions, and keeps it current from events. Its memory is
// bounded by two pages: the current rows, and the rows on the screen.

/** @import { Entry, Row, RowPage } from "../api/replies.js" */
/** @typedef {{assignment: string, user: string, status: string, before: string}} Filter */

export const PAGE = 100;

export class Listing {
  /**
   * These rows belong on the page now.
   * @type {Map<number, Row>}
   */
  #current = new Map();
  /**
   * These rows are on the screen. They lag behind while the user is working in the list.
   * @type {Map<number, Row>}
   */
  #shown = new Map();
  #filter;
  /** Ids below this are on older pages. @type {number | null} */
  #lowestId = null;
  /**
   * The link to the older page starts below this id. It is null if there is no such page.
   * @type {number | null}
   */
  olderBefore = null;

  /** @param {Filter} filter */
  constructor(filter) {
    this.#filter = filter;
  }

  /** @param {RowPage} page */
  reset({ submissions, next_before }) {
    this.#current.clear();
    this.#lowestId = next_before;
    for (const row of submissions) this.#put(row);
  }

  /**
   * @param {Entry} entry
   * @returns {boolean} False if the page must be reloaded to get a row that it may now lack.
   */
  apply(entry) {
    const { submission_id: id, attempt } = entry;
    if (entry.event === "finished") return this.#put({ ...entry.data, id, attempt });
    const status = entry.event === "attempt_started" ? "processing" : "pending";
    const known = this.#current.get(id) ?? this.#shown.get(id);
    const fields = entry.event === "queued" && entry.data.submitted_at ? entry.data : known;
    if (!fields) return status !== this.#filter.status || !this.#isInRange(id);
    const row = { ...fields, id, status, attempt, fault: null, final_score: null };
    return this.#put(/** @type {Row} */ (row));
  }

  /** Adds and removes rows on the screen. Between calls, the shown rows only change in place. */
  showCurrent() {
    this.#shown = new Map([...this.#current].sort(([a], [b]) => b - a));
    this.olderBefore = this.#lowestId;
  }

  get rows() {
    return [...this.#shown.values()];
  }

  get unseen() {
    return [...this.#current.keys()].filter((id) => !this.#shown.has(id)).length;
  }

  /** @param {Row} row */
  #put(row) {
    if (this.#shown.has(row.id)) this.#shown.set(row.id, row);
    if (this.#isInRange(row.id) && this.#matches(row)) this.#current.set(row.id, row);
    else this.#current.delete(row.id);
    if (this.#current.size > PAGE) {
      const oldest = Math.min(...this.#current.keys());
      this.#current.delete(oldest);
      this.#lowestId = oldest + 1;
    }
    return true;
  }

  /** @param {number} id */
  #isInRange(id) {
    return id >= (this.#lowestId ?? 0) && id < Number(this.#filter.before || Infinity);
  }

  /** @param {Row} row */
  #matches(row) {
    const { assignment, user, status } = this.#filter;
    return (
      (!assignment || assignment === row.external_assignment_id) &&
      (!user || user === row.external_user_id) &&
      (!status || status === row.status)
    );
  }
}
