// Says what went wrong, and what to do about it.

/** @import { Order } from "./types.js" */
import { Problem } from "./api.js";
import { h } from "./dom.js";
import { changeKey } from "./key.js";
import { amended, link } from "./links.js";
import { money } from "./money.js";
import { button } from "./parts.js";
import { lineName, phrase, sentence } from "./words.js";

/** The API's fields that the console calls something else. @type {Record<string, string>} */
const FIELDS = {
  id: "Order number", sku: "SKU", email: "E-mail", as_of: "The time", on_hand: "The count", add: "Added items",
  remove: "Removed units", lines: "Units", customer_id: "Customer", path: "The name", text: "Note",
};

/**
 * @param {unknown} error
 * @param {Pick<Order, "currency" | "lines">} [order] The one that a refusal is about, by which its figures are put in words.
 */
export function explain(error, order) {
  if (!(error instanceof Problem)) return sentence(error instanceof Error ? error.message : String(error));
  if (error.code === "forbidden") return `Your key is not allowed to do this: ${error.message}.`;
  if (error.code === "dead_letter_changed") {
    return "Nothing was discarded: this dead letter is now about another event. Go back to see it.";
  }
  if (error.status === 401) return "The shop no longer accepts your key. Sign in again.";
  const { amount, errors, message } = error;
  const faults = errors.length ? errors.map((fault) => `${fieldName(fault.field)}: ${fault.message}`) : [message];
  const inWords = (/** @type {string} */ text) => text
    .replace(/\d+ minor units/, (figure) => (order ? money(amount ?? parseInt(figure), order.currency) : figure))
    .replace(/(?<= of )line (\d+)/, (words, number) => (order?.lines[number - 1] ? lineName(order.lines[number - 1]) : words))
    .replace(/`([^`]*)`/g, "“$1”");
  return faults.map((text) => sentence(inWords(text))).join(" ");
}

/** `add[0].tax_rate` becomes `Tax rate of item 1`. @param {string} field */
function fieldName(field) {
  const name = field.replace(/\[\d+\]/g, "").split(".").at(-1) ?? field;
  const item = /\[(\d+)\]/.exec(field);
  return `${FIELDS[name] ?? phrase(name)}${item ? ` of item ${Number(item[1]) + 1}` : ""}`;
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
    return ["Not found", h("a", { href: link("orders") }, "Go to the orders")];
  }
  if (problem?.mayPass) return ["Waiting for the shop", h("p", { class: "soft" }, "Trying again…")];
  return ["This page cannot be shown", h("a", { href: "#/" }, "Go to the first page")];
}
