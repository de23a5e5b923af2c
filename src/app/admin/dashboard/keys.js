// Keys: those in the store, and ways to create, change and revoke one.
import { call } from "./api.js";
import { ask, tell } from "./dialog.js";
import { draw, h } from "./dom.js";
import { filterBar, textBox } from "./filters.js";
import { date } from "./format.js";
import { prose, t } from "./language.js";
import { badge, bold, card, code, empty, field, heading, note, select, table } from "./parts.js";

const LIFETIMES = {
  "": t("Never"),
  "30d": t("In 30 days"),
  "90d": t("In 90 days"),
  "365d": t("In a year"),
};

/** @type {View} */
export const keysView = {
  tab: "keys",
  refreshMs: 10_000,
  async load({ get, gateway, params: { search = "" } }) {
    /** @type {Api.Key[]} */
    const keys = await get("keys");
    const wanted = search.trim().toLowerCase();
    const found = keys.filter(({ id, user, profile }) =>
      [id, user, profile].some((text) => text.toLowerCase().includes(wanted)));
    const onclick = () => askForKey(gateway.profiles);

    return [
      heading(t("Keys"), t("Keys in the configuration file are not listed."),
        !gateway.read_only && h("button.primary", { onclick }, t("Create key"))),
      keys.length > 0 && filterBar(textBox(t("Search"), "search", t("Id, user or profile"))),
      card(t("In the store"), null, found.length ? keyTable(found, gateway) : noKeys(keys)),
    ];
  },
};

/** @param {Api.Key[]} keys */
function noKeys(keys) {
  if (keys.length) return empty(t("No key matches"));
  return empty(t("No keys in the store"),
    prose("A key made here or by `tazuna key create` works at once."));
}

/** @param {Api.Key[]} keys @param {Api.Gateway} gateway */
function keyTable(keys, { read_only, profiles }) {
  return table(keys, (key) => key.id, [
    { name: t("Id"), cell: (key) => code(key.id) },
    { name: t("User"), cell: (key) => key.user },
    { name: t("Profile"), cell: (key) => key.profile },
    {
      name: t("State"),
      cell: ({ state }) => [
        badge(state),
        state === "no_profile" && note(t("Its profile is gone, so it opens nothing")),
      ],
    },
    { name: t("Created"), cell: (key) => date(key.created) },
    { name: t("Expires"), cell: (key) => (key.expires ? date(key.expires) : t("Never")) },
    !read_only && {
      name: t("Action"),
      kind: "action",
      cell: (key) => ["active", "no_profile"].includes(key.state) &&
        h("div.buttons", {}, changeProfileButton(key, profiles), revokeButton(key)),
    },
  ]);
}

/** @param {string[]} profiles @param {string} value Nothing is chosen if it is not one of them */
function profileField(profiles, value) {
  return field(t("Profile"),
    select({ name: "profile", value, required: true }, profiles.map((name) => [name, name])));
}

/** @param {string[]} profiles */
function askForKey(profiles) {
  ask({
    title: t("Create a key"),
    body: [
      field(t("User"), h("input", { name: "user", required: true, autocomplete: "off" })),
      profileField(profiles, profiles[0]),
      field(t("Expires"), select({ name: "expires" }, Object.entries(LIFETIMES))),
    ],
    yes: t("Create"),
    no: t("Cancel"),
    async act({ user, profile, expires }) {
      const body = { user: String(user).trim(), profile, expires: expires || undefined };
      const { key, other_profiles } = await (await call("POST", "keys", { body })).json();
      showKey(key, otherProfiles(body.user, other_profiles));
    },
  });
}

/**
 * Focus starts on the key, where Enter does nothing.
 * @param {string} key
 * @param {Content} warning
 */
function showKey(key, warning) {
  /** @param {{target: HTMLInputElement}} event */
  const onfocus = ({ target }) => target.select();
  /** @param {{target: HTMLButtonElement}} event */
  function onclick({ target }) {
    target.parentElement?.querySelector("input")?.select();
    // navigator.clipboard is missing on plain HTTP, which many admin listeners are.
    draw(target, document.execCommand("copy") ? t("Copied") : t("Press Ctrl+C"));
  }
  tell(t("Copy the key now"),
    h("p", {}, t("Only its hash is kept, so it cannot be shown again.")),
    h("div.copy", {},
      field(t("New key"), h("input.secret", { value: key, readonly: true, onfocus })),
      h("button.primary", { onclick, "aria-live": "polite" }, t("Copy"))),
    warning);
}

/** @param {string} user @param {string[]} profiles */
function otherProfiles(user, profiles) {
  return profiles.length > 0 && h("p.advice", {},
    prose("{user} also holds keys under {profiles}. Which policy applies depends on the key used.",
      { user: bold(user), profiles: code(profiles.join(", ")) }));
}

/** @param {Api.Key} key @param {string[]} profiles */
function changeProfileButton({ id, user, profile }, profiles) {
  const onclick = () =>
    ask({
      title: t("Change this key's profile"),
      body: [
        h("p", {}, prose("Key {id} of {user} stays the same. Its next turns get the new profile.",
          { id: code(id), user: bold(user) })),
        profileField(profiles, profile),
      ],
      yes: t("Change"),
      no: t("Cancel"),
      async act(body) {
        const response = await call("PATCH", `keys/${encodeURIComponent(id)}`, { body });
        const warning = otherProfiles(user, (await response.json()).other_profiles);
        if (warning) tell(t("The profile was changed"), warning);
      },
    });
  const label = t("Change the profile of {id}", { id });
  return h("button", { onclick, "aria-label": label }, t("Change profile"));
}

/** @param {Api.Key} key */
function revokeButton({ id, user }) {
  const onclick = () =>
    ask({
      title: t("Revoke this key?"),
      body: h("p", {}, prose("Key {id} of {user} stops working at once, and for good.",
        { id: code(id), user: bold(user) })),
      yes: t("Revoke key"),
      no: t("Keep it"),
      dangerous: true,
      act: () => call("DELETE", `keys/${encodeURIComponent(id)}`),
    });
  return h("button", { onclick, "aria-label": t("Revoke {id}", { id }) }, t("Revoke"));
}
