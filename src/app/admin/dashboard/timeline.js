// Where one turn's time went: its waits, its legs and its internal calls.
import { h } from "./dom.js";
import { duration, share } from "./format.js";
import { phrase, t } from "./language.js";
import { empty, note } from "./parts.js";
import { ERRORS, LEG_ENDS, WAIT_CAUSES } from "./words.js";

/** @type {Record<string, string>} */
const LEG_TONES = { failed: "bad", refused: "bad", trial: "plain" };
// These are no part of `waited_ms`, so they are not called waits.
const CLIENT_DELAYS = ["upload", "slow_reader"];

/** @typedef {Omit<Api.Span, "tokens"> & {name: string, detail: string, tone: string}} Stage */

/** @param {Api.Request} row */
export function timeline(row) {
  const stages = stagesOf(row);
  return [
    stages.length
      ? h("ol.timeline", {}, stages.map((stage) => stageItem(stage, row.took_ms)))
      : empty(t("It reached no engine"), t("It ended before it had a leg.")),
    row.waits === null && row.waited_ms > 0 &&
      h("p.foot", {}, t("An older release recorded this turn, without when or why it waited.")),
  ];
}

/** @param {Stage} stage @param {number} whole */
function stageItem({ name, detail, tone, start_ms, took_ms }, whole) {
  const style = `left: ${share(start_ms, whole)}%; width: ${share(took_ms, whole)}%`;
  return h("li", {},
    h("div", {}, name, note(detail)),
    h("div.bar", {}, h(`i.${tone}`, { style })),
    h("div.number", {}, duration(took_ms), note(t("from {time}", { time: duration(start_ms) }))));
}

/** @param {Api.Request} row @returns {Stage[]} */
function stagesOf({ waits, legs, internal }) {
  return [
    ...(waits ?? []).map(({ cause, start_ms, ms }) => ({
      start_ms,
      took_ms: ms,
      name: CLIENT_DELAYS.includes(cause) ? t("Held up by the client") : t("Waited"),
      detail: WAIT_CAUSES[cause] ?? cause,
      tone: CLIENT_DELAYS.includes(cause) ? "plain" : "amber",
    })),
    ...legs.map((leg, at) => ({
      ...leg,
      name: t("Leg {n} on {engine}", { n: at + 1, engine: leg.engine }),
      detail: t("{n} token(s). {end}", { n: leg.tokens, end: LEG_ENDS[leg.end] ?? leg.end }),
      tone: LEG_TONES[leg.end] ?? "accent",
    })),
    ...internal.map(({ purpose, model, outcome, ...span }) => ({
      ...span,
      name: purpose === "judge"
        ? t("Judge by {model}", { model })
        : t("Intent by {model}", { model }),
      detail: t("{n} token(s). Outcome: {outcome}",
        { n: span.tokens, outcome: ERRORS[outcome] ?? phrase(outcome) }),
      tone: "plain",
    })),
    // A leg may fail in the millisecond in which the pause after it starts.
  ].sort((a, b) => a.start_ms - b.start_ms || a.took_ms - b.took_ms);
}
