// Shows the view that the address names, and keeps it fresh.
import { ApiError, adminKey, call, messageOf } from "./api.js";
import { batchesView } from "./batches.js";
import { byId, draw, h } from "./dom.js";
import { moment } from "./format.js";
import { bareHeader, header, live, signInForm } from "./frame.js";
import { keysView } from "./keys.js";
import { language, t } from "./language.js";
import { nowView } from "./now.js";
import { empty, heading } from "./parts.js";
import { requestsView } from "./requests.js";
import { currentRoute, linkTo } from "./route.js";
import { savingsView } from "./savings.js";
import { turnView } from "./turn.js";
import { usersView } from "./users.js";

const RETRY_MS = 2000;
// Past this, what is on the page no longer passes for live.
const LATE_MS = 3000;
const VIEWS = new Map(Object.entries({
  now: nowView,
  users: usersView,
  requests: requestsView,
  turn: turnView,
  batches: batchesView,
  saved: savingsView,
  keys: keysView,
}));

const main = byId("main");
let visit = new AbortController();
let timer = 0;
/** The address whose data is on the page. @type {string | null} */
let shown = null;
/** When the data that is on the page came. */
let shownAt = "";
/** Whether the next view to be drawn takes focus, as a new page would. */
let arriving = false;

async function show() {
  clearTimeout(timer);
  visit.abort();
  const { signal } = (visit = new AbortController());
  if (!adminKey.get()) return showSignIn("");

  const address = location.hash;
  const { name, params } = currentRoute();
  const view = VIEWS.get(name) ?? nowView;
  /** @type {Visit["get"]} */
  const get = async (path, query) => (await call("GET", path, { query, signal })).json();
  let again = view.refreshMs;
  timer = setTimeout(markStale, LATE_MS, t("The gateway has not answered yet."));
  try {
    // Asked each time, as a reload of the configuration can change it.
    /** @type {Api.Gateway} */
    const gateway = await get("gateway");
    draw(byId("header"), header(view.tab, gateway));
    const content = await view.load({ params, gateway, get });
    if (signal.aborted) return;
    showPage(name, content);
    shown = address;
    shownAt = new Date().toISOString();
  } catch (error) {
    if (signal.aborted) return;
    const status = error instanceof ApiError ? error.status : 0;
    if (status === 401) return showSignIn(t("That is not an admin key of this gateway."));
    if (status === 0 || status >= 500) again = RETRY_MS;
    showProblem(messageOf(error));
  }
  clearTimeout(timer);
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
  clearTimeout(timer);
  adminKey.forget();
  shown = null;
  arriving = false;
  draw(byId("header"), bareHeader);
  showPage("sign-in", signInForm(problem));
  main.querySelector("label")?.control?.focus();
  arriving = true;
}

/** The styles then fade the view, and take "Live" from the header. @param {string} message */
function markStale(message) {
  const age = shown !== null && t("What you see is from {time}.", { time: moment(shownAt) });
  draw(byId("problem"), h("p", {}, message, " ", age));
}

/** @param {string} message */
function showProblem(message) {
  if (shown === location.hash) return markStale(message);
  shown = null;
  showPage("problem", [
    heading(t("This cannot be shown"), null),
    h("div.card", {}, empty(message, h("a", { href: linkTo("now") }, t("Go to Now")))),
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
document.documentElement.lang = language;
draw(byId("header"), bareHeader);
show();
