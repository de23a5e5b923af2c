// Menus and boxes that narrow a view, by setting a parameter of its address.
import { h } from "./dom.js";
import { t } from "./language.js";
import { field, select } from "./parts.js";
import { currentRoute, refresh, setParams } from "./route.js";
import { PERIODS } from "./words.js";

const TYPING_PAUSE_MS = 250;
let typingTimer = 0;

/**
 * @param {string} label
 * @param {string} name
 * @param {[value: string, label: string][]} options
 * @param {{usual?: string, clears?: Visit["params"]}} [more] `clears` is what a change outdates
 */
export function menu(label, name, options, { usual = "", clears } = {}) {
  const value = currentRoute().params[name] ?? usual;
  // An address may hold a value that is not on offer.
  if (!options.some(([offered]) => offered === value)) options = [...options, [value, value]];
  /** @param {{target: HTMLSelectElement}} event */
  function onchange({ target }) {
    setParams({ ...clears, [name]: target.value });
    refresh();
  }
  return field(label, select({ value, onchange }, options));
}

/** @param {string} label @param {string} name @param {[value: string, label: string][]} options */
export const anyMenu = (label, name, options) => menu(label, name, [["", t("Any")], ...options]);

/** @param {string} label @param {string} name @param {string} [placeholder] */
export function textBox(label, name, placeholder = t("Any")) {
  /** @param {{target: HTMLInputElement}} event */
  function oninput({ target }) {
    setParams({ [name]: target.value });
    // The view waits for a pause, as a search may read the whole ledger.
    clearTimeout(typingTimer);
    typingTimer = setTimeout(refresh, TYPING_PAUSE_MS);
  }
  const value = currentRoute().params[name];
  return field(label, h("input", { type: "search", placeholder, value, oninput }));
}

/** @param {Content[]} fields */
export const filterBar = (...fields) =>
  h("div.filters", { key: "filters", role: "search" }, fields);

/** @param {Api.Gateway} gateway */
export function teamMenu({ teams }) {
  return teams.length > 0 && anyMenu(t("Team"), "team", teams.map((name) => [name, name]));
}

/** @param {Api.User[]} users */
export function userMenu(users) {
  /** @type {[string, string][]} */
  const names = users.map(({ user }) => user).sort().map((name) => [name, name]);
  return menu(t("User"), "user", [["", t("Everyone")], ...names], { clears: { end_user: "" } });
}

export const USUAL_PERIOD = "24h";

export const periodMenu = () =>
  menu(t("Period"), "since", Object.entries(PERIODS), { usual: USUAL_PERIOD });
