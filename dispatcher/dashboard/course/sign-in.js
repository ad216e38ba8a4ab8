// Asks for a token, if the reader has not come through a link that holds one.

import { saveToken } from "../api/token.js";
import { h } from "../base/dom.js";
import { t } from "../base/words.js";
import { actionForm, field } from "../widgets/form.js";
import { notice, pageHead } from "../widgets/parts.js";

/**
 * @param {HTMLElement} root
 * @param {boolean} wasRefused
 * @param {() => void} proceed
 */
export function showSignIn(root, wasRefused, proceed) {
  const token = field(t("Token"), { name: "token", type: "password", required: true });
  const form = actionForm([token, h("button.primary", {}, t("Sign in"))], async (values) => {
    // People paste the whole link too.
    saveToken((values.token ?? "").trim().replace(/^.*[?&]token=/, ""), false);
    proceed();
    return "";
  });
  root.replaceChildren(
    h(
      "div.card.sign-in",
      {},
      pageHead(t("Sign in")),
      wasRefused &&
        notice("bad", t("That token is not valid here. Ask your course for a new link.")),
      h("p.muted", {}, t("Open the link that your course gave you, or paste your token.")),
      form,
    ),
  );
  token.querySelector("input")?.focus();
}
