// Shows the page that the address names, and the frame around it.

import { RefusalError } from "./api/http.js";
import { watchOutages } from "./api/outage.js";
import { forgetToken, savedToken } from "./api/token.js";
import { h, required } from "./base/dom.js";
import { currentRoute } from "./base/routes.js";
import { showAssignment } from "./pages/assignment.js";
import { showAssignments } from "./pages/assignments.js";
import { showFleet } from "./pages/fleet.js";
import { showSignIn } from "./pages/sign-in.js";
import { showSubmission } from "./pages/submission.js";
import { showSubmissions } from "./pages/submissions.js";
import { notice, pageHead } from "./widgets/parts.js";

const main = required("main");
const forget = required("#forget-token");
let visit = new AbortController();

/**
 * A page draws its heading at once, and then keeps itself current until `signal` aborts.
 * @param {import("./base/routes.js").Route} route
 * @param {AbortSignal} signal
 */
async function showPage({ section, query, id }, signal) {
  if (section === "fleet") return showFleet(main, signal);
  if (section === "submissions" && !id) return showSubmissions(main, query, signal);
  if (section === "submissions" && /^\d+$/.test(id)) return showSubmission(main, id, signal);
  if (section === "assignments" && !id) return showAssignments(main, query, signal);
  if (section === "assignments") return showAssignment(main, id, signal);
  throw new RefusalError(404, "there is no such page");
}

/** @param {unknown} error */
function showFailure(error) {
  if (error instanceof RefusalError && error.isAuthError) {
    showSignIn(main, savedToken() ? error : null, () => navigate(true));
    forgetToken();
    forget.hidden = true;
    return;
  }
  if (!(error instanceof RefusalError)) console.error(error);
  const isMissing = error instanceof RefusalError && error.status === 404;
  main.replaceChildren(
    pageHead(isMissing ? "Not found" : "This page cannot be shown"),
    notice("bad", error instanceof Error ? error.message : String(error)),
    h("p", {}, h("a", { href: "#/submissions" }, "Go to the submissions")),
  );
}

/** @param {boolean} movesFocus */
function navigate(movesFocus) {
  visit.abort();
  const thisVisit = new AbortController();
  visit = thisVisit;
  const route = currentRoute();
  route.section ||= "fleet";
  const focusedId = document.activeElement?.id ?? "";
  forget.hidden = !savedToken();
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${route.section}` ? "page" : null;
  }
  showPage(route, thisVisit.signal).catch((error) => {
    if (thisVisit.signal.aborted) return;
    thisVisit.abort();
    showFailure(error);
  });
  if (movesFocus) {
    // A change of filter draws the same controls again, so the focus returns to the one in use.
    const same = focusedId ? main.querySelector(`#${CSS.escape(focusedId)}`) : null;
    (same instanceof HTMLElement ? same : main.querySelector("h1"))?.focus();
    scrollTo(0, 0);
  }
}

watchOutages((reason) => {
  const [connection, outage] = [required("#connection"), required("#outage")];
  const label = reason ? "Reconnecting…" : "Live";
  if (connection.textContent !== label) connection.textContent = label;
  connection.className = reason ? "warn" : "good";
  outage.textContent = reason ? `${reason} What you see may be out of date.` : "";
  outage.hidden = !reason;
});
forget.addEventListener("click", () => {
  forgetToken();
  navigate(true);
});
addEventListener("hashchange", () => navigate(true));
navigate(false);
