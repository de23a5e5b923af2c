// Thoughts saved: what early exit, resume, closing, loop breaking and cancel did.
import { h } from "./dom.js";
import { USUAL_PERIOD, periodMenu, teamMenu, userMenu } from "./filters.js";
import { percent } from "./format.js";
import { count, t } from "./language.js";
import { card, empty, figure, heading } from "./parts.js";
import { linkTo } from "./route.js";

/**
 * Their tokens mean different things, so they are never added up. `listed` finds the very turns
 * that were counted.
 * @type {{name: Api.Measure, title: string, about: string, turns: string, tokens: string,
 *   listed: Visit["params"]}[]}
 */
const MEASURES = [
  {
    name: "resume",
    title: t("Resume"),
    about: t("After a failure, a preemption, the engine's own limit or a repeated request, a " +
      "turn goes on from its transcript."),
    turns: t("Turns answered"),
    tokens: t("Tokens not generated again"),
    listed: { status: "ok", event: "resumed" },
  },
  {
    name: "closing",
    title: t("Closing"),
    about: t("A thought is closed and answered at its ceiling, for a busy engine, or when the " +
      "model stops inside it."),
    turns: t("Turns answered"),
    tokens: t("Tokens of thought put to use"),
    listed: { status: "ok", event: "closed" },
  },
  {
    name: "loop_breaking",
    title: t("Loop breaking"),
    about: t("A thought that repeats itself is closed and answered before its ceiling."),
    turns: t("Turns answered"),
    tokens: t("Tokens until it was closed"),
    listed: { status: "ok", thought_end: "loop" },
  },
  {
    name: "cancel",
    title: t("Cancel"),
    about: t("When a client leaves or the operator ends a turn in mid-leg, the engine is stopped."),
    turns: t("Turns stopped"),
    tokens: t("Tokens until it was stopped"),
    listed: { event: "stopped" },
  },
];

/** @type {View} */
export const savingsView = {
  tab: "saved",
  refreshMs: 10_000,
  async load({ get, gateway, params: { user, team, since = USUAL_PERIOD } }) {
    const filters = { user, team, since };
    /** @type {[Api.Savings, Api.User[]]} */
    const [savings, users] = await Promise.all([
      get("savings", filters),
      get("users", { since, team }),
    ]);
    const cards = MEASURES.map(({ name, title, about, turns, tokens, listed }) =>
      card(title, null,
        h("dl.figures", {},
          figure(turns, count(savings[name].turns)),
          figure(tokens, count(savings[name].tokens))),
        h("p.muted", {}, about),
        linkToTurns(savings[name], { ...listed, ...filters })));

    return [
      heading(t("Thoughts saved"), t("Turns and tokens as the ledger recorded them."),
        teamMenu(gateway), userMenu(users), periodMenu()),
      savings.estimated_turns > 0 && h("p.advice", {},
        t("In {n} turn(s) of this period an engine sent no counts, so the tokens are estimates.",
          { n: savings.estimated_turns })),
      savings.early_exit.trial_tokens > 0 && earlyExitCard(savings.early_exit, filters),
      savings.early_exit.turns === 0 && MEASURES.every(({ name }) => savings[name].turns === 0) &&
        h("div.card", { key: "nothing" }, empty(t("Nothing needed saving in this period"),
          t("No turn was interrupted, closed or cancelled. Those that are get counted below."))),
      h("div.pairs", { key: "measures" }, cards),
    ];
  },
};

/** @param {Api.Saving} saving @param {Visit["params"]} filters */
function linkToTurns({ turns }, filters) {
  return turns > 0 &&
    h("p.foot", {}, h("a", { href: linkTo("requests", filters) }, t("See these turns")));
}

/** @param {Api.EarlyExits} found @param {Visit["params"]} filters */
function earlyExitCard(found, filters) {
  const { audited_stops: stops, changed_answers: changed } = found;
  return card(t("Early exit"), null,
    h("dl.figures", {},
      figure(t("Thoughts cut"), count(found.turns)),
      figure(t("Net tokens saved"), count(found.tokens),
        t("Estimated, less {n} token(s) of trials", { n: found.trial_tokens })),
      figure(t("Audits would have saved"), count(found.would_save_tokens)),
      figure(t("Answers that would have changed"), stops > 0 ? percent(changed, stops) : "–",
        t("{changed} of {stops} audited stop(s)", { changed, stops }))),
    h("p.muted", {}, t("A thought is closed once its answer has settled. An audit lets it run to " +
      "its end instead, to see what a cut would have saved and whether the answer changed.")),
    linkToTurns(found, { status: "ok", thought_end: "settled", ...filters }));
}
