// Modal dialogs, and the notices at the foot of the window.

/** @import { Children } from "./dom.js" */
import { byId, h } from "./dom.js";
import { button } from "./parts.js";

const TOAST_MS = 5000;

/** @param {string} title @param {Children} body */
export function openDialog(title, ...body) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", {}, title), body);
  dialog.addEventListener("close", () => {
    dialog.remove();
    // Chromium gives a text box its focus back without a caret, and then drops what is typed.
    const box = document.activeElement;
    if (!(box instanceof HTMLInputElement)) return;
    box.blur();
    box.focus({ preventScroll: true });
  });
  // A key that is held down since it opened the dialog must not go on to press anything in it.
  dialog.addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** For what went well. @param {string} text */
export function toast(text) {
  const note = h("p", {}, text);
  byId("toast").replaceChildren(note);
  setTimeout(() => note.remove(), TOAST_MS);
}

/** For what someone must read. It stays, on every page, until it is dismissed. @param {Children} content */
export function notice(...content) {
  const banner = h("div", { class: "banner warn" }, content);
  banner.append(button("Dismiss", () => banner.remove()));
  byId("outcomes").append(banner);
  return banner;
}
