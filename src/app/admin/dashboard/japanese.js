// The table of strings: each English text of the dashboard, and its Japanese.

/** @type {Record<string, string>} */
export const JAPANESE = {};

/** @type {Record<string, string>} */
export const JAPANESE_FOR_GATEWAY = {};
