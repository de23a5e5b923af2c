// Now: engines, gateways, and the turns that run or wait.
import { h } from "./dom.js";
import { engineCard } from "./engines.js";
import { anyMenu, filterBar, teamMenu, textBox } from "./filters.js";
import { duration } from "./format.js";
import { count, phrase, prose, t } from "./language.js";
import { gatewayName, openTurnsCard } from "./open_turns.js";
import { card, empty, heading, note, table, warningNote } from "./parts.js";
import { linkTo } from "./route.js";

const PRIORITIES = ["interactive", "normal", "batch"];
const OLD_NEWS_MS = 5000;

/** @type {View} */
export const nowView = {
  tab: "now",
  refreshMs: 1000,
  async load({ get, gateway, params: { user, team, priority, search } }) {
    /** @type {Api.Now} */
    const now = await get("now", { user, team, priority, search });
    const { running, waiting } = now;
    const filtered = Boolean(user || team || priority || search);
    return [
      heading(t("Now"), t("{running} turn(s) running, {waiting} waiting", { running, waiting })),
      h("div.tiles", {}, now.engines.map((engine) => engineCard(engine, gateway))),
      now.gateways.length > 1 && card(t("Gateways"), null, gatewayTable(now.gateways)),
      filterBar(
        textBox(t("Search"), "search", t("Id, user, person, model or client")),
        teamMenu(gateway),
        anyMenu(t("Priority"), "priority", PRIORITIES.map((name) => [name, phrase(name)]))),
      now.turns.length
        ? openTurnsCard(t("Turns"), now, gateway)
        : card(t("Turns"), null, noOpenTurns(filtered)),
    ];
  },
};

/** @param {boolean} filtered */
function noOpenTurns(filtered) {
  return filtered
    ? empty(t("No open turn matches"), h("a", { href: linkTo("now") }, t("Clear filters")))
    : empty(t("Nothing is running"), prose("A turn shows here as soon as a client sends a " +
        "request. `tazuna client NAME` prints the settings for one."));
}

/** @param {Api.Peer[]} gateways */
function gatewayTable(gateways) {
  return table(gateways, (each) => each.id, [
    {
      name: t("Gateway"),
      kind: "wide",
      cell: ({ id, is_this }) => [
        gatewayName(id, gateways),
        is_this && note(t("Serves this page")),
      ],
    },
    { name: t("Running"), kind: "number", cell: (each) => count(each.running) },
    { name: t("Waiting"), kind: "number", cell: (each) => count(each.waiting) },
    {
      name: t("Last heard"),
      kind: "number",
      cell: ({ is_this, age_ms }) => [
        is_this ? "–" : t("{time} ago", { time: duration(age_ms) }),
        age_ms >= OLD_NEWS_MS && warningNote(t("Its turns may be out of date")),
      ],
    },
  ]);
}
