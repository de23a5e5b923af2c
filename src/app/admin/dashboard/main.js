// Shows the view that the address names, and keeps it fresh.
import { ApiError, adminKey, call, messageOf } from "./api.js";
import { batchesView } from "./batches.js";
import { byId, draw, h } from "./dom.js";
import { brand, header, live, signInForm } from "./frame.js";
import { nowView } from "./now.js";
import { empty, heading } from "./parts.js";
import { requestsView } from "./requests.js";
import { currentRoute, linkTo } from "./route.js";
import { savingsView } from "./savings.js";
import { turnView } from "./turn.js";
import { usersView } from "./users.js";

const RETRY_MS = 2000;
const VIEWS = new Map(Object.entries({
  now: nowView,
  users: usersView,
  requests: requestsView,
  turn: turnView,
  batches: batchesView,
  saved: savingsView,
}));

const main = byId("main");
let visit = new AbortController();
let timer = 0;
/** The address whose data is on the page. @type {string | null} */
let shown = null;
/** Whether the next view to be drawn takes focus, as a new page would. */
let arriving = false;

async function show() {
  clearTimeout(timer);
  visit.abort();
  const { signal } = (visit = new AbortController());
  if (!adminKey.get()) return showSignIn("");

  const { name, params } = currentRoute();
  const view = VIEWS.get(name) ?? nowView;
  /** @type {Visit["get"]} */
  const get = async (path, query) => (await call("GET", path, { query, signal })).json();
  let again = view.refreshMs;
  try {
    // Asked each time, as a reload of the configuration can change it.
    /** @type {Api.Gateway} */
    const gateway = await get("gateway");
    draw(byId("header"), header(view.tab, gateway));
    const content = await view.load({ params, gateway, get });
    if (signal.aborted) return;
    showPage(name, content);
    shown = location.hash;
  } catch (error) {
    if (signal.aborted) return;
    const status = error instanceof ApiError ? error.status : 0;
    if (status === 401) return showSignIn("That is not an admin key of this gateway.");
    if (status === 0 || status >= 500) again = RETRY_MS;
    showProblem(messageOf(error));
  }
  if (again && live && !document.hidden) timer = setTimeout(show, again);
}

/** @param {string} key @param {Content} content */
function showPage(key, content) {
  draw(byId("problem"), null);
  if (arriving) draw(main, null);
  draw(main, h("div.view", { key }, content));
  const title = main.querySelector("h1");
  document.title = `${title?.textContent} · Tazuna`;
  if (arriving) {
    title?.focus();
    scrollTo(0, 0);
  }
  arriving = false;
}

/** @param {string} problem */
function showSignIn(problem) {
  adminKey.forget();
  shown = null;
  arriving = false;
  draw(byId("header"), brand);
  showPage("sign-in", signInForm(problem));
  main.querySelector("label")?.control?.focus();
  arriving = true;
}

/** @param {string} message */
function showProblem(message) {
  if (shown === location.hash) {
    draw(byId("problem"), h("p", {}, `${message} What you see may be out of date.`));
    return;
  }
  shown = null;
  showPage("problem", [
    heading("This cannot be shown", null),
    h("div.card", {}, empty(message, h("a", { href: linkTo("now") }, "Go to Now"))),
  ]);
}

addEventListener("hashchange", () => {
  arriving = true;
  show();
});
addEventListener("refresh", show);
document.addEventListener("visibilitychange", () => live && !document.hidden && show());
// A chart is drawn in the colours of its moment.
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
draw(byId("header"), brand);
show();
