// Requests: the ledger, searched, filtered and exported.
import { call } from "./api.js";
import { attempt } from "./dialog.js";
import { h } from "./dom.js";
import { count, duration, moment } from "./format.js";
import { badge, card, empty, field, filter, heading, note, table } from "./parts.js";
import { currentRoute, linkTo, setParams } from "./route.js";
import { PERIODS, THOUGHT_ENDS } from "./words.js";

const PAGE_ROWS = 50;
const TYPING_PAUSE_MS = 250;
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
        h("button", { onclick: () => attempt(exportCsv) }, "Export CSV")),
      filterBar(params),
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

/** @param {Visit["params"]} params */
function filterBar(params) {
  /** @param {string} label @param {string} name @param {[string, string][]} options */
  const menu = (label, name, options) =>
    filter(label, name, params[name], [["", "Any"], ...options]);
  /** @param {string} label @param {string} name @param {string} placeholder */
  const box = (label, name, placeholder) =>
    field(label,
      h("input", { type: "search", name, placeholder, value: params[name], oninput: onTyping }));

  return h("div.filters", { key: "filters", role: "search" },
    box("Search", "search", "Id, trace, user, model, client or error"),
    box("User", "user", "Any"),
    box("Model", "model", "Any"),
    menu("Status", "status", STATUSES.map((status) => [status, status])),
    menu("Thought", "thought_end", Object.entries(THOUGHT_ENDS)),
    menu("Slower than", "slower_than", Object.entries(SLOW)),
    menu("Period", "since", Object.entries(PERIODS)));
}

/**
 * Waits for a pause, as a search may read the whole ledger.
 * @param {{target: HTMLInputElement}} event
 */
function onTyping({ target }) {
  const typed = target.value;
  setTimeout(() => {
    if (target.isConnected && target.value === typed) setParams({ [target.name]: typed });
  }, TYPING_PAUSE_MS);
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

// A plain link could not carry the key.
async function exportCsv() {
  const query = { ...currentRoute().params, before: "" };
  const response = await call("GET", "requests.csv", { query });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = "tazuna-requests.csv";
  link.click();
  URL.revokeObjectURL(link.href);
}
