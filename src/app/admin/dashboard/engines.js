// One engine: its slots, its health, and a way to drain it.
import { call } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { phrase, prose, t } from "./language.js";
import { badge, card, note } from "./parts.js";

const MOST_SLOTS_DRAWN = 32;

/** @param {Api.Engine} engine @param {Api.Gateway} gateway */
export function engineCard(engine, gateway) {
  const { name, slots, busy, busy_elsewhere: n } = engine;
  return card(name, h("span.badges", {}, statesOf(engine).map(badge)),
    slotCells(engine),
    h("div.card-foot", {},
      h("p", {}, slots > 0 && t("{busy} of {slots} slot(s) busy", { busy, slots }),
        n > 0 && note(t("Other gateways hold {n} more", { n })),
        note(conditionOf(engine))),
      !gateway.read_only && (isDrained(engine) ? resumeButton(engine) : drainButton(engine))));
}

/** @param {Api.Engine} engine */
function slotCells({ slots, busy, busy_elsewhere }) {
  const cells = Math.min(slots, MOST_SLOTS_DRAWN);
  return h("div.slots", {}, Array.from({ length: cells }, (_, cell) => {
    const slot = (cell * slots) / cells;
    if (slot < busy) return h("i.busy");
    return h(slot < busy + busy_elsewhere ? "i.elsewhere" : "i");
  }));
}

/** @param {Api.Engine} engine */
const isDrained = ({ state }) => state === "draining" || state === "drained";

/** A drain must not hide that the engine is in trouble. @param {Api.Engine} engine */
function statesOf(engine) {
  const { state, health } = engine;
  if (health === "up") return [state];
  return isDrained(engine) ? [state, health] : [health];
}

/** @param {Api.Engine} engine */
function conditionOf({ state, health, problem, kind, slots, trusted_slots: n }) {
  if (health !== "up" || state === "down") return problem && phrase(problem);
  if (state === "draining") return t("It gets no new legs. Those that run go on.");
  if (state === "drained") return t("It answers, and is idle. It is safe to stop, or to resume.");
  if (n >= slots) return kind;
  return t("After a failure it is given {n} slot(s), and more as legs succeed.", { n });
}

/** @param {Api.Engine} engine */
function drainButton({ name }) {
  const onclick = () =>
    ask({
      title: t("Drain {name}?", { name }),
      body: h("p", {}, prose("Legs that run go on. New ones go to another engine or a fallback, " +
        "or wait up to `retry.wait`.")),
      yes: t("Drain"),
      no: t("Cancel"),
      act: () => call("POST", `engines/${encodeURIComponent(name)}/drain`),
    });
  return h("button", { onclick, "aria-label": t("Drain {name}", { name }) }, t("Drain"));
}

/** @param {Api.Engine} engine */
function resumeButton({ name, health, problem }) {
  const onclick = () =>
    ask({
      title: t("Resume {name}?", { name }),
      body: health === "up"
        ? h("p", {}, t("It answers, and gets new legs at once."))
        : h("p.advice", {}, t("It is not up, so it can take no leg yet."),
            note(problem && phrase(problem))),
      yes: t("Resume"),
      no: t("Cancel"),
      act: () => call("POST", `engines/${encodeURIComponent(name)}/resume`),
    });
  return h("button", { onclick, "aria-label": t("Resume {name}", { name }) }, t("Resume"));
}
