// Shows a schedule's times in the reader's own time zone.

import { serverNow } from "../api/http.js";
import { language } from "../base/words.js";

const MOMENT = new Intl.DateTimeFormat(language, {
  weekday: "short",
  day: "numeric",
  month: "short",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});
const YEAR = new Intl.DateTimeFormat(language, { year: "numeric" });
const ZONE = new Intl.DateTimeFormat(language, { timeZoneName: "short" });
const RELATIVE = new Intl.RelativeTimeFormat(language);
const NOW = new Intl.RelativeTimeFormat(language, { numeric: "auto" }).format(0, "second");
const [MINUTE_MS, HOUR_MS, DAY_MS] = [60_000, 3_600_000, 86_400_000];

export const ownZone = MOMENT.resolvedOptions().timeZone;

/** @param {string} time */
export function moment(time) {
  const date = new Date(time);
  const isFar = Math.abs(date.getTime() - serverNow()) > 180 * DAY_MS;
  return MOMENT.format(date) + (isFar ? ` (${YEAR.format(date)})` : "");
}

/**
 * Says how far off a time is, and which zone it is shown in. It never rounds up the time that is left.
 * @param {string} time
 */
export function distance(time) {
  const ms = Date.parse(time) - serverNow();
  const span = Math.abs(ms);
  const unit = span >= 2 * DAY_MS ? "day" : span >= 2 * HOUR_MS ? "hour" : "minute";
  const count = Math.trunc(ms / { day: DAY_MS, hour: HOUR_MS, minute: MINUTE_MS }[unit]);
  const zone = ZONE.formatToParts(new Date(time)).find(({ type }) => type === "timeZoneName");
  return `${zone?.value} · ${count === 0 ? NOW : RELATIVE.format(count, unit)}`;
}

/** @param {string | null} time */
export const isPast = (time) => time !== null && Date.parse(time) < serverNow();

/** @param {string} time */
export const hoursSince = (time) => (serverNow() - Date.parse(time)) / HOUR_MS;

/**
 * Writes a time as a `datetime-local` field holds it.
 * @param {string | null | undefined} time
 */
export function asFieldValue(time) {
  if (!time) return "";
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * MINUTE_MS).toISOString().slice(0, 16);
}
