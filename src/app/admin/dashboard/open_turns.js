// The turns that run or wait, and a way to end one.
import { call } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { duration, moment, share, tokenCount, whose } from "./format.js";
import { count, phrase, t } from "./language.js";
import { badge, bold, card, code, facts, legend, note, table, warningNote } from "./parts.js";
import { linkTo } from "./route.js";
import { CEILING_REASONS, WAITING_FOR } from "./words.js";

// Tokens come many times a second, so a pause this long is worth a look.
const SILENCE_MS = 5000;

/** @param {string} title @param {Api.Now} now @param {Api.Gateway} gateway */
export function openTurnsCard(title, now, gateway) {
  const n = now.matching - now.turns.length;
  return card(title,
    legend([t("Thought"), "thinking"], [t("Grant"), "granted"], [t("Ceiling"), "track"]),
    turnTable(now, gateway),
    n > 0 && h("p.foot", {}, t("And {n} more, further back. Filter to find one.", { n })));
}

/** Its host, and its id too where that is not enough. @param {string} id @param {Api.Peer[]} all */
export function gatewayName(id, all) {
  const host = all.find((each) => each.id === id)?.host ?? id;
  const isShared = all.filter((each) => each.host === host).length > 1;
  return isShared ? `${host} (${id.slice(-6)})` : host;
}

/** @param {Api.Now} now @param {Api.Gateway} gateway */
function turnTable({ turns, gateways }, gateway) {
  return table(turns, (turn) => turn.id, [
    {
      name: t("User"),
      cell: ({ user, end_user, priority }) => [
        h("a", { href: linkTo("users", { user, end_user }) }, whose({ user, end_user })),
        note(phrase(priority)),
      ],
    },
    {
      name: t("Model"),
      cell: (turn) => [
        turn.model,
        note(whereItRuns(turn)),
        gateways.length > 1 &&
          note(t("through {name}", { name: gatewayName(turn.gateway, gateways) })),
      ],
    },
    { name: t("State"), cell: turnState },
    { name: t("Thought"), kind: "wide", cell: thoughtBar },
    { name: t("Answer"), kind: "number", cell: (turn) => count(turn.answer_tokens) },
    { name: t("Waited"), kind: "number", cell: (turn) => duration(turn.waited_ms) },
    { name: t("Age"), kind: "number", cell: (turn) => duration(turn.age_ms) },
    !gateway.read_only && { name: t("Action"), kind: "action", cell: cancelButton },
  ]);
}

/** @param {Api.Turn} turn */
function whereItRuns({ engine, legs }) {
  if (!engine) return null;
  return legs > 1 ? t("on {engine}, leg {legs}", { engine, legs }) : t("on {engine}", { engine });
}

/** @param {Api.Turn} turn */
function turnState({ state, place, wait_cause, silent_ms }) {
  const silence = silent_ms ?? 0;
  // Others pass a turn that is held by a limit, so its place says nothing.
  const isInLine = place !== null && !wait_cause?.endsWith("_limit");
  return [
    badge(state),
    wait_cause && note(WAITING_FOR[wait_cause] ?? wait_cause),
    isInLine && note(place === 1 ? t("next in line") : t("number {place} in line", { place })),
    silence >= SILENCE_MS && warningNote(t("no token for {time}", { time: duration(silence) })),
  ];
}

/** @param {Api.Turn} turn */
function thoughtBar({ thinking_tokens: tokens, grant, ceiling, ceiling_reason: reason }) {
  if (!ceiling) return h("span.muted", {}, t("Does not think"));
  const limits = t("grant {grant} · ceiling {ceiling}", { grant, ceiling });
  const meter = {
    role: "meter",
    "aria-label": t("Thought"),
    "aria-valuenow": Math.min(tokens, ceiling),
    "aria-valuemax": ceiling,
    "aria-valuetext": `${tokenCount(tokens)}, ${limits}`,
  };
  return [
    h("div.bar", meter,
      h("i.granted", { style: `width: ${share(grant, ceiling)}%` }),
      h("i.thinking", { style: `width: ${share(tokens, ceiling)}%` })),
    h("small.ends", {}, bold(tokenCount(tokens)), h("span", {}, limits)),
    reason && reason !== "profile" && h("small.number", {}, CEILING_REASONS[reason] ?? reason),
  ];
}

/** @param {Api.Turn} turn */
function cancelButton(turn) {
  const onclick = () =>
    ask({
      title: t("Cancel this turn?"),
      body: [h("p", {}, t("It ends at once, and its client gets an error.")), turnFacts(turn)],
      yes: t("Cancel turn"),
      no: t("Let it run"),
      dangerous: true,
      act: () => call("POST", `turns/${encodeURIComponent(turn.id)}/cancel`),
    });
  const label = t("Cancel the turn of {user}", { user: whose(turn) });
  return h("button", { onclick, "aria-label": label }, t("Cancel"));
}

/** What tells it from its user's other turns. @param {Api.Turn} turn */
function turnFacts(turn) {
  return facts(
    [t("User"), whose(turn)],
    [t("Arrived"), [moment(turn.arrived), note(t("{time} ago", { time: duration(turn.age_ms) }))]],
    [t("Model"), [turn.model, note(whereItRuns(turn))]],
    [t("State"), turnState(turn)],
    [t("Prompt"), tokenCount(turn.prompt_tokens)],
    [t("Thought"), tokenCount(turn.thinking_tokens)],
    [t("Answer"), tokenCount(turn.answer_tokens)],
    [t("Priority"), phrase(turn.priority)],
    [t("Client"), turn.client && phrase(turn.client)],
    [t("Path"), code(turn.path)],
    [t("Id"), code(turn.id)]);
}
