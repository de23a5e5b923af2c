// Users: who used what. Choosing a team, a user or a person narrows all of it to them.
import { ceilingNote } from "./ceilings.js";
import { h } from "./dom.js";
import { USUAL_PERIOD, menu, periodMenu, teamMenu, userMenu } from "./filters.js";
import { duration, percent, whose } from "./format.js";
import { historyCards } from "./history.js";
import { count, t } from "./language.js";
import { lengthsCard } from "./lengths.js";
import { card, empty, heading, note, table } from "./parts.js";
import { linkTo } from "./route.js";
import { teamsCard } from "./teams.js";

/** @type {View} */
export const usersView = {
  tab: "users",
  refreshMs: 10_000,
  async load({ get, gateway, params: { user, end_user, team, by, since = USUAL_PERIOD } }) {
    /** @type {[Api.User[], Api.User[], Api.Team[], Api.Step[]]} */
    const [users, people, teams, steps] = await Promise.all([
      get("users", { since, team }),
      user || by ? get("users", { since, team, by: "end_user" }) : [],
      !user && gateway.teams.length ? get("teams", { since }) : [],
      get("history", { since, user, end_user, team }),
    ]);
    const theirPeople = people.filter((each) => each.user === user);
    const chosen = end_user
      ? theirPeople.find((each) => each.end_user === end_user)
      : users.find((each) => each.user === user);
    /** @type {Api.Thinking | undefined} */
    const thinking = chosen &&
      (await get(`users/${encodeURIComponent(chosen.user)}/thinking`, { since, end_user }));
    const everyone = by ? users.flatMap((each) => splitIntoPeople(each, people)) : users;
    const rows = user ? (chosen ? [chosen] : []) : everyone;
    const summary = user || team
      ? h("a", { href: linkTo("requests", { user, end_user, team, since }) },
          t("See their requests"))
      : t("{n} user(s) sent requests. Choose one to see how long they think.", { n: users.length });

    return [
      heading(user ? whose({ user, end_user }) : t("Users"), rows.length > 0 && summary,
        teamMenu(gateway),
        userMenu(users),
        !user && menu(t("Group by"), "by", [["", t("User")], ["end_user", t("Person")]]),
        periodMenu()),
      teams.length > 0 && teamsCard(teams.filter((each) => !team || each.team === team), since),
      card(t("Usage"), null, rows.length
        ? usageTable(rows, { team, since })
        : empty(t("No requests in this period"),
            t("Choose a longer period, or give someone a key and let them send one."))),
      !end_user && theirPeople.length > 0 &&
        card(t("People behind this key"), null, usageTable(theirPeople, { team, since })),
      chosen && thinking && lengthsCard(thinking, chosen),
      rows.length > 0 && historyCards(steps, gateway.timezone),
    ];
  },
};

/** A user whose key names no people is one person. @param {Api.User} row @param {Api.User[]} all */
function splitIntoPeople(row, all) {
  const people = all.filter((each) => each.user === row.user);
  return people.length ? people : [row];
}

/** @param {Api.User[]} users @param {Visit["params"]} filters What its links keep */
function usageTable(users, filters) {
  /** @param {string} view @param {Api.User} each @param {Visit["params"]} [more] */
  const to = (view, { user, end_user }, more) =>
    ({ href: linkTo(view, { user, end_user, ...filters, ...more }) });

  return table(users, (each) => JSON.stringify([each.user, each.end_user]), [
    {
      name: t("User"),
      cell: (each) => [
        h("a", to("users", each), whose(each)),
        note([each.team, each.profile].filter(Boolean).join(" · ")),
      ],
    },
    { name: t("Requests"), kind: "number", cell: (each) => count(each.requests) },
    { name: t("Errors"), kind: "number", cell: (each) => count(each.errors) },
    users.some((each) => each.observed > 0) && {
      name: t("Flagged"),
      kind: "number",
      cell: (each) => each.observed > 0
        ? h("a", to("requests", each, { event: "observed" }), count(each.observed))
        : "0",
    },
    { name: t("Prompt tokens"), kind: "number", cell: (each) => count(each.prompt_tokens) },
    { name: t("Thinking tokens"), kind: "number", cell: (each) => count(each.thinking_tokens) },
    { name: t("Answer tokens"), kind: "number", cell: (each) => count(each.answer_tokens) },
    {
      name: t("Mean wait"),
      kind: "number",
      cell: (each) => [
        duration(each.mean_wait_ms),
        note(t("longest {time}", { time: duration(each.max_wait_ms) })),
      ],
    },
    {
      name: t("At the ceiling"),
      kind: "number",
      cell: ({ thoughts, at_ceiling, ceilings }) => [
        thoughts ? percent(at_ceiling, thoughts) : "–",
        ceilingNote(ceilings),
      ],
    },
  ]);
}
