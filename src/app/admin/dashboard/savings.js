// Thoughts saved: what resume, closing, loop breaking and cancel did.
import { h } from "./dom.js";
import { count } from "./format.js";
import { card, empty, figure, heading, userAndPeriod } from "./parts.js";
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
    /** @type {[Api.Savings, Api.User[]]} */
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
      heading("Thoughts saved", "Turns and tokens as the ledger counted them. None is estimated.",
        userAndPeriod(user, since, users)),
      MEASURES.every(({ name }) => savings[name].turns === 0) &&
        h("div.card", { key: "nothing" }, empty("Nothing needed saving in this period",
          "No turn was interrupted, closed or cancelled. Those that are get counted below.")),
      h("div.pairs", { key: "measures" }, cards),
    ];
  },
};
