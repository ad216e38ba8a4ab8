// Chooses the language of the course pages, and looks their texts up. The dashboard is in English.

import { NOUNS, TEXTS } from "./portuguese.js";

/** @typedef {"en" | "pt-BR"} Language */
/** @typedef {keyof typeof TEXTS} Text An English text, which the type checker finds a translation for. */

const KEY = "gradefleet-language";

/** @returns {Language} */
function chosenLanguage() {
  if (!location.pathname.startsWith("/course")) return "en";
  let chosen = new URLSearchParams(location.search).get("language");
  try {
    if (chosen) localStorage.setItem(KEY, chosen);
    chosen ??= localStorage.getItem(KEY);
  } catch {
    // The browser blocks storage, so the choice lasts as long as the address has it.
  }
  return (chosen ?? navigator.language).startsWith("pt") ? "pt-BR" : "en";
}

export const language = chosenLanguage();

/**
 * Translates a text, and fills in each `{name}`.
 * @param {Text} text
 * @param {Record<string, string | number>} [values]
 */
export function t(text, values = {}) {
  const translated = language === "en" ? text : TEXTS[text];
  return translated.replace(/\{(\w+)\}/g, (_, name) => String(values[name]));
}

/**
 * Translates a text that the API has sent. One that is not known stays as it is.
 * @param {string} text
 */
export const translated = (text) =>
  Object.hasOwn(TEXTS, text) ? t(/** @type {Text} */ (text)) : text;

/**
 * @param {string} noun
 * @param {number} count
 */
export function nounFor(noun, count) {
  const forms = (language !== "en" && NOUNS[noun]) || [noun, `${noun}s`];
  return forms[count === 1 ? 0 : 1];
}
