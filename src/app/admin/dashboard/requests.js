// Requests: the ledger, searched, filtered and exported.
import { actionButton } from "./dialog.js";
import { h } from "./dom.js";
import { exportCsv } from "./export.js";
import { anyMenu, filterBar, teamMenu, textBox } from "./filters.js";
import { duration, moment, whose } from "./format.js";
import { count, t } from "./language.js";
import { observedSummary } from "./observed.js";
import { openTurnsCard } from "./open_turns.js";
import { badge, card, empty, heading, note, table } from "./parts.js";
import { currentRoute, linkTo } from "./route.js";
import { ERRORS, PERIODS, STATES, THOUGHT_ENDS } from "./words.js";

const PAGE_ROWS = 50;
const STATUSES = ["ok", "cancelled", "rejected", "blocked", "failed"];
const SLOW = {
  "1s": t("{s} s", { s: 1 }),
  "10s": t("{s} s", { s: 10 }),
  "30s": t("{s} s", { s: 30 }),
  "2m": t("{min} min", { min: 2 }),
  "10m": t("{min} min", { min: 10 }),
};
const EVENTS = {
  observed: t("Flagged by an observing guard"),
  resumed: t("Resumed"),
  preempted: t("Preempted"),
  closed: t("Thought closed"),
  stopped: t("Stopped in mid-leg"),
};

/** @type {View} */
export const requestsView = {
  tab: "requests",
  refreshMs: 5000,
  async load({ get, gateway, params }) {
    const { search, user, team, before } = params;
    /** @type {[Api.Request[], Api.Now | null]} */
    const [found, now] = await Promise.all([
      // One more than is shown tells whether there are older ones.
      get("requests", { ...ledgerQuery(params), limit: String(PAGE_ROWS + 1) }),
      // A turn is in the ledger only once it has ended.
      search?.trim() && !before ? get("now", { search, user, team }) : null,
    ]);
    const rows = found.slice(0, PAGE_ROWS);
    const filtered = Object.values(params).some(Boolean);
    /** @param {string} label @param {string} before */
    const page = (label, before) =>
      h("a", { key: label, href: linkTo("requests", { ...params, before }) }, label);
    // The address is read at the click, as it may be ahead of the list.
    const exportAll = () => exportCsv({ ...ledgerQuery(currentRoute().params), before: "" });

    return [
      heading(t("Requests"),
        t("Turns that have ended, the newest first. Up to 100,000 are exported."),
        actionButton(t("Export CSV"), exportAll)),
      ledgerFilters(gateway),
      now && now.turns.length > 0 && openTurnsCard(t("Still open"), now, gateway),
      card(t("Ledger"), filtered && h("a", { href: linkTo("requests") }, t("Clear filters")),
        rows.length > 0 ? requestTable(rows) : noRequests(filtered),
        h("nav.foot", { "aria-label": t("Pages") },
          before && page(t("Newest"), ""),
          found.length > PAGE_ROWS && page(t("Older"), rows[PAGE_ROWS - 1].id))),
    ];
  },
};

/** `period` starts where the other views' totals do. @param {Visit["params"]} params */
const ledgerQuery = ({ since, ...filters }) => ({ ...filters, period: since });

/** @param {boolean} filtered */
function noRequests(filtered) {
  return filtered
    ? empty(t("No request matches"), t("Try fewer filters. All but Search need the whole name."))
    : empty(t("No requests yet"),
        t("A turn shows here once it has ended, with its waits and its legs."));
}

/** @param {Api.Gateway} gateway */
function ledgerFilters(gateway) {
  return filterBar(
    textBox(t("Search"), "search", t("Id, trace, user, model, client or error")),
    textBox(t("User"), "user"),
    textBox(t("Person"), "end_user"),
    teamMenu(gateway),
    textBox(t("Model"), "model"),
    anyMenu(t("Status"), "status", STATUSES.map((status) => [status, STATES[status][0]])),
    anyMenu(t("Thought"), "thought_end", Object.entries(THOUGHT_ENDS)),
    anyMenu(t("Event"), "event", Object.entries(EVENTS)),
    anyMenu(t("Slower than"), "slower_than", Object.entries(SLOW)),
    anyMenu(t("Period"), "since", Object.entries(PERIODS)));
}

/** @param {Api.Request[]} rows */
function requestTable(rows) {
  return table(rows, (row) => row.id, [
    {
      name: t("Arrived"),
      cell: ({ id, arrived }) => h("a.whole", { href: linkTo("turn", { id }) }, moment(arrived)),
    },
    { name: t("User"), cell: whose },
    { name: t("Model"), cell: (row) => row.model || "–" },
    {
      name: t("Status"),
      cell: ({ status, error }) => [badge(status), note(error && (ERRORS[error] ?? error))],
    },
    rows.some((row) => row.observed.length > 0) &&
      { name: t("If enforced"), cell: (row) => observedSummary(row.observed) },
    { name: t("Prompt"), kind: "number", cell: (row) => count(row.prompt_tokens) },
    {
      name: t("Thinking"),
      kind: "number",
      cell: ({ thinking_tokens, thought_end: end }) => [
        count(thinking_tokens),
        end !== "none" && end !== "natural" && h("small.wraps", {}, THOUGHT_ENDS[end] ?? end),
      ],
    },
    { name: t("Answer"), kind: "number", cell: (row) => count(row.answer_tokens) },
    { name: t("Waited"), kind: "number", cell: (row) => duration(row.waited_ms) },
    { name: t("Took"), kind: "number", cell: (row) => duration(row.took_ms) },
  ]);
}
