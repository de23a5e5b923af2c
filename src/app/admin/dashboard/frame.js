// What surrounds the views: the header, and the form that asks for the key.
import { adminKey } from "./api.js";
import { h } from "./dom.js";
import { badge, code, field } from "./parts.js";
import { linkTo, refresh } from "./route.js";

const TABS = {
  now: "Now",
  users: "Users",
  requests: "Requests",
  batches: "Batches",
  saved: "Thoughts saved",
};

export const brand = h("span.brand", {}, "Tazuna");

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
    h("nav", { "aria-label": "Views" }, Object.entries(TABS).map(([name, label]) =>
      h("a", { href: linkTo(name), "aria-current": name === tab && "page" }, label))),
    h("div.account", {},
      h("small", {}, gateway.version),
      gateway.read_only && badge("read-only"),
      h("label", {}, h("input", { type: "checkbox", checked: live, onchange: toggleLive }), "Live"),
      h("button", { onclick: signOut }, "Sign out")),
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
    h("h1", {}, "Sign in"),
    h("p.muted", {}, "Use ", code("admin.key"), " from the configuration, or ",
      code("admin.read_key"), " only to look. This tab keeps it until it is closed."),
    // Password managers file a secret under a name.
    h("input", { autocomplete: "username", value: "admin", hidden: true }),
    field("Admin key", h("input", input)),
    h("p.problem", { role: "alert" }, problem),
    h("button.primary", {}, "Sign in"));
}
