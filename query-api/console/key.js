// Asks for an API key when the shop wants one.

import { apiKey } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { field } from "./parts.js";

/** Takes the place of a page that was answered with 401. @param {HTMLElement} root */
export function askForKey(root) {
  const refused = apiKey.get() !== null;
  apiKey.forget();
  byId("forget").hidden = byId("find").hidden = true;
  patch(byId("sections"));
  // Anything but printable ASCII cannot be a secret, and cannot be sent in a header.
  const secret = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "off" });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    apiKey.set(secret.value.trim());
    revisit();
  };
  root.replaceChildren(h("form", { class: "card notice", onsubmit },
    h("h1", {}, "This shop needs a key"),
    h("p", {}, "Enter the secret part of your API key. It is kept until you close this tab."),
    field("API key", secret),
    refused && h("p", { class: "error", role: "alert" }, "The shop does not know that key."),
    h("button", { class: "primary" }, "Open the console")));
  secret.focus();
}

export function changeKey() {
  apiKey.forget();
  // The next key starts on its own work, and not on this one's.
  history.pushState(null, "", "#/");
  revisit();
}

function revisit() {
  window.dispatchEvent(new HashChangeEvent("hashchange"));
}
