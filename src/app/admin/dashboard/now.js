// Now: engines, and the turns that run or wait.
import { call } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { counted, duration, share } from "./format.js";
import { count } from "./language.js";
import { badge, card, code, empty, heading, legend, note, table } from "./parts.js";
import { linkTo } from "./route.js";

const MOST_SLOTS_DRAWN = 32;

/** @type {View} */
export const nowView = {
  tab: "now",
  refreshMs: 1000,
  async load({ get, gateway }) {
    /** @type {Api.Now} */
    const now = await get("now");
    const unlisted = now.running + now.waiting - now.turns.length;
    return [
      heading("Now", `${counted(now.running, "turn")} running, ${count(now.waiting)} waiting`),
      h("div.tiles", {}, now.engines.map((engine) => engineCard(engine, gateway))),
      now.turns.length
        ? card("Turns", legend(["Thought", "thinking"], ["Grant", "granted"], ["Ceiling", "track"]),
            turnTable(now.turns, gateway),
            unlisted > 0 && h("p.foot", {}, `And ${count(unlisted)} more.`))
        : card("Turns", null,
            empty("Nothing is running", "A turn shows here as soon as a client sends a request. ",
              code("tazuna client NAME"), " prints the settings for one.")),
    ];
  },
};

/** @param {Api.Engine} engine @param {Api.Gateway} gateway */
function engineCard({ name, kind, state, problem, slots, trusted_slots, busy }, gateway) {
  const drained = state === "draining" || state === "drained";
  const [label, action] = drained ? ["Resume", "resume"] : ["Drain", "drain"];
  const onclick = () =>
    ask({
      title: `${label} ${name}?`,
      body: null,
      yes: label,
      no: "Cancel",
      act: () => call("POST", `engines/${encodeURIComponent(name)}/${action}`),
    });
  const cells = Math.min(slots, MOST_SLOTS_DRAWN);
  const filled = Math.ceil((busy * cells) / slots);
  const explanation = {
    up: trusted_slots < slots
      ? `After a failure it is given ${counted(trusted_slots, "slot")}, and more as legs succeed.`
      : null,
    down: problem,
    draining: "It gets no new legs. Those that run go on.",
    drained: "It is idle, and safe to stop.",
  }[state];

  return card(name, badge(state),
    h("div.slots", {}, Array.from({ length: cells }, (_, at) => h(at < filled ? "i.busy" : "i"))),
    h("div.card-foot", {},
      h("p", {}, `${count(busy)} of ${counted(slots, "slot")} busy`, note(explanation ?? kind)),
      !gateway.read_only && h("button", { onclick, "aria-label": `${label} ${name}` }, label)));
}

/** @param {Api.Turn[]} turns @param {Api.Gateway} gateway */
function turnTable(turns, gateway) {
  return table(turns, (turn) => turn.id, [
    {
      name: "User",
      cell: ({ user, priority }) => [
        h("a", { href: linkTo("users", { user }) }, user),
        note(priority),
      ],
    },
    {
      name: "Model",
      cell: ({ model, engine, legs }) => [
        model,
        note(engine && `on ${engine}${legs > 1 ? `, leg ${legs}` : ""}`),
      ],
    },
    { name: "State", cell: (turn) => badge(turn.state) },
    { name: "Thought", kind: "wide", cell: thoughtBar },
    { name: "Answer", kind: "number", cell: (turn) => count(turn.answer_tokens) },
    { name: "Waited", kind: "number", cell: (turn) => duration(turn.waited_ms) },
    { name: "Age", kind: "number", cell: (turn) => duration(turn.age_ms) },
    !gateway.read_only && { name: "Action", kind: "action", cell: cancelButton },
  ]);
}

/** @param {Api.Turn} turn */
function thoughtBar({ thinking_tokens: tokens, grant, ceiling }) {
  if (!ceiling) return h("span.muted", {}, "Does not think");
  const limits = `grant ${count(grant)} · ceiling ${count(ceiling)}`;
  const meter = {
    role: "meter",
    "aria-label": "Thought",
    "aria-valuenow": Math.min(tokens, ceiling),
    "aria-valuemax": ceiling,
    "aria-valuetext": `${counted(tokens, "token")}, ${limits}`,
  };
  return [
    h("div.bar", meter,
      h("i.granted", { style: `width: ${share(grant, ceiling)}%` }),
      h("i.thinking", { style: `width: ${share(tokens, ceiling)}%` })),
    h("small.ends", {}, h("b", {}, counted(tokens, "token")), h("span", {}, limits)),
  ];
}

/** @param {Api.Turn} turn */
function cancelButton({ id, user, model }) {
  const onclick = () =>
    ask({
      title: "Cancel this turn?",
      body: h("p", {}, "Turn ", code(id), " of ", h("b", {}, user),
        ` on ${model} ends at once, and its client gets an error.`),
      yes: "Cancel turn",
      no: "Let it run",
      dangerous: true,
      act: () => call("POST", `turns/${encodeURIComponent(id)}/cancel`),
    });
  return h("button", { onclick, "aria-label": `Cancel the turn of ${user}` }, "Cancel");
}
