// Calls the admin API with the operator's key.
import { phrase, t } from "./language.js";

const KEY_ITEM = "tazuna-key";
// A report may read the whole ledger, but a change is quick.
const READ_TIMEOUT_MS = 60_000;
const CHANGE_TIMEOUT_MS = 15_000;

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if the gateway gave no reply
   * @param {boolean} [mayBeDone] Whether a change may have been made all the same
   */
  constructor(message, status, mayBeDone = false) {
    super(message);
    this.status = status;
    this.mayBeDone = mayBeDone;
  }
}

// Unlike a cookie, this is sent by no other site's request, and is gone when the tab closes.
export const adminKey = {
  get: () => sessionStorage.getItem(KEY_ITEM),
  /** @param {string} key */
  set: (key) => sessionStorage.setItem(KEY_ITEM, key),
  forget: () => sessionStorage.removeItem(KEY_ITEM),
};

/**
 * A query string with its "?", less what is empty.
 * @param {Record<string, string | null | undefined>} params
 */
export function queryString(params) {
  const pairs = Object.entries(params).flatMap(([name, value]) =>
    value ? [`${name}=${encodeURIComponent(value)}`] : [],
  );
  return pairs.length ? `?${pairs.join("&")}` : "";
}

/**
 * @param {string} method
 * @param {string} path Below /api/
 * @param {{query?: Visit["params"], body?: object, signal?: AbortSignal}} [options]
 */
export async function call(method, path, { query = {}, body, signal } = {}) {
  // A header holds bytes, and a key may be any text.
  const key = String.fromCharCode(...new TextEncoder().encode(adminKey.get() ?? ""));
  const timeout = AbortSignal.timeout(method === "GET" ? READ_TIMEOUT_MS : CHANGE_TIMEOUT_MS);
  // The path is relative, so that the page also works under a proxy's prefix.
  const response = await fetch(`api/${path}${queryString(query)}`, {
    method,
    headers: { Authorization: `Bearer ${key}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    cache: "no-store",
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
  }).catch(() => null);
  if (response?.ok) return response;

  // An error in another shape is a proxy's, and says nothing of what the gateway did.
  const message = (await response?.json().catch(() => null))?.error?.message;
  if (response && message) throw new ApiError(phrase(message), response.status);
  if (method !== "GET") {
    throw new ApiError(t("No reply came. It may have been done, so look before you try again."),
      0, true);
  }
  throw new ApiError(response
    ? t("The reply was {status}.", { status: response.status })
    : t("The gateway does not answer."), 0);
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
