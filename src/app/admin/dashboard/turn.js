// One turn from the ledger: what happened to it, and why.
import { ApiError } from "./api.js";
import { h } from "./dom.js";
import { counted, duration, moment, percent } from "./format.js";
import { count } from "./language.js";
import { badge, card, code, empty, figure, heading, table } from "./parts.js";
import { linkTo } from "./route.js";
import { timeline } from "./timeline.js";
import { THOUGHT_ENDS } from "./words.js";

/** @type {View} */
export const turnView = {
  tab: "requests",
  async load({ get, gateway, params: { id = "" } }) {
    const path = `requests/${encodeURIComponent(id)}`;
    /** @type {Api.Request} */
    const row = await get(path);
    const readable = gateway.stores_text && !gateway.read_only;
    /** @type {Api.Text | null} */
    const text = readable ? await get(`${path}/text`).catch(unlessLost) : null;

    return [
      heading(`Turn of ${row.user}`,
        [badge(row.status), " ", row.error && [code(row.error), " "], moment(row.arrived)],
        h("a", { href: linkTo("requests", { user: row.user }) }, "Their other requests")),
      h("dl.card.figures", {},
        figure("Took", duration(row.took_ms), counted(row.legs.length, "leg")),
        figure("Waited", duration(row.waited_ms), `${percent(row.waited_ms, row.took_ms)} of it`),
        figure("First token", row.first_token_ms === null ? "–" : duration(row.first_token_ms)),
        figure("Prompt tokens", count(row.prompt_tokens)),
        figure("Thinking tokens", count(row.thinking_tokens), THOUGHT_ENDS[row.thought_end]),
        figure("Answer tokens", count(row.answer_tokens))),
      card("Timeline", null, timeline(row)),
      card("Decisions", null, decisionTable(row.decisions)),
      card("Details", null, details(row)),
      text && card("Text", null, textParts(text)),
    ];
  },
};

/** A turn from before ledger.text was turned on has none. @param {unknown} error */
function unlessLost(error) {
  if (error instanceof ApiError && error.status === 404) return null;
  throw error;
}

/** @param {Api.Decision[]} decisions */
function decisionTable(decisions) {
  if (!decisions.length) return empty("No decisions", "It was refused before it had a plan.");
  return table(decisions, (decision) => decision.about, [
    { name: "About", cell: (decision) => decision.about },
    { name: "Choice", cell: (decision) => h("b", {}, decision.choice) },
    { name: "Reason", kind: "wide", cell: (decision) => decision.reason },
  ]);
}

/** @param {Api.Request} row */
function details(row) {
  const { intent } = row;
  /** @type {Record<string, Content>} */
  const facts = {
    Id: code(row.id),
    Trace: row.trace_id && code(row.trace_id),
    Path: code(row.path),
    Client: row.client,
    Model: row.model,
    Profile: row.profile,
    Priority: row.priority,
    Intent: intent && [`${intent.task} (by ${intent.by})`,
      intent.web && `, asks for the web (by ${intent.web_by ?? "rules"})`],
    "Early exit": row.early_exit && earlyExit(row.early_exit),
    "First grant":
      row.ceiling > 0 && `${count(row.first_grant)}, with ${counted(row.extensions, "extension")}`,
    Ceiling: row.ceiling > 0 &&
      [count(row.ceiling), row.ceiling_reason && `, set by the ${row.ceiling_reason}`],
    "Generated in all": row.generated_tokens !== null && counted(row.generated_tokens, "token"),
    "Cached of the prompt": row.cached_tokens !== null && counted(row.cached_tokens, "token"),
    "Read by later legs": row.reread_tokens !== null && row.legs.length > 1 &&
      counted(row.reread_tokens, "token"),
    "Not generated again": row.saved_tokens > 0 && counted(row.saved_tokens, "token"),
    "From an earlier try": row.resumed_tokens > 0 && counted(row.resumed_tokens, "token"),
    "Withheld tools": row.withheld_tools.join(", "),
    Redactions: row.redactions > 0 && count(row.redactions),
  };
  return h("dl.facts", {}, Object.entries(facts).map(([name, value]) =>
    value && h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

/** @param {Api.EarlyExit} found */
function earlyExit({ trials, trial_tokens, net_tokens, settled_at, would_save, changed }) {
  const cost = `${counted(trials, "trial")} of ${counted(trial_tokens, "token")}`;
  if (settled_at !== undefined) {
    return `Cut at ${counted(settled_at, "token")}. About ${count(net_tokens)} saved, after ${cost}`;
  }
  if (would_save === undefined) return `Not cut, after ${cost}`;
  return `Audited, with ${cost}. A cut would have saved ${counted(would_save, "token")}, ` +
    `and ${changed ? "changed" : "kept"} the answer`;
}

/** @param {Api.Text} text */
function textParts({ request, thought, answer }) {
  const parts = { Request: request, Thought: thought, Answer: answer };
  return Object.entries(parts).map(([name, part]) =>
    part && h("details", {}, h("summary", {}, name), h("pre", { tabindex: 0 }, part)));
}
