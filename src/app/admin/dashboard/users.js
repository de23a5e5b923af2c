// Users: who used what. Choosing a user narrows all of it to them.
import { h } from "./dom.js";
import { periodMenu, userMenu } from "./filters.js";
import { compact, counted, duration, percent } from "./format.js";
import { count } from "./language.js";
import { historyCards } from "./history.js";
import { lengthsCard } from "./lengths.js";
import { card, empty, heading, note, table } from "./parts.js";
import { linkTo } from "./route.js";

/** @type {View} */
export const usersView = {
  tab: "users",
  refreshMs: 10_000,
  async load({ get, params: { user, since = "24h" } }) {
    /** @type {[Api.User[], Api.Step[]]} */
    const [users, steps] = await Promise.all([
      get("users", { since }),
      get("history", { since, user }),
    ]);
    const chosen = users.find((each) => each.user === user);
    /** @type {Api.Thinking | undefined} */
    const thinking =
      chosen && (await get(`users/${encodeURIComponent(chosen.user)}/thinking`, { since }));
    /** @param {{user: string}} each */
    const inView = (each) => !user || each.user === user;
    const summary = user
      ? h("a", { href: linkTo("requests", { user, since }) }, "See their requests")
      : `${counted(users.length, "user")} sent requests. Choose one to see how long they think.`;

    return [
      heading(user ?? "Users", users.length > 0 && summary, userMenu(users), periodMenu()),
      users.some(inView)
        ? [
            card("Usage", null, usageTable(users.filter(inView), since)),
            chosen && thinking && lengthsCard(thinking, chosen),
            historyCards(steps),
          ]
        : card("Usage", null, empty("No requests in this period",
            "Choose a longer period, or give someone a key and let them send one.")),
    ];
  },
};

/** @param {Api.User[]} users @param {string} since */
function usageTable(users, since) {
  return table(users, (each) => each.user, [
    {
      name: "User",
      cell: ({ user, profile }) => [
        h("a", { href: linkTo("users", { user, since }) }, user),
        note(profile),
      ],
    },
    { name: "Requests", kind: "number", cell: (each) => count(each.requests) },
    { name: "Errors", kind: "number", cell: (each) => count(each.errors) },
    { name: "Prompt tokens", kind: "number", cell: (each) => compact(each.prompt_tokens) },
    { name: "Thinking tokens", kind: "number", cell: (each) => compact(each.thinking_tokens) },
    { name: "Answer tokens", kind: "number", cell: (each) => compact(each.answer_tokens) },
    {
      name: "Mean wait",
      kind: "number",
      cell: (each) => [duration(each.mean_wait_ms), note(`longest ${duration(each.max_wait_ms)}`)],
    },
    {
      name: "At the ceiling",
      kind: "number",
      cell: ({ thoughts, at_ceiling, suggested_max }) => [
        thoughts ? percent(at_ceiling, thoughts) : "–",
        suggested_max !== null && h("small.warn", {}, `try max ${count(suggested_max)}`),
      ],
    },
  ]);
}
