// One turn from the ledger: what happened to it, and why.
import { ApiError } from "./api.js";
import { h } from "./dom.js";
import { duration, moment, percent, tokenCount, whose } from "./format.js";
import { count, phrase, prose, t } from "./language.js";
import { observedTable } from "./observed.js";
import { badge, bold, card, code, empty, facts, figure, heading, note, table } from "./parts.js";
import { linkTo } from "./route.js";
import { timeline } from "./timeline.js";
import { CEILING_REASONS, ERRORS, THOUGHT_ENDS } from "./words.js";

// What is chosen in these decisions is a model's name, which no language changes.
const ABOUT_A_MODEL = ["model", "judge"];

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
    const { user, end_user } = row;

    return [
      heading(t("Turn of {user}", { user: whose(row) }),
        [badge(row.status), " ", moment(row.arrived)],
        h("a", { href: linkTo("requests", { user, end_user }) }, t("Their other requests"))),
      row.error && card(t("Error"), code(row.error),
        h("p", {}, ERRORS[row.error]), whatTheClientSaw(row, gateway)),
      turnFigures(row),
      row.estimated && h("p.advice", {},
        t("An engine sent no counts, so these tokens are the gateway's estimate.")),
      row.observed.length > 0 && card(t("Flagged by an observing guard"),
        note(t("The reply was not changed.")), observedTable(row.observed)),
      card(t("Timeline"), null, timeline(row)),
      card(t("Decisions"), null, decisionTable(row.decisions)),
      card(t("Details"), null, details(row)),
      text && card(t("Text"), null, textParts(text)),
    ];
  },
};

/** A turn from before ledger.text was turned on has none. @param {unknown} error */
function unlessLost(error) {
  if (error instanceof ApiError && error.status === 404) return null;
  throw error;
}

/** @param {Api.Request} row @param {Api.Gateway} gateway */
function whatTheClientSaw({ error_message }, { read_only }) {
  if (read_only) return note(prose("Only `admin.key` may read what the client was told."));
  return error_message && [note(t("The client was told:")), h("blockquote", {}, error_message)];
}

/** @param {Api.Request} row */
function turnFigures(row) {
  return h("dl.card.figures", {},
    figure(t("Took"), duration(row.took_ms), t("{n} leg(s)", { n: row.legs.length })),
    figure(t("Waited"), duration(row.waited_ms),
      t("{share} of it", { share: percent(row.waited_ms, row.took_ms) })),
    figure(t("First token"), row.first_token_ms === null ? "–" : duration(row.first_token_ms)),
    figure(t("Prompt tokens"), count(row.prompt_tokens)),
    figure(t("Thinking tokens"), count(row.thinking_tokens), THOUGHT_ENDS[row.thought_end]),
    figure(t("Answer tokens"), count(row.answer_tokens)));
}

/** @param {Api.Decision[]} decisions */
function decisionTable(decisions) {
  if (!decisions.length) return empty(t("No decisions"), t("It was refused before it had a plan."));
  return table(decisions, (decision) => decision.about, [
    { name: t("About"), cell: ({ about }) => phrase(about) },
    {
      name: t("Choice"),
      cell: ({ about, choice }) => bold(ABOUT_A_MODEL.includes(about) ? choice : phrase(choice)),
    },
    { name: t("Reason"), kind: "wide", cell: ({ reason }) => phrase(reason) },
  ]);
}

/** @param {Api.Request} row */
function details(row) {
  const { intent, ceiling, ceiling_reason: reason } = row;
  /** @param {number | null} n */
  const ifKnown = (n) => n !== null && tokenCount(n);
  return facts(
    [t("Id"), code(row.id)],
    [t("Trace"), row.trace_id && code(row.trace_id)],
    [t("Path"), code(row.path)],
    [t("Client"), row.client && phrase(row.client)],
    [t("Model"), row.model],
    [t("Team"), row.team],
    [t("Profile"), row.profile],
    [t("Priority"), phrase(row.priority)],
    [t("Intent"), intent && intentOf(intent)],
    [t("Early exit"), row.early_exit && earlyExit(row.early_exit)],
    [t("First grant"), ceiling > 0 &&
      t("{grant}, with {n} extension(s)", { grant: row.first_grant, n: row.extensions })],
    [t("Ceiling"), ceiling > 0 && (reason
      ? t("{value}, {reason}", { value: ceiling, reason: CEILING_REASONS[reason] ?? reason })
      : count(ceiling))],
    [t("Generated in all"), ifKnown(row.generated_tokens)],
    [t("Cached of the prompt"), ifKnown(row.cached_tokens)],
    [t("Read by later legs"), row.legs.length > 1 && ifKnown(row.reread_tokens)],
    [t("Not generated again"), row.saved_tokens > 0 && tokenCount(row.saved_tokens)],
    [t("From an earlier try"), row.resumed_tokens > 0 && tokenCount(row.resumed_tokens)],
    [t("Withheld tools"), row.withheld_tools.join(", ")],
    [t("Redactions"), row.redactions > 0 && count(row.redactions)]);
}

/** @param {Api.Intent} intent */
function intentOf({ task, by, web, web_by = "rules" }) {
  return [
    by === "unread"
      ? phrase(task)
      : t("{task} (by {source})", { task: phrase(task), source: phrase(by) }),
    web && note(t("asks for the web (by {source})", { source: phrase(web_by) })),
  ];
}

/** @param {Api.EarlyExit} found */
function earlyExit({ trials, trial_tokens, net_tokens: net, settled_at, would_save, changed }) {
  const cost = t("{trials} trial(s) of {n} token(s)", { trials, n: trial_tokens });
  if (settled_at !== undefined) {
    return t("Cut at {n} token(s). About {net} saved, after {cost}", { n: settled_at, net, cost });
  }
  if (would_save === undefined) return t("Not cut, after {cost}", { cost });
  return [
    t("Audited, with {cost}. A cut would have saved {n} token(s)", { cost, n: would_save }),
    note(changed ? t("It would have changed the answer") : t("It would have kept the answer")),
  ];
}

/** @param {Api.Text} text */
function textParts({ request, thought, answer }) {
  const parts = [[t("Request"), request], [t("Thought"), thought], [t("Answer"), answer]];
  return parts.map(([name, part]) =>
    part && h("details", {}, h("summary", {}, name), h("pre", { tabindex: 0 }, part)));
}
