// Formats numbers, times and names for people to read.

import { language, nounFor } from "./words.js";

const DECIMAL = new Intl.NumberFormat(language, { maximumFractionDigits: 2 });
const MINUTE = new Intl.DateTimeFormat("en", { timeStyle: "short", hourCycle: "h23" });
const SECOND = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat("en", { dateStyle: "medium" });

/** @param {number} value */
export const number = (value) => DECIMAL.format(value);

/**
 * @param {number} count
 * @param {string} noun
 */
export const pluralize = (count, noun) => `${number(count)} ${nounFor(noun, count)}`;

/** @param {number} ms */
export function duration(ms) {
  if (ms < 999.5) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 59_950) return `${number(Math.round(ms / 100) / 10)} s`;
  const seconds = Math.round(ms / 1000);
  const [large, unit, small, smallUnit] =
    seconds < 3600
      ? [Math.floor(seconds / 60), "min", seconds % 60, "s"]
      : [Math.floor(seconds / 3600), "h", Math.floor(seconds / 60) % 60, "min"];
  return small ? `${large} ${unit} ${small} ${smallUnit}` : `${large} ${unit}`;
}

/**
 * Parses one of the API's times, which are in UTC but name no zone.
 * @param {string} time
 */
export const parseTime = (time) => Date.parse(`${time}Z`);

/** @param {string} time */
export const minuteOf = (time) => MINUTE.format(parseTime(time));

/** @param {string} time */
export const secondOf = (time) => SECOND.format(parseTime(time));

/**
 * Formats a time in the local zone, with the date unless that is today's.
 * @param {string} time
 */
export function dateTime(time) {
  const day = DAY.format(parseTime(time));
  return day === DAY.format(Date.now()) ? secondOf(time) : `${day}, ${minuteOf(time)}`;
}

/**
 * `wrong_answer` becomes `Wrong answer`.
 * @param {string} name
 */
export const humanize = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

/**
 * @param {string} text
 * @param {number} limit
 */
export function clipped(text, limit) {
  if (text.length <= limit) return text;
  return `${text.slice(0, limit)}… [${pluralize(text.length - limit, "more character")}]`;
}
