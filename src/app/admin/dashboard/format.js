// Numbers and times as people read them.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} value */
export const count = (value) => WHOLE.format(value);

/** @param {number} value */
export const compact = (value) => COMPACT.format(value);

/** @param {number} value @param {string} noun */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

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
  if (ms < 1000) return `${count(ms)} ms`;
  if (seconds < 10) return `${(ms / 1000).toFixed(1)} s`;
  if (seconds < 60) return `${seconds} s`;
  if (minutes < 60) return `${minutes} min ${seconds % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** In the browser's time zone. @param {string} time @param {Intl.DateTimeFormatOptions} options */
const local = (time, options) =>
  new Date(time).toLocaleString("en", { hourCycle: "h23", ...options });

/** @param {string} time */
export const date = (time) => local(time, { dateStyle: "medium" });

/** @param {string} time */
export const day = (time) => local(time, { month: "short", day: "numeric" });

/** @param {string} time */
export const minute = (time) => local(time, { timeStyle: "short" });

/** @param {string} time */
export const moment = (time) => `${day(time)}, ${local(time, { timeStyle: "medium" })}`;
