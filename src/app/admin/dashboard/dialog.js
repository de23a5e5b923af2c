// Questions to the operator, and what became of what they asked for.
import { messageOf } from "./api.js";
import { byId, draw, h } from "./dom.js";
import { refresh } from "./route.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));

// It may have shown a key. The event comes late, when the next question may already be open.
dialog.onclose = () => dialog.open || draw(dialog, null);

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
  const problem = h("p.problem", { role: "alert" });
  let acting = false;

  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (acting) return;
    acting = true;
    const form = event.target;
    try {
      await act(Object.fromEntries(new FormData(form)));
      if (form.isConnected) dialog.close();
    } catch (error) {
      const place = form.querySelector(".problem");
      if (place) draw(place, messageOf(error));
    }
    acting = false;
    refresh();
  }

  openDialog(title, { onsubmit }, [body, problem], [
    closeButton(no),
    h(dangerous ? "button.danger" : "button.primary", {}, yes),
  ]);
}

/** @param {string} title @param {Content[]} body */
export function tell(title, ...body) {
  openDialog(title, { method: "dialog" }, body, closeButton("Close"));
}

/** Does something that needs no question. @param {() => Promise<unknown>} act */
export async function attempt(act) {
  try {
    await act();
  } catch (error) {
    tell("That did not work", h("p", {}, messageOf(error)));
  }
  refresh();
}

/** @param {string} label */
function closeButton(label) {
  return h("button", { type: "button", onclick: () => dialog.close() }, label);
}

/** @param {string} title @param {Props} props @param {Content} body @param {Content} buttons */
function openDialog(title, props, body, buttons) {
  dialog.close();
  draw(dialog, null);
  draw(dialog,
    h("form", props, h("h2", { id: "dialog-title" }, title), body, h("div.buttons", {}, buttons)));
  dialog.showModal();
}
