// Shows the course page that the address names, as the reader's role has it, and the frame around it.

import { RefusalError } from "../api/http.js";
import { load } from "../api/live.js";
import { watchOutages } from "../api/outage.js";
import { forgetToken, savedToken, saveToken } from "../api/token.js";
import { button, h, required } from "../base/dom.js";
import { currentRoute } from "../base/routes.js";
import { language, t } from "../base/words.js";
import { empty, notice, pageHead } from "../widgets/parts.js";
import { showAssignments } from "./assignments.js";
import { showClass } from "./class.js";
import { showHandIn } from "./hand-in.js";
import { showSignIn } from "./sign-in.js";
import { showStudent } from "./student.js";

const main = required("main");
let visit = new AbortController();

/** Keeps the token of a link, and takes it out of the address so that it is not copied along. */
function takeTokenFromLink() {
  const { query } = currentRoute();
  const token = query.get("token");
  if (!token) return;
  forgetToken();
  saveToken(token, false);
  query.delete("token");
  history.replaceState(
    null,
    "",
    `${location.hash.split("?")[0]}${query.size > 0 ? `?${query}` : ""}`,
  );
}

/** @param {AbortSignal} signal */
async function showPage(signal) {
  const { id, query } = currentRoute();
  /** @type {import("../api/replies.js").Identity} */
  const { role, external_user_id: self } = await load("/me", signal);
  if (role === "submitter")
    throw new RefusalError(403, t("This token is not a student's or staff's"));
  const student = role === "student" ? self : null;
  const user = query.get("user");
  if (!id) return showAssignments(main, student, signal);
  if (student !== null) return showHandIn(main, id, student, query, signal);
  return user === null ? showClass(main, id, signal) : showStudent(main, id, user, query, signal);
}

/** @param {unknown} error */
function showFailure(error) {
  if (error instanceof RefusalError && error.isAuthError) {
    showSignIn(main, savedToken() !== "", navigate);
    forgetToken();
    drawFrame();
    return;
  }
  if (!(error instanceof RefusalError)) console.error(error);
  main.replaceChildren(
    pageHead(t("This page cannot be shown")),
    notice("bad", error instanceof Error ? error.message : String(error)),
  );
}

function drawFrame() {
  const [other, name] = language === "en" ? ["pt-BR", "Português"] : ["en", "English"];
  const signOut = () => {
    forgetToken();
    navigate();
  };
  required("nav").replaceChildren(h("a", { href: "#/" }, t("Assignments")));
  required(".session").replaceChildren(
    h("a", { href: `?language=${other}${location.hash}`, lang: other }, name),
    savedToken() && button(t("Sign out"), signOut),
  );
}

function navigate() {
  visit.abort();
  const thisVisit = new AbortController();
  visit = thisVisit;
  takeTokenFromLink();
  drawFrame();
  main.replaceChildren(empty(t("Loading…")));
  showPage(thisVisit.signal).catch((error) => {
    if (thisVisit.signal.aborted) return;
    thisVisit.abort();
    showFailure(error);
  });
}

document.documentElement.lang = language;
watchOutages((reason) => {
  const outage = required("#outage");
  outage.textContent = reason ? t("Reconnecting… What you see may be out of date.") : "";
  outage.hidden = !reason;
});
// A file that misses its target must not replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
addEventListener("hashchange", navigate);
navigate();
