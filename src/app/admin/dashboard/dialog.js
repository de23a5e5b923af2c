// Questions to the operator, and what became of what they asked for.
import { ApiError, messageOf } from "./api.js";
import { draw, h } from "./dom.js";
import { t } from "./language.js";
import { refresh } from "./route.js";

// By the second click of a double click, another button may be under the pointer.
addEventListener("click", (event) => {
  if (event.detail < 2 || !(event.target instanceof HTMLButtonElement)) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

/**
 * Opens a form. If `act` fails, the form stays and says why.
 * @param {object} question
 * @param {string} question.title
 * @param {Content} question.body
 * @param {string} question.yes
 * @param {string} question.no
 * @param {boolean} [question.dangerous]
 * @param {(fields: Record<string, unknown>) => Promise<unknown>} question.act
 */
export function ask({ title, body, yes, no, dangerous, act }) {
  let acting = false;
  let problem = "";
  let sent = false;

  const form = () =>
    h("form", { onsubmit }, h("h2", {}, title), body,
      h("p.problem", { role: "alert" }, problem),
      h("div.buttons", {},
        // It is too late to say no to what has been sent.
        closeButton(sent ? t("Close") : no),
        h(dangerous ? "button.danger" : "button.primary", { "aria-busy": acting },
          acting ? t("Working…") : yes)));
  const dialog = openDialog(title, form());

  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (acting) return;
    [acting, sent, problem] = [true, true, ""];
    draw(dialog, form());
    try {
      await act(Object.fromEntries(new FormData(event.target)));
      dialog.close();
    } catch (error) {
      if (!dialog.open) tellFailure(yes, error);
      [acting, problem] = [false, messageOf(error)];
      draw(dialog, form());
    }
    refresh();
  }
}

/** @param {string} title @param {Content[]} body */
export function tell(title, ...body) {
  openDialog(title,
    h("div", {}, h("h2", {}, title), body, h("div.buttons", {}, closeButton(t("Close")))));
}

/** A button that needs no question. @param {string} label @param {() => Promise<unknown>} act */
export function actionButton(label, act) {
  /** @param {{target: HTMLButtonElement}} event */
  async function onclick({ target }) {
    if (target.hasAttribute("aria-busy")) return;
    target.setAttribute("aria-busy", "true");
    await act().catch((error) => tellFailure(label, error));
    target.removeAttribute("aria-busy");
  }
  return h("button", { onclick }, label);
}

/** @param {string} action @param {unknown} error */
function tellFailure(action, error) {
  const title = error instanceof ApiError && error.mayBeDone
    ? t("{action}: the result is unknown", { action })
    : t("{action}: that did not work", { action });
  tell(title, h("p", {}, messageOf(error)));
}

/** @param {string} label */
function closeButton(label) {
  /** @param {{target: HTMLButtonElement}} event */
  const onclick = ({ target }) => target.closest("dialog")?.close();
  return h("button", { type: "button", onclick }, label);
}

/**
 * Each is an element of its own, so that late news lies over an open dialog and replaces none.
 * @param {string} title
 * @param {Shape} content
 */
function openDialog(title, content) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.ariaLabel = title;
  dialog.onclose = () => dialog.remove();
  draw(dialog, content);
  dialog.showModal();
  return dialog;
}
