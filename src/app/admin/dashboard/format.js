// Numbers and times as people read them.
import { count, language, t } from "./language.js";

const COMPACT = new Intl.NumberFormat(language, {
  notation: "compact",
  maximumSignificantDigits: 3,
});

/** For an axis. Everywhere else a count is exact. @param {number} value */
export const compact = (value) => COMPACT.format(value);

/** A user, and the person behind their key. @param {{user: string, end_user?: string | null}} of */
export const whose = ({ user, end_user }) => (end_user ? `${user} / ${end_user}` : user);

/** @param {number} n */
export const tokenCount = (n) => t("{n} token(s)", { n });

/** @param {number} part @param {number} whole */
export const share = (part, whole) => (whole > 0 ? Math.min(100, (100 * part) / whole) : 0);

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  const value = share(part, whole);
  return value > 0 && value < 1 ? "<1%" : `${count(value)}%`;
}

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  if (ms < 1000) return t("{ms} ms", { ms });
  if (seconds < 60) return t("{s} s", { s: seconds < 10 ? (ms / 1000).toFixed(1) : seconds });
  if (minutes < 60) return t("{min} min {s} s", { min: minutes, s: seconds % 60 });
  return t("{h} h {min} min", { h: Math.floor(minutes / 60), min: minutes % 60 });
}

/**
 * In the browser's time zone, unless the options name one.
 * @param {string} time
 * @param {Intl.DateTimeFormatOptions} options
 */
const local = (time, options) =>
  new Date(time).toLocaleString(language, { hourCycle: "h23", ...options });

/** @param {string} time */
export const date = (time) => local(time, { dateStyle: "medium" });

/** @param {string} time @param {string} [timeZone] */
export const day = (time, timeZone) => local(time, { month: "short", day: "numeric", timeZone });

/** @param {string} time @param {string} [timeZone] */
export const minute = (time, timeZone) => local(time, { timeStyle: "short", timeZone });

/** @param {string} time */
export const moment = (time) =>
  t("{day}, {time}", { day: day(time), time: local(time, { timeStyle: "medium" }) });
