// Makes the buttons that cancel work. Each asks once more, and then says what came of it.

import { readJson } from "../api/http.js";
import { button, h } from "../base/dom.js";
import { number } from "../base/format.js";
import { asObject } from "../base/untrusted.js";

/**
 * @param {string} label
 * @param {string} path
 * @param {object} body
 * @param {AbortSignal} signal
 */
export function cancelButton(label, path, body, signal) {
  const place = h("span.cancel");
  const offer = (news = "") =>
    place.replaceChildren(h("span.muted", { role: "status" }, news), button(label, ask));
  const ask = () => {
    const [yes, no] = [button("Yes, cancel", cancel), button("No", () => offer())];
    place.replaceChildren(h("span", {}, `${label}?`), yes, no);
    no.focus();
  };
  const cancel = async () => {
    place.replaceChildren(h("span.muted", { role: "status" }, "Cancelling…"));
    try {
      let total = 0;
      for (let hasMore = true; hasMore; ) {
        const reply = asObject(await readJson(path, signal, { body }));
        total += Number(reply.cancelled);
        hasMore = reply.has_more === true;
      }
      offer(`Cancelled ${number(total)}.`);
    } catch (error) {
      offer(error instanceof Error ? error.message : "");
    }
  };
  offer();
  return place;
}
