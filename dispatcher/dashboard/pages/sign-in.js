// Asks for a staff token.

import { RefusalError, readJson } from "../api/http.js";
import { saveToken } from "../api/token.js";
import { h } from "../base/dom.js";
import { pageHead } from "../widgets/parts.js";

/**
 * @param {HTMLElement} root
 * @param {RefusalError | null} refusal Why the saved token was refused, if there was one.
 * @param {() => void} proceed
 */
export function showSignIn(root, refusal, proceed) {
  // The field has no name, so the token could not end up in a URL even if the form were sent.
  const token = /** @type {HTMLInputElement} */ (
    h("input", { id: "token", type: "password", required: true, "aria-describedby": "problem" })
  );
  const remember = /** @type {HTMLInputElement} */ (h("input", { type: "checkbox" }));
  const problem = h("p.problem", { id: "problem", role: "alert" }, refusal && explain(refusal));
  const form = h(
    "form.card.sign-in",
    {},
    pageHead("Sign in"),
    h(
      "p.muted",
      {},
      "This fleet needs a token for a course's staff, or one of those in ",
      h("code", {}, "auth.staff_tokens"),
      ".",
    ),
    h("label.field", {}, "Staff token", token),
    h("label.choice", {}, remember, "Remember it in this browser"),
    h("button.primary", {}, "Sign in"),
    problem,
  );
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    problem.textContent = "";
    try {
      // A submit token can read a submission, but would be shown the student's view of it.
      await readJson("/fleet", new AbortController().signal, { token: token.value.trim() });
      saveToken(token.value.trim(), remember.checked);
      proceed();
    } catch (error) {
      problem.textContent = explain(error);
      token.select();
    }
  });
  root.replaceChildren(form);
  token.focus();
}

/** @param {unknown} error */
function explain(error) {
  if (error instanceof RefusalError && error.isAuthError) {
    return error.status === 403
      ? "That is a submit token. The dashboard shows everyone's work, so it needs a staff token."
      : "The dispatcher does not know that token.";
  }
  return error instanceof Error ? error.message : String(error);
}
