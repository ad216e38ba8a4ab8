// Shows the list of submissions, and updates it as they are graded.

import { follow, load } from "../api/live.js";
import { button, h, patch } from "../base/dom.js";
import { dateTime } from "../base/format.js";
import { queryOf, toAssignment, toSubmission, toSubmissions } from "../base/routes.js";
import { throttled } from "../base/timing.js";
import { empty, meter, pageHead, table } from "../widgets/parts.js";
import { scoreText, statusBadge, toneOf } from "../widgets/status.js";
import { Listing, PAGE } from "./listing.js";
import { filterForm, filterOf } from "./submissions-filter.js";

/** @import { Row, RowPage } from "../api/replies.js" */
/** @import { Filter } from "./listing.js" */

const EVENTS = "/events?only=queued,attempt_started,retrying,finished";
const DRAW_MS = 400;
const RELOAD_MS = 2000;
const MAX_REQUESTS = 10;
const COLUMNS = [
  "Id.id",
  "User.user",
  "Assignment.assignment",
  "Language.language",
  "Status.status",
  "Score.score",
  "Submitted.time",
];

/**
 * @param {HTMLElement} root
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 */
export async function showSubmissions(root, query, signal) {
  const filter = filterOf(query);
  const listing = new Listing(filter);
  const list = h("div.card.listing", {}, empty("Loading…"));
  const [pager, held] = [h("div.pager"), h("span.held")];
  let [isLoaded, isPaused, isPointedAt] = [false, false, false];

  const isInUse = () =>
    isPointedAt ||
    list.contains(document.activeElement) ||
    pager.contains(document.activeElement) ||
    (getSelection()?.type === "Range" && getSelection()?.containsNode(list, true)) ||
    list.getBoundingClientRect().top < 0;
  const draw = throttled(DRAW_MS, signal, () => {
    if (!isLoaded) return;
    if (!isPaused && (listing.rows.length === 0 || !isInUse())) listing.showCurrent();
    const { rows, unseen, olderBefore } = listing;
    patch(held, unseen > 0 && `${unseen}${unseen >= PAGE ? "+" : ""} new, held back`);
    patch(
      list,
      rows.length > 0 ? table(COLUMNS, rows.map(rowOf)) : emptyMessage(filter, olderBefore),
    );
    patch(pager, pageLinks(filter, olderBefore));
  });
  const pause = button("Pause", () => {
    isPaused = !isPaused;
    pause.textContent = isPaused ? "Resume" : "Pause";
    draw();
  });
  for (const event of ["pointermove", "pointerleave"]) {
    list.addEventListener(event, () => {
      const was = isPointedAt;
      isPointedAt = event === "pointermove";
      if (was && !isPointedAt) draw();
    });
  }
  for (const event of ["scrollend", "focusout", "selectionchange"]) {
    document.addEventListener(event, draw, { signal });
  }
  root.replaceChildren(pageHead("Submissions", held, pause), filterForm(filter), list, pager);

  for (;;) {
    const page = await loadPage(filter, signal);
    listing.reset(page);
    isLoaded = true;
    draw();
    await followUntilStale(listing, page.last_event_id, signal, draw);
  }
}

/**
 * Loads the first page that has a match. One request searches a limited number of submissions, so
 * it may find none: those being graded, for example, are older than all that wait.
 * @param {Filter} filter
 * @param {AbortSignal} signal
 */
async function loadPage(filter, signal) {
  /** @type {(before: string | number) => Promise<RowPage>} */
  const pageAt = (before) =>
    load(`/submissions${queryOf({ ...filter, before, limit: PAGE })}`, signal);
  const first = await pageAt(filter.before);
  let page = first;
  for (
    let requests = 1;
    requests < MAX_REQUESTS && page.submissions.length === 0 && page.next_before;
    requests++
  ) {
    page = await pageAt(page.next_before);
  }
  return { ...page, last_event_id: first.last_event_id };
}

/**
 * Returns when events alone can no longer keep the listing right.
 * @param {Listing} listing
 * @param {string} lastEventId
 * @param {AbortSignal} signal
 * @param {() => void} draw
 */
async function followUntilStale(listing, lastEventId, signal, draw) {
  const stale = new AbortController();
  let isReloadDue = false;
  try {
    for await (const entry of follow(
      EVENTS,
      lastEventId,
      AbortSignal.any([signal, stale.signal]),
    )) {
      // The wait bounds how often a busy fleet makes each viewer load the list.
      if ((entry.event === "gap" || !listing.apply(entry)) && !isReloadDue) {
        isReloadDue = true;
        setTimeout(() => stale.abort(), RELOAD_MS);
      }
      draw();
    }
  } catch (error) {
    if (!stale.signal.aborted) throw error;
  }
}

/** @param {Row} row */
function rowOf(row) {
  const { id, external_assignment_id: assignment, external_user_id: user, final_score } = row;
  // Tab skips the other two links, since three stops in each row would be tedious and the
  // submission's page has both.
  const untabbable = { tabindex: -1 };
  return {
    key: id,
    cells: [
      h("a", { href: toSubmission(id) }, `#${id}`),
      h(
        "a",
        { ...untabbable, href: toSubmissions({ user }), title: `User id ${user}` },
        row.username,
      ),
      h("a", { ...untabbable, href: toAssignment(assignment) }, assignment),
      row.language ?? "–",
      statusBadge(row),
      [scoreText(row), final_score !== null && meter(toneOf(final_score), final_score / 100)],
      dateTime(row.submitted_at),
    ],
  };
}

/**
 * @param {Filter} filter
 * @param {number | null} olderBefore
 */
function emptyMessage(filter, olderBefore) {
  if (olderBefore !== null) return empty("None of these submissions matches. Older ones may.");
  if (!Object.values(filter).some(Boolean)) return empty("Submissions appear here as they arrive.");
  return empty("No submission matches. Ids must be given in full.");
}

/**
 * @param {Filter} filter
 * @param {number | null} olderBefore
 */
function pageLinks(filter, olderBefore) {
  const link = (/** @type {string} */ label, /** @type {number | null} */ before) =>
    h("a.button", { href: toSubmissions({ ...filter, before }) }, label);
  return [
    filter.before && link("Newest", null),
    olderBefore !== null && link("Older", olderBefore),
  ];
}
