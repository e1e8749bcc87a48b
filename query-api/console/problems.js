// Says what went wrong, and what to do about it.

import { Problem } from "./api.js";
import { h } from "./dom.js";
import { changeKey } from "./key.js";
import { amended, link } from "./links.js";
import { button } from "./parts.js";
import { sentence } from "./words.js";

/** @param {unknown} error */
export function explain(error) {
  if (error instanceof Problem && error.code === "forbidden") {
    return `Your key is not allowed to do this: ${error.message}.`;
  }
  if (error instanceof Problem && error.code === "dead_letter_changed") {
    return "Nothing was discarded: this dead letter is now about another event. Go back to see it.";
  }
  if (error instanceof Problem && error.status === 401) {
    return "The shop no longer accepts your key. Close this to enter another.";
  }
  return sentence(error instanceof Error ? error.message : String(error));
}

/** Stands in for a page that could not be read. @param {unknown} error */
export function failure(error) {
  const [title, advice] = advise(error instanceof Problem ? error : null);
  return h("section", { class: "card notice", role: "alert", "data-key": "failure" },
    h("h1", {}, title), h("p", {}, explain(error)), advice);
}

/** @param {Problem | null} problem @returns {[string, Node]} */
function advise(problem) {
  if (problem?.code === "forbidden") {
    return ["Not with this key", button("Use another key", changeKey, "primary")];
  }
  if (problem?.code === "view_not_found") {
    return ["Not found", h("a", { href: amended({ view: null }) }, "Show the live shop")];
  }
  if (problem?.code === "order_not_found") {
    return ["Not found", h("a", { href: link("orders") }, "Search by customer, SKU or tracking number")];
  }
  if (problem?.mayPass) return ["Waiting for the shop", h("p", { class: "soft" }, "Trying again…")];
  return ["This page cannot be shown", h("a", { href: "#/" }, "Go to the overview")];
}
