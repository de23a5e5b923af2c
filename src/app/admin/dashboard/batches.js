// Batches: how far each has come, and a way to end one.
import { call } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { counted, moment, share } from "./format.js";
import { count } from "./language.js";
import { badge, card, code, empty, heading, legend, note, table } from "./parts.js";
import { linkTo } from "./route.js";

/** @type {View} */
export const batchesView = {
  tab: "batches",
  refreshMs: 2000,
  async load({ get, gateway }) {
    /** @type {Api.Batch[]} */
    const batches = await get("batches");
    const open = batches.filter((batch) => batch.status === "in_progress").length;
    return [
      heading("Batches", `${count(open)} in progress`),
      batches.length
        ? card("Latest", legend(["Answered", "accent"], ["Failed", "bad"]), batchTable(batches, gateway))
        : card("Latest", null,
            empty("No batches", "A user whose profile has the route ", code("batches"),
              " sends one with ", code("tazuna batch FILE"), ".")),
    ];
  },
};

/** @param {Api.Batch[]} batches @param {Api.Gateway} gateway */
function batchTable(batches, gateway) {
  return table(batches, (batch) => batch.id, [
    {
      name: "User",
      cell: ({ user, id }) => [h("a", { href: linkTo("requests", { user }) }, user), note(id)],
    },
    { name: "Made", cell: ({ created, endpoint }) => [moment(created), note(endpoint)] },
    { name: "Status", cell: ({ status }) => badge(status) },
    { name: "Progress", kind: "wide", cell: batchProgress },
    !gateway.read_only && { name: "Action", kind: "action", cell: cancelBatchButton },
  ]);
}

/** @param {Api.Batch} batch */
function batchProgress({ total, completed, failed, running, waits_for }) {
  const done = `${count(completed + failed)} of ${counted(total, "line")}`;
  const meter = {
    role: "meter",
    "aria-label": "Progress",
    "aria-valuenow": completed + failed,
    "aria-valuemax": total,
    "aria-valuetext": done,
  };
  const rest = [failed > 0 && `${count(failed)} failed`, running > 0 && `${count(running)} begun`];
  return [
    h("div.bar", meter,
      h("i.bad", { style: `width: ${share(completed + failed, total)}%` }),
      h("i.accent", { style: `width: ${share(completed, total)}%` })),
    h("small.ends", {}, h("b", {}, done), h("span", {}, rest.filter(Boolean).join(" · "))),
    note(waits_for && `Waiting: ${waits_for}`),
  ];
}

/** @param {Api.Batch} batch */
function cancelBatchButton({ id, user, status, total, completed, failed }) {
  const onclick = () =>
    ask({
      title: "Cancel this batch?",
      body: h("p", {}, "Batch ", code(id), " of ", h("b", {}, user),
        ` ends at once, with ${counted(total - completed - failed, "line")} unanswered. ` +
        "The results so far can still be downloaded."),
      yes: "Cancel batch",
      no: "Let it run",
      dangerous: true,
      act: () => call("POST", `batches/${encodeURIComponent(id)}/cancel`),
    });
  return status === "in_progress" &&
    h("button", { onclick, "aria-label": `Cancel the batch of ${user}` }, "Cancel");
}
