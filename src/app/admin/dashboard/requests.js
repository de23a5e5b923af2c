// Requests: the ledger, searched, filtered and exported.
import { actionButton } from "./dialog.js";
import { h } from "./dom.js";
import { exportCsv } from "./export.js";
import { anyMenu, filterBar, textBox } from "./filters.js";
import { duration, moment } from "./format.js";
import { count } from "./language.js";
import { badge, card, empty, heading, note, table } from "./parts.js";
import { currentRoute, linkTo } from "./route.js";
import { PERIODS, THOUGHT_ENDS } from "./words.js";

const PAGE_ROWS = 50;
const STATUSES = ["ok", "cancelled", "rejected", "blocked", "failed"];
const SLOW = { "1s": "1 s", "10s": "10 s", "30s": "30 s", "2m": "2 min", "10m": "10 min" };

/** @type {View} */
export const requestsView = {
  tab: "requests",
  refreshMs: 5000,
  async load({ get, params }) {
    // One more than is shown tells whether there are older ones.
    /** @type {Api.Request[]} */
    const found = await get("requests", { ...params, limit: String(PAGE_ROWS + 1) });
    const rows = found.slice(0, PAGE_ROWS);
    const filtered = Object.values(params).some(Boolean);
    /** @param {string} label @param {string} before */
    const page = (label, before) =>
      h("a", { key: label, href: linkTo("requests", { ...params, before }) }, label);

    return [
      heading("Requests", "Turns that have ended, the newest first. Up to 100,000 are exported.",
        actionButton("Export CSV", () => exportCsv({ ...currentRoute().params, before: "" }))),
      ledgerFilters(),
      card("Ledger", filtered && h("a", { href: linkTo("requests") }, "Clear filters"),
        rows.length > 0 ? requestTable(rows) : noRequests(filtered),
        h("nav.foot", { "aria-label": "Pages" },
          params.before && page("Newest", ""),
          found.length > PAGE_ROWS && page("Older", rows[PAGE_ROWS - 1].id))),
    ];
  },
};

/** @param {boolean} filtered */
function noRequests(filtered) {
  return filtered
    ? empty("No request matches", "Try fewer filters. User and model need the whole name.")
    : empty("No requests yet", "A turn shows here once it has ended, with its waits and its legs.");
}

function ledgerFilters() {
  return filterBar(
    textBox("Search", "search", "Id, trace, user, model, client or error"),
    textBox("User", "user"),
    textBox("Model", "model"),
    anyMenu("Status", "status", STATUSES.map((status) => [status, status])),
    anyMenu("Thought", "thought_end", Object.entries(THOUGHT_ENDS)),
    anyMenu("Slower than", "slower_than", Object.entries(SLOW)),
    anyMenu("Period", "since", Object.entries(PERIODS)));
}

/** @param {Api.Request[]} rows */
function requestTable(rows) {
  return table(rows, (row) => row.id, [
    {
      name: "Arrived",
      cell: ({ id, arrived }) => h("a.whole", { href: linkTo("turn", { id }) }, moment(arrived)),
    },
    { name: "User", cell: (row) => row.user },
    { name: "Model", cell: (row) => row.model || "–" },
    { name: "Status", cell: (row) => [badge(row.status), note(row.error)] },
    { name: "Prompt", kind: "number", cell: (row) => count(row.prompt_tokens) },
    {
      name: "Thinking",
      kind: "number",
      cell: ({ thinking_tokens, thought_end: end }) => [
        count(thinking_tokens),
        end !== "none" && end !== "natural" && note(THOUGHT_ENDS[end] ?? end),
      ],
    },
    { name: "Answer", kind: "number", cell: (row) => count(row.answer_tokens) },
    { name: "Waited", kind: "number", cell: (row) => duration(row.waited_ms) },
    { name: "Took", kind: "number", cell: (row) => duration(row.took_ms) },
  ]);
}
