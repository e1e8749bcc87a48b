// Modal dialogs, and the one through which every command is confirmed and sent.

/** @import { Child, Children } from "./dom.js" */
import { Problem, newIdempotencyKey, post } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { refresh } from "./live.js";
import { button, buttons } from "./parts.js";
import { explain } from "./problems.js";

const TOAST_MS = 5000;

/**
 * @typedef {object} Command
 * @property {string} title
 * @property {string} effect What will happen, in a sentence or two.
 * @property {string} verb The label of the button that sends it.
 * @property {string} done
 * @property {boolean} [grave] Whether it gives something up for good.
 * @property {Child} [fields]
 * @property {(form: Record<string, string>) => [string, object]} request
 *   Its route and body, from the fields that are not empty. It may throw to refuse them.
 * @property {(answer: any) => void} [after]
 */

/** @param {string} title @param {Children} body */
export function openDialog(title, ...body) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", {}, title), body);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** @param {Command} command */
export function confirmCommand(command) {
  // One key for as long as the dialog is open: a refusal records nothing under it, and after a
  // lost answer it keeps a second press from refunding twice.
  const key = newIdempotencyKey();
  const error = h("p", { class: "error", role: "alert" });
  const submit = h("button", { class: command.grave ? "primary grave" : "primary" }, command.verb);
  const form = h("form", { onsubmit },
    h("p", { class: "soft" }, command.effect), command.fields, error,
    buttons(button("Go back", () => dialog.close()), submit));
  const dialog = openDialog(command.title, form);

  async function onsubmit(/** @type {Event} */ event) {
    event.preventDefault();
    // `disabled` would drop the keyboard's focus.
    if (submit.ariaDisabled === "true") return;
    submit.ariaDisabled = "true";
    patch(error);
    try {
      const typed = [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
      const [route, body] = command.request(Object.fromEntries(typed.filter(([, value]) => value)));
      const answer = await post(route, body, key);
      dialog.close();
      toast(command.done);
      command.after?.(answer);
      refresh();
    } catch (fault) {
      const unsure = fault instanceof Problem && fault.mayPass;
      if (dialog.open) patch(error, explain(fault), unsure && " Try again here: it will not be done twice.");
      else toast(explain(fault));
    } finally {
      submit.ariaDisabled = null;
    }
  }
}

/** @param {string} text */
function toast(text) {
  const note = h("p", {}, text);
  byId("toast").replaceChildren(note);
  setTimeout(() => note.remove(), TOAST_MS);
}
