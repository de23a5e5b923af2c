// Thoughts saved: what early exit, resume, closing, loop breaking and cancel did.
import { h } from "./dom.js";
import { periodMenu, userMenu } from "./filters.js";
import { counted, percent } from "./format.js";
import { count } from "./language.js";
import { card, empty, figure, heading } from "./parts.js";
import { linkTo } from "./route.js";

/**
 * Their tokens mean different things, so they are never added up.
 * @type {{name: keyof Api.Savings, title: string, about: string, turns: string, tokens: string,
 *   links: Record<string, Visit["params"]>}[]}
 */
const MEASURES = [
  {
    name: "resume",
    title: "Resume",
    about: "After a failure, a preemption, the engine's own limit or a repeated request, a turn " +
      "goes on from its transcript.",
    turns: "Turns answered",
    tokens: "Tokens not generated again",
    links: {},
  },
  {
    name: "closing",
    title: "Closing",
    about: "A thought is closed and answered at its ceiling, for a busy engine, or when the " +
      "model stops inside it.",
    turns: "Turns answered",
    tokens: "Tokens of thought put to use",
    links: {
      "Closed at the ceiling": { thought_end: "ceiling" },
      "Closed as others waited": { thought_end: "busy" },
    },
  },
  {
    name: "loop_breaking",
    title: "Loop breaking",
    about: "A thought that repeats itself is closed and answered, without waiting for its ceiling.",
    turns: "Turns answered",
    tokens: "Tokens until it was closed",
    links: { "Turns that looped": { thought_end: "loop" } },
  },
  {
    name: "cancel",
    title: "Cancel",
    about: "When a client leaves or the operator ends a turn, the engine is stopped at once.",
    turns: "Turns stopped",
    tokens: "Tokens until it was stopped",
    links: { "Cancelled turns": { status: "cancelled" } },
  },
];

/** @type {View} */
export const savingsView = {
  tab: "saved",
  refreshMs: 10_000,
  async load({ get, params: { user, since = "24h" } }) {
    /** @type {[Api.Savings & {early_exit: Api.EarlyExits}, Api.User[]]} */
    const [savings, users] = await Promise.all([
      get("savings", { since, user }),
      get("users", { since }),
    ]);
    const cards = MEASURES.map(({ name, title, about, turns, tokens, links }) =>
      card(title, null,
        h("dl.figures", {},
          figure(turns, count(savings[name].turns)),
          figure(tokens, count(savings[name].tokens))),
        h("p.muted", {}, about),
        h("p.foot", {}, savings[name].turns > 0 && Object.entries(links).map(([label, filters]) =>
          h("a", { href: linkTo("requests", { ...filters, user, since }) }, label)))));

    return [
      heading("Thoughts saved", "Turns and tokens as the ledger counted them.",
        userMenu(users), periodMenu()),
      savings.early_exit.trial_tokens > 0 && earlyExitCard(savings.early_exit, { user, since }),
      savings.early_exit.turns === 0 && MEASURES.every(({ name }) => savings[name].turns === 0) &&
        h("div.card", { key: "nothing" }, empty("Nothing needed saving in this period",
          "No turn was interrupted, closed or cancelled. Those that are get counted below.")),
      h("div.pairs", { key: "measures" }, cards),
    ];
  },
};

/** @param {Api.EarlyExits} found @param {Visit["params"]} filters */
function earlyExitCard(found, filters) {
  const { audited_stops: stops, changed_answers: changed } = found;
  const link = linkTo("requests", { ...filters, thought_end: "settled" });
  return card("Early exit", null,
    h("dl.figures", {},
      figure("Thoughts cut", count(found.turns)),
      figure("Net tokens saved", count(found.tokens),
        `Estimated, less ${counted(found.trial_tokens, "token")} of trials`),
      figure("Audits would have saved", count(found.would_save_tokens)),
      figure("Answers that would have changed", stops > 0 ? percent(changed, stops) : "–",
        `${count(changed)} of ${counted(stops, "audited stop")}`)),
    h("p.muted", {}, "A thought is closed once its answer has settled. An audit lets it run to " +
      "its end instead, to see what a cut would have saved and whether the answer changed."),
    h("p.foot", {}, found.turns > 0 && h("a", { href: link }, "Turns that were cut")));
}
