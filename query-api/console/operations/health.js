// How the shop is doing: its problems, its services' lag, and the events that they could not handle.

/** @import { DeadLetter, Listing, ShopProblem, Status } from "../types.js" */
import { get, path } from "../api.js";
import { confirmCommand } from "../command.js";
import { byId, h, patch } from "../dom.js";
import { link, orderLink } from "../links.js";
import { button, buttons, card, empty, paged, select } from "../parts.js";
import { may } from "../session.js";
import { count, minute, number, sentence } from "../words.js";

/**
 * Reads the shop's status, and shows its problems above the page. They are drawn apart from the
 * page because a shop with a fault may be unable to answer the page's other queries.
 * @param {AbortSignal} signal
 */
export async function checkStatus(signal) {
  /** @type {Status} */
  const status = await get("status");
  const { problems = [] } = status;
  const faultsFirst = ["fault", "warning"].flatMap((kind) => problems.filter(({ severity }) => severity === kind));
  if (!signal.aborted) {
    patch(byId("problems"), problems.length > 0 && h("section", { "aria-label": "Problems" }, faultsFirst.map(problemBanner)));
  }
  return status;
}

/** @param {ShopProblem} problem */
function problemBanner({ code, severity, cause, cure }) {
  const [look, label] = severity === "fault" ? ["bad", "Fault"] : ["warn", "Warning"];
  return h("p", { class: `banner ${look}`, "data-key": code }, h("b", {}, label), `: ${sentence(cause)} ${sentence(cure)}`);
}

/** @param {Status} status */
export function subscribersCard({ head, subscribers }) {
  return card("Subscribers", h("span", { class: "soft" }, `Log at position ${number(head)}`),
    h("ul", { class: "rows" }, subscribers.map(({ name, lag, dead_letters, retrying = 0, trouble }) => {
      const notes = [
        lag > 0 && `${number(lag)} behind`,
        retrying > 0 && `${count(retrying, "order")} retrying`,
        dead_letters > 0 && count(dead_letters, "dead letter"),
      ];
      const look = trouble || dead_letters ? "bad" : lag || retrying ? "warn" : "good";
      return h("li", { "data-key": name }, name,
        h("span", { class: `state ${look}` }, notes.filter(Boolean).join(", ") || (trouble ? "In trouble" : "Up to date")),
        trouble && h("small", { class: "bad" }, trouble));
    })));
}

/** @param {Listing<DeadLetter>} page @param {boolean} pagesHere Whether the other pages open in place. */
export function lettersCard(page, pagesHere) {
  const none = "None. An event that a service cannot handle waits here to be retried.";
  return card("Dead letters", page.items.length > 0 && may("retryDeadLetters") && button("Retry all", () => retryAll(page.items)),
    pagesHere ? paged(page, letterRows, none) : [
      page.items.length ? letterRows(page.items) : empty(none),
      page.next !== null && h("div", { class: "pager" }, h("a", { href: link("operations") }, "All dead letters")),
    ]);
}

/** @param {Listing<DeadLetter>} page */
export function retriesCard({ items, next }) {
  return items.length > 0 && card("Waiting for another attempt", next !== null && h("span", { class: "soft" }, `The first ${items.length}`), letterRows(items, true));
}

/** @param {DeadLetter[]} letters */
function letterRows(letters, areWaiting = false) {
  return h("ul", { class: "rows" }, letters.map((letter) => letterRow(letter, areWaiting)));
}

/** @param {DeadLetter} letter @param {boolean} isWaiting Whether it is a retry that has not become a dead letter. */
function letterRow(letter, isWaiting) {
  const { id, service, order_id, event, error, attempts, waiting, failed_at, retrying, retry_at } = letter;
  return h("li", { "data-key": id },
    h("div", { class: "grows" },
      h("b", {}, service), ` could not handle ${event?.type ?? "a record"}`,
      order_id && [" of order ", h("a", { href: orderLink(order_id), class: "id" }, order_id)],
      h("small", { class: "bad" }, error),
      h("small", {}, `${minute(failed_at)} · ${count(attempts, "attempt")} · ${count(waiting, "later event")} waiting`,
        retry_at && ` · next attempt ${minute(retry_at)}`)),
    buttons(
      retrying && !isWaiting ? h("span", { class: "state warn" }, "A retry is under way") : may("retryDeadLetter") && button("Retry", () => retry(letter)),
      letter.discardable && may("discardDeadLetter") && button("Discard", () => discard(letter))));
}

/** @param {DeadLetter} letter */
function retry({ id, service }) {
  confirmCommand({
    title: "Retry this dead letter?",
    effect: `The event goes to ${service} again, then those behind it. If it fails again, it comes back here.`,
    verb: "Retry",
    done: "Retry requested.",
    requests: () => [{ route: path`dead-letters/${id}/retry`, body: {} }],
  });
}

/** @param {DeadLetter} letter */
function discard({ id, service, order_id, event }) {
  confirmCommand({
    title: "Discard this dead letter?",
    effect: `${event?.type ?? "The record"}${order_id ? ` of order ${order_id}` : ""} will never be handled by ${service}.`,
    verb: "Discard",
    done: "Discard requested.",
    grave: true,
    // A colleague may have discarded it meanwhile, and the letter moved on to the next event.
    requests: () => [{ route: path`dead-letters/${id}/discard`, body: { event_id: event?.id } }],
  });
}

/** @param {DeadLetter[]} letters */
function retryAll(letters) {
  /** @type {[string, string][]} */
  const services = [...new Set(letters.map(({ service }) => service))].map((name) => [name, name]);
  confirmCommand({
    title: "Retry every dead letter?",
    effect: "Each goes to its service again. Any that fails again comes back here.",
    fields: services.length > 1 && select("Of", "service", [["", "Every service"], ...services]),
    verb: "Retry all",
    done: "Retries requested.",
    requests: ({ service }) => [{ route: "dead-letters/retry", body: { service } }],
  });
}
