// Builds only what is looked at, so that a result of any size opens at once.

import { button, h, patch } from "../base/dom.js";
import { number } from "../base/format.js";
import { nounFor, t } from "../base/words.js";

/** @import { Child } from "../base/dom.js" */

/**
 * Builds a section that can be folded, and whose content is built only when it is needed.
 * @param {Child} summary
 * @param {boolean} isOpen
 * @param {() => Child} build It is called when the section is first opened.
 */
export function fold(summary, isOpen, build) {
  const content = h("div.content", {}, isOpen && build());
  const details = h("details", { open: isOpen }, h("summary", {}, summary), content);
  if (!isOpen) details.addEventListener("toggle", () => patch(content, build()), { once: true });
  return details;
}

/**
 * Builds the first `atOnce` items, and a button that adds `size` more each time.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} build
 * @param {{size: number, noun: string, atOnce?: number}} options
 * @returns {HTMLElement[]}
 */
export function paged(items, build, { size, noun, atOnce = size }) {
  const [shown, rest] = [items.slice(0, atOnce).map(build), items.slice(atOnce)];
  if (rest.length === 0) return shown;
  const count = number(rest.length);
  const label =
    rest.length > size ? t("{part} of {whole}", { part: number(size), whole: count }) : count;
  const more = button(
    t("Show {count} more {things}", { count: label, things: nounFor(noun, rest.length) }),
    () => {
      const added = paged(rest, build, { size, noun });
      more.replaceWith(...added);
      // The button had the focus, which would otherwise fall back to the top of the page.
      added[0]?.setAttribute("tabindex", "-1");
      added[0]?.focus({ preventScroll: true });
    },
  );
  more.className = "more";
  return [...shown, more];
}
