// Puts texts into the operator's language. Each is written in English where it is used, and
// japanese.js has its translation.
import { h } from "./dom.js";
import { JAPANESE, JAPANESE_FOR_GATEWAY } from "./japanese.js";

const LANGUAGE_ITEM = "tazuna-language";

/** The one that was chosen here, or else the browser's first that the dashboard has. */
export const language = [localStorage.getItem(LANGUAGE_ITEM), ...navigator.languages]
  .map((tag) => tag?.split("-")[0])
  .find((tag) => tag === "en" || tag === "ja") ?? "en";

const WHOLE = new Intl.NumberFormat(language, { maximumFractionDigits: 0 });

/** @param {number} value */
export const count = (value) => WHOLE.format(value);

// Some texts are translated as the page loads, so it loads again. The address keeps the view.
export function switchLanguage() {
  localStorage.setItem(LANGUAGE_ITEM, language === "ja" ? "en" : "ja");
  location.reload();
}

/**
 * Translates a text, and fills in each {name}. An "(s)" follows the number before it.
 * @param {string} english
 * @param {Record<string, string | number>} [values]
 */
export const t = (english, values) => prose(english, values).join("");

/**
 * As `t`, for a text with `code` in it, or with elements among its values.
 * @param {string} english
 * @param {Record<string, string | number | Shape>} [values]
 */
export function prose(english, values = {}) {
  const text = language === "ja" ? (JAPANESE[english] ?? english) : english;
  let isOne = false;
  return text.split(/(\{\w+\}|\(s\)|`.+?`)/).map((part) => {
    if (part === "(s)") return isOne ? "" : "s";
    if (part.startsWith("`")) return h("code", {}, part.slice(1, -1));
    if (!part.startsWith("{")) return part;
    const value = values[part.slice(1, -1)];
    isOne = value === 1;
    return typeof value === "number" ? count(value) : value;
  });
}

/**
 * Translates what the gateway wrote, if all of it is known. Free text stays as it is.
 * @param {string} text
 */
export const phrase = (text) => (language === "ja" && inJapanese(text)) || text;

const PHRASES = Object.entries(JAPANESE_FOR_GATEWAY).map(([english, japanese]) => {
  const literal = english.replace(/[.*+?^$()[\]|\\]/g, "\\$&");
  return { pattern: new RegExp(`^${literal.replace(/\{(\w+)\}/g, "(?<$1>.+?)")}$`), japanese };
});

/** @param {string} text @returns {string | undefined} */
function inJapanese(text) {
  if (/^[\d.]+$/.test(text)) return text.includes(".") ? text : count(Number(text));
  for (const { pattern, japanese } of PHRASES) {
    const match = pattern.exec(text);
    if (!match) continue;
    const parts = { ...match.groups };
    // It stops at the first unknown part, so that long free text is not split in every way.
    const isKnown = Object.keys(parts).every((name) =>
      (parts[name] = partInJapanese(name, parts[name]) ?? ""));
    if (isKnown) return japanese.replace(/\{(\w+)\}/g, (_, name) => parts[name]);
  }
}

/** @param {string} name @param {string} part @returns {string | undefined} */
function partInJapanese(name, part) {
  if (name.startsWith("raw")) return part;
  return name === "cause" ? phrase(part) : inJapanese(part);
}
