// Each team's usage, and how much of its quotas is used.
import { h } from "./dom.js";
import { duration, percent, share } from "./format.js";
import { count, t } from "./language.js";
import { bold, card, note, table } from "./parts.js";
import { linkTo } from "./route.js";

/** @param {Api.Team[]} teams @param {string} since */
export function teamsCard(teams, since) {
  return card(t("Teams"), null, table(teams, (each) => each.team, [
    {
      name: t("Team"),
      cell: ({ team, users }) => [
        h("a", { href: linkTo("users", { team, since }) }, team),
        note(t("{n} user(s)", { n: users })),
      ],
    },
    { name: t("Requests"), kind: "number", cell: (each) => count(each.requests) },
    { name: t("Errors"), kind: "number", cell: (each) => count(each.errors) },
    {
      name: t("Tokens"),
      kind: "number",
      cell: (each) => count(each.prompt_tokens + each.thinking_tokens + each.answer_tokens),
    },
    { name: t("Mean wait"), kind: "number", cell: (each) => duration(each.mean_wait_ms) },
    quotaColumn(t("Tokens today"), (each) => [each.tokens_today, each.tokens_per_day]),
    quotaColumn(t("Tokens this month"), (each) => [each.tokens_this_month, each.tokens_per_month]),
  ]));
}

/**
 * @param {string} name
 * @param {(team: Api.Team) => [used: number, limit: number | null]} quotaOf
 * @returns {Column<Api.Team>}
 */
function quotaColumn(name, quotaOf) {
  return {
    name,
    kind: "quota",
    cell(team) {
      const [used, limit] = quotaOf(team);
      if (limit === null) return [count(used), note(t("no limit"))];
      const text = t("{used} of {limit}", { used, limit });
      const meter = {
        role: "meter",
        "aria-label": name,
        "aria-valuenow": Math.min(used, limit),
        "aria-valuemax": limit,
        "aria-valuetext": text,
      };
      return [
        h("div.bar", meter,
          h(used < limit ? "i.accent" : "i.bad", { style: `width: ${share(used, limit)}%` })),
        h("small.ends", {}, bold(text), used < limit ? percent(used, limit) : t("used up")),
      ];
    },
  };
}
