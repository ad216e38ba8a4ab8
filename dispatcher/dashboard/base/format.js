// Numbers and times as people read them.

const DECIMAL = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const MINUTE = new Intl.DateTimeFormat("en", { timeStyle: "short", hourCycle: "h23" });
const SECOND = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat("en", { dateStyle: "medium" });

/** @param {number} value */
export const number = (value) => DECIMAL.format(value);

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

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
 * The API's times are UTC, and do not say so.
 * @param {string} time
 */
export const instant = (time) => Date.parse(`${time}Z`);

/** @param {string} time */
export const minuteOf = (time) => MINUTE.format(instant(time));

/** @param {string} time */
export const secondOf = (time) => SECOND.format(instant(time));

/**
 * Local time, with the date unless it is today's.
 * @param {string} time
 */
export function moment(time) {
  const day = DAY.format(instant(time));
  return day === DAY.format(Date.now()) ? secondOf(time) : `${day}, ${minuteOf(time)}`;
}

/**
 * `wrong_answer` becomes `Wrong answer`.
 * @param {string} name
 */
export const sentence = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

/**
 * @param {string} text
 * @param {number} limit
 */
export function clipped(text, limit) {
  if (text.length <= limit) return text;
  return `${text.slice(0, limit)}… [${counted(text.length - limit, "more character")}]`;
}
