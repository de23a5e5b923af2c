// The address holds the view and its filters, as in #requests?user=ann, so it can be shared.
import { queryString } from "./api.js";

export function currentRoute() {
  const [name, ...query] = location.hash.slice(1).split("?");
  /** @type {Visit["params"]} */
  const params = Object.fromEntries(new URLSearchParams(query.join("?")));
  return { name, params };
}

/** @param {string} name @param {Record<string, string | null | undefined>} [params] */
export function linkTo(name, params = {}) {
  return `#${name}${queryString(params)}`;
}

/** Changes the view's filters in place, for the next refresh. @param {Visit["params"]} more */
export function setParams(more) {
  const { name, params } = currentRoute();
  history.replaceState(null, "", linkTo(name, { ...params, before: "", ...more }));
}

export function refresh() {
  dispatchEvent(new Event("refresh"));
}
