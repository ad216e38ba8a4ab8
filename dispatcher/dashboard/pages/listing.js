// One page of the list of submissions, kept current by events. It never holds more than two pages.

/** @import { Entry, Row, RowPage } from "../api/replies.js" */
/** @typedef {{assignment: string, user: string, status: string, before: string}} Filter */

export const PAGE = 100;

export class Listing {
  /** What belongs on the page now. @type {Map<number, Row>} */
  #current = new Map();
  /** What is on the screen, which lags while the user is in the list. @type {Map<number, Row>} */
  #shown = new Map();
  #filter;
  /** Ids below this are on older pages. @type {number | null} */
  #floor = null;
  /** The floor of the rows on the screen. @type {number | null} */
  olderBefore = null;

  /** @param {Filter} filter */
  constructor(filter) {
    this.#filter = filter;
  }

  /** @param {RowPage} page */
  reset({ submissions, next_before }) {
    this.#current.clear();
    this.#floor = next_before;
    for (const row of submissions) this.#put(row);
  }

  /**
   * @param {Entry} entry
   * @returns {boolean} False if the page may now lack a row, which the entry does not describe.
   */
  apply(entry) {
    const { submission_id: id, attempt } = entry;
    if (entry.event === "finished") return this.#put({ ...entry.data, id, attempt });
    const status = entry.event === "attempt_started" ? "processing" : "pending";
    const known = this.#current.get(id) ?? this.#shown.get(id);
    const facts = entry.event === "queued" && entry.data.submitted_at ? entry.data : known;
    if (!facts) return status !== this.#filter.status || !this.#isInRange(id);
    const row = { ...facts, id, status, attempt, fault: null, final_score: null };
    return this.#put(/** @type {Row} */ (row));
  }

  /** Lets rows come and go. Until then, those on the screen only change in place. */
  catchUp() {
    this.#shown = new Map([...this.#current].sort(([a], [b]) => b - a));
    this.olderBefore = this.#floor;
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
      this.#floor = oldest + 1;
    }
    return true;
  }

  /** @param {number} id */
  #isInRange(id) {
    return id >= (this.#floor ?? 0) && id < Number(this.#filter.before || Infinity);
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
