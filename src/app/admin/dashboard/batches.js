// Batches: how far each has come, and a way to end one.
import { call } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { moment, share, whose } from "./format.js";
import { phrase, prose, t } from "./language.js";
import { badge, bold, card, code, empty, heading, legend, note, table } from "./parts.js";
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
      heading(t("Batches"), t("{n} in progress", { n: open })),
      batches.length
        ? card(t("Latest"), legend([t("Answered"), "accent"], [t("Failed"), "bad"]),
            batchTable(batches, gateway))
        : card(t("Latest"), null,
            empty(t("No batches"), prose("A user whose profile has the route `batches` " +
              "sends one with `tazuna batch FILE`."))),
    ];
  },
};

/** @param {Api.Batch[]} batches @param {Api.Gateway} gateway */
function batchTable(batches, gateway) {
  return table(batches, (batch) => batch.id, [
    {
      name: t("User"),
      cell: ({ user, end_user, id }) => [
        h("a", { href: linkTo("requests", { user, end_user }) }, whose({ user, end_user })),
        note(id),
      ],
    },
    { name: t("Made"), cell: ({ created, endpoint }) => [moment(created), note(endpoint)] },
    { name: t("Status"), cell: ({ status }) => badge(status) },
    { name: t("Progress"), kind: "wide", cell: batchProgress },
    !gateway.read_only && { name: t("Action"), kind: "action", cell: cancelBatchButton },
  ]);
}

/** @param {Api.Batch} batch */
function batchProgress({ total, completed, failed, running, waits_for }) {
  const done = t("{done} of {total} line(s)", { done: completed + failed, total });
  const meter = {
    role: "meter",
    "aria-label": t("Progress"),
    "aria-valuenow": completed + failed,
    "aria-valuemax": total,
    "aria-valuetext": done,
  };
  const rest = [
    failed > 0 && t("{failed} failed", { failed }),
    running > 0 && t("{running} begun", { running }),
  ];
  return [
    h("div.bar", meter,
      h("i.bad", { style: `width: ${share(completed + failed, total)}%` }),
      h("i.accent", { style: `width: ${share(completed, total)}%` })),
    h("small.ends", {}, bold(done), h("span", {}, rest.filter(Boolean).join(" · "))),
    note(waits_for && t("Waiting: {reason}", { reason: phrase(waits_for) })),
  ];
}

/** @param {Api.Batch} batch */
function cancelBatchButton(batch) {
  const { id, status, total, completed, failed } = batch;
  const user = whose(batch);
  const onclick = () =>
    ask({
      title: t("Cancel this batch?"),
      body: h("p", {}, prose("Batch {id} of {user} ends at once, with {n} line(s) unanswered. " +
        "The results so far can still be downloaded.",
        { id: code(id), user: bold(user), n: total - completed - failed })),
      yes: t("Cancel batch"),
      no: t("Let it run"),
      dangerous: true,
      act: () => call("POST", `batches/${encodeURIComponent(id)}/cancel`),
    });
  return status === "in_progress" &&
    h("button", { onclick, "aria-label": t("Cancel the batch of {user}", { user }) }, t("Cancel"));
}
