// What cut a user's thoughts under the present settings, and what to change.
import { h } from "./dom.js";
import { count, prose, t } from "./language.js";
import { bold, code, note, warningNote } from "./parts.js";
import { CEILING_REASONS } from "./words.js";

/** @param {Api.Ceiling} ceiling */
export function ceilingLabel({ tokens, reason }) {
  return t("{value}, {reason}", { value: tokens, reason: CEILING_REASONS[reason] ?? reason });
}

/** For a table: the one that has advice, or else the most frequent. @param {Api.Ceiling[]} all */
export function ceilingNote(all) {
  const ceiling = all.find((each) => each.advice) ?? all.at(0);
  if (!ceiling) return null;
  const advice = ceiling.advice && {
    raise_max: t("try max {max}", { max: ceiling.suggested_max ?? 0 }),
    raise_context: t("try a larger context"),
    ask_client: t("check the client's settings"),
  }[ceiling.advice];
  return h("div.wraps", {}, note(ceilingLabel(ceiling)), warningNote(advice));
}

/** @param {Api.Ceiling} ceiling */
export function ceilingParagraph(ceiling) {
  const { profile, model, at_ceiling, thoughts, advice } = ceiling;
  return h(advice ? "p.advice" : "p.muted", {},
    prose("On {model} under the profile {profile}, {at_ceiling} of {thoughts} thought(s) " +
      "reached the ceiling: {ceiling}.", {
      model: code(model),
      profile: code(profile),
      at_ceiling,
      thoughts,
      ceiling: bold(ceilingLabel(ceiling)),
    }),
    advice && h("span.line", {}, adviceOn(ceiling)));
}

/** @param {Api.Ceiling} ceiling */
function adviceOn({ advice, suggested_max, max, context }) {
  if (advice === "raise_max") {
    return prose("Try {setting}.", { setting: code(`thinking.max: ${suggested_max}`) });
  }
  if (advice === "ask_client") {
    return prose("The client asks for less than `thinking.max` ({max}). " +
      "Raise its effort or its budget for thought.", { max });
  }
  return prose("Raising `thinking.max` ({max}) will not help. Start the engine with a larger " +
    "context (now {context}), or send shorter prompts.",
    { max, context: context === null ? t("unknown") : count(context) });
}
