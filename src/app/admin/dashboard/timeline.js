// Where one turn's time went: its waits, its legs and its internal calls.
import { h } from "./dom.js";
import { counted, duration, share } from "./format.js";
import { empty, note } from "./parts.js";
import { LEG_ENDS } from "./words.js";

// A shorter gap is the gateway's own work.
const SHORTEST_WAIT_MS = 10;
const WAIT = { name: "Waited", detail: "For a free slot on an engine that is up", tone: "amber" };
/** @type {Record<string, string>} */
const LEG_TONES = { failed: "bad", refused: "bad", trial: "plain" };

/** @typedef {Omit<Api.Span, "tokens"> & {name: string, detail: string, tone: string}} Stage */

/** @param {Api.Request} row */
export function timeline(row) {
  const stages = withWaits(workOf(row), row);
  if (!stages.length) return empty("It reached no engine", "It ended before it had a leg.");
  return h("ol.timeline", {}, stages.map(({ name, detail, tone, start_ms, took_ms }) => {
    const style = `left: ${share(start_ms, row.took_ms)}%; width: ${share(took_ms, row.took_ms)}%`;
    return h("li", {},
      h("div", {}, name, note(detail)),
      h("div.bar", {}, h(`i.${tone}`, { style })),
      h("div.number", {}, duration(took_ms), note(`from ${duration(start_ms)}`)));
  }));
}

/** @param {Api.Request} row @returns {Stage[]} */
function workOf({ legs, internal }) {
  return [
    ...legs.map((leg, at) => ({
      ...leg,
      name: `Leg ${at + 1} on ${leg.engine}`,
      detail: `${counted(leg.tokens, "token")}. ${LEG_ENDS[leg.end] ?? leg.end}`,
      tone: LEG_TONES[leg.end] ?? "accent",
    })),
    ...internal.map((call) => ({
      ...call,
      name: `${call.purpose === "judge" ? "Judge" : "Intent"} by ${call.model}`,
      detail: `${counted(call.tokens, "token")}. Outcome: ${call.outcome}`,
      tone: "plain",
    })),
  ].sort((a, b) => a.start_ms - b.start_ms);
}

/**
 * The ledger has only the sum of the waits, so they are found as gaps.
 * @param {Stage[]} work
 * @param {Api.Request} row
 */
function withWaits(work, row) {
  /** @type {Stage[]} */
  const stages = [];
  let reached = 0;
  /** @param {number} until */
  function waitUntil(until) {
    const took_ms = until - reached;
    if (Math.min(took_ms, row.waited_ms) < SHORTEST_WAIT_MS) return;
    stages.push({ ...WAIT, start_ms: reached, took_ms });
  }
  for (const stage of work) {
    waitUntil(stage.start_ms);
    stages.push(stage);
    reached = Math.max(reached, stage.start_ms + stage.took_ms);
  }
  if (row.status !== "ok") waitUntil(row.took_ms);
  return stages;
}
