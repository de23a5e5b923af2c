// What surrounds the views: the header, and the form that asks for the key.
import { adminKey } from "./api.js";
import { h } from "./dom.js";
import { language, prose, switchLanguage, t } from "./language.js";
import { badge, field } from "./parts.js";
import { linkTo, refresh } from "./route.js";

const TABS = {
  now: t("Now"),
  users: t("Users"),
  requests: t("Requests"),
  batches: t("Batches"),
  saved: t("Thoughts saved"),
  keys: t("Keys"),
};

const brand = h("span.brand", {}, "Tazuna");

// It names the other language in that language, for those who cannot read this one.
const languageSwitch = language === "ja"
  ? h("button.quiet", { lang: "en", onclick: switchLanguage }, "English")
  : h("button.quiet", { lang: "ja", onclick: switchLanguage }, "日本語");

export const bareHeader = [brand, h("div.account", {}, languageSwitch)];

/** Whether the view refreshes by itself. */
export let live = true;

/** @param {string} tab @param {Api.Gateway} gateway */
export function header(tab, gateway) {
  function toggleLive() {
    live = !live;
    refresh();
  }
  function signOut() {
    adminKey.forget();
    refresh();
  }
  return [
    brand,
    h("nav", { "aria-label": t("Views") }, Object.entries(TABS).map(([name, label]) =>
      h("a", { href: linkTo(name), "aria-current": name === tab && "page" }, label))),
    h("div.account", {},
      h("small", {}, gateway.version),
      gateway.read_only && badge("read_only"),
      h("label", {},
        h("input", { type: "checkbox", checked: live, onchange: toggleLive }),
        h("span.if-fresh", {}, t("Live")),
        h("span.if-stale.problem", {}, t("Out of date"))),
      languageSwitch,
      h("button", { onclick: signOut }, t("Sign out"))),
  ];
}

/** @param {string} problem */
export function signInForm(problem) {
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  function onsubmit(event) {
    event.preventDefault();
    adminKey.set(String(new FormData(event.target).get("key")).trim());
    event.target.reset();
    refresh();
  }
  const input = { type: "password", name: "key", required: true, autocomplete: "current-password" };
  return h("form.card.sign-in", { onsubmit },
    h("h1", {}, t("Sign in")),
    h("p.muted", {},
      prose("Use `admin.key` from the configuration, or `admin.read_key` only to look. " +
        "This tab keeps it until it is closed.")),
    // Password managers file a secret under a name.
    h("input", { autocomplete: "username", value: "admin", hidden: true }),
    field(t("Admin key"), h("input", input)),
    h("p.problem", { role: "alert" }, problem),
    h("button.primary", {}, t("Sign in")));
}
