// What a guard under `observe` would have done to a turn.
import { h } from "./dom.js";
import { count, t } from "./language.js";
import { code, note, table } from "./parts.js";

/** @type {Record<string, string>} */
const GUARDS = { filters: t("Filters"), judge: t("Judge"), tool_rules: t("Tool rules") };

/** @type {Record<string, string>} */
const GUARD_ACTIONS = {
  redact: t("Would redact"),
  block: t("Would block"),
  reject: t("Would reject"),
  no_verdict: t("Would withhold, for lack of a verdict"),
};

/** @type {Record<string, string>} */
const REPLY_PARTS = { thought: t("Thought"), answer: t("Answer"), call: t("Tool call") };

/** @param {Api.Observation} found */
const actionOf = ({ action }) => GUARD_ACTIONS[action] ?? action;

/** For a row of the ledger. @param {Api.Observation[]} observed */
export function observedSummary(observed) {
  return observed.map((found) => h("div", {}, actionOf(found),
    note([code(found.rule), ` · ${REPLY_PARTS[found.part] ?? found.part}`])));
}

/** @param {Api.Observation[]} observed */
export function observedTable(observed) {
  return table(observed, (found) => found.rule, [
    { name: t("Guard"), cell: ({ guard }) => GUARDS[guard] ?? guard },
    { name: t("Rule"), cell: ({ rule }) => code(rule) },
    { name: t("If enforced"), cell: actionOf },
    { name: t("Where"), cell: ({ part }) => REPLY_PARTS[part] ?? part },
    { name: t("Times"), kind: "number", cell: (found) => count(found.count) },
  ]);
}
