// Calls the admin API with the operator's key.

const KEY_ITEM = "tazuna-key";
const TIMEOUT_MS = 60_000;

export class ApiError extends Error {
  /** @param {string} message @param {number} status 0 if there was no reply */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

// Unlike a cookie, this is sent by no other site's request, and is gone when the tab closes.
export const adminKey = {
  get: () => sessionStorage.getItem(KEY_ITEM),
  /** @param {string} key */
  set: (key) => sessionStorage.setItem(KEY_ITEM, key),
  forget: () => sessionStorage.removeItem(KEY_ITEM),
};

/** A query string with its "?", less what is empty. @param {Visit["params"]} params */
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
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  // The path is relative, so that the page also works under a proxy's prefix.
  const response = await fetch(`api/${path}${queryString(query)}`, {
    method,
    headers: { Authorization: `Bearer ${key}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    cache: "no-store",
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
  }).catch(() => {
    throw new ApiError("The gateway does not answer.", 0);
  });
  if (response.ok) return response;
  const reply = await response.json().catch(() => null);
  throw new ApiError(reply?.error?.message ?? `The reply was ${response.status}.`, response.status);
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
