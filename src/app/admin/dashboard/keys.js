// The keys in the store: list, create and revoke.
import { call } from "./api.js";
import { ask, tell } from "./dialog.js";
import { h } from "./dom.js";
import { date } from "./format.js";
import { badge, card, code, empty, field, select, table } from "./parts.js";

const LIFETIMES = { "": "Never", "30d": "In 30 days", "90d": "In 90 days", "365d": "In a year" };

/** @param {Api.Key[]} keys @param {Api.Gateway} gateway @param {Partial<Api.User>} chosen */
export function keysCard(keys, gateway, chosen) {
  const onclick = () => askForKey(gateway.profiles, chosen);
  return card("Keys", !gateway.read_only && h("button", { onclick }, "Create key"),
    keys.length
      ? table(keys, (key) => key.id, [
          { name: "Id", cell: (key) => code(key.id) },
          { name: "User", cell: (key) => key.user },
          { name: "Profile", cell: (key) => key.profile },
          { name: "State", cell: (key) => badge(key.state) },
          { name: "Created", cell: (key) => date(key.created) },
          { name: "Expires", cell: (key) => (key.expires ? date(key.expires) : "Never") },
          !gateway.read_only && { name: "Action", kind: "action", cell: revokeButton },
        ])
      : empty("No keys in the store", "A key made here or by ", code("tazuna key create"),
          " works at once. Keys in the configuration file are not listed."));
}

/** @param {string[]} profiles @param {Partial<Api.User>} chosen */
function askForKey(profiles, { user, profile = profiles[0] }) {
  ask({
    title: "Create a key",
    body: [
      field("User", h("input", { name: "user", value: user, required: true, autocomplete: "off" })),
      field("Profile", select({ name: "profile", value: profile, required: true },
        profiles.map((name) => [name, name]))),
      field("Expires", select({ name: "expires" }, Object.entries(LIFETIMES))),
    ],
    yes: "Create",
    no: "Cancel",
    async act(fields) {
      const body = { ...fields, expires: fields.expires || undefined };
      const response = await call("POST", "keys", { body });
      showKey((await response.json()).key);
    },
  });
}

/** @param {string} key */
function showKey(key) {
  /** @param {{target: HTMLInputElement}} event */
  const onfocus = ({ target }) => target.select();
  tell("Copy the key now",
    h("p", {}, "Only its hash is kept, so it cannot be shown again."),
    field("New key", h("input.secret", { value: key, readonly: true, onfocus })));
}

/** @param {Api.Key} key */
function revokeButton({ id, user, state }) {
  const onclick = () =>
    ask({
      title: "Revoke this key?",
      body: h("p", {}, "Key ", code(id), " of ", h("b", {}, user),
        " stops working at once, and for good. Turns that it began go on."),
      yes: "Revoke key",
      no: "Keep it",
      dangerous: true,
      act: () => call("DELETE", `keys/${encodeURIComponent(id)}`),
    });
  return state === "active" && h("button", { onclick, "aria-label": `Revoke ${id}` }, "Revoke");
}
