// How the services are doing: their lag, and the events that they could not handle.

/** @import { DeadLetter, Listing, Status } from "./types.js" */
import { path } from "./api.js";
import { confirmCommand } from "./dialog.js";
import { h } from "./dom.js";
import { link, orderLink } from "./links.js";
import { button, buttons, card, empty, pager } from "./parts.js";
import { count, minute, number } from "./words.js";

/** @param {Status} status */
export function subscribersCard({ head, subscribers }) {
  return card("Subscribers", h("span", { class: "soft" }, `Log at position ${number(head)}`),
    h("ul", { class: "rows" }, subscribers.map(({ name, lag, dead_letters, trouble }) => {
      const notes = [lag > 0 && `${number(lag)} behind`, dead_letters > 0 && count(dead_letters, "dead letter")];
      const look = trouble || dead_letters ? "bad" : lag ? "warn" : "good";
      return h("li", { "data-key": name }, name,
        h("span", { class: `state ${look}` }, notes.filter(Boolean).join(", ") || (trouble ? "In trouble" : "Up to date")),
        trouble && h("small", { class: "bad" }, trouble));
    })));
}

/** @param {Listing<DeadLetter>} page @param {boolean} paged Whether the other pages open in place. */
export function lettersCard(page, paged) {
  return card("Dead letters", page.items.length > 1 && button("Retry all", retryAll),
    page.items.length
      ? h("ul", { class: "rows" }, page.items.map(letterRow))
      : empty("None. An event that a service cannot handle waits here to be retried."),
    paged ? pager(page)
      : page.next !== null && h("p", { class: "pager" }, h("a", { href: link("operations") }, "All dead letters")));
}

/** @param {DeadLetter} letter */
function letterRow(letter) {
  const { id, service, order_id, event, error, attempts, waiting, failed_at } = letter;
  return h("li", { "data-key": id },
    h("div", { class: "grows" },
      h("b", {}, service), ` could not handle ${event?.type ?? "a record"}`,
      order_id && [" of order ", h("a", { href: orderLink(order_id) }, order_id)],
      h("small", { class: "bad" }, error),
      h("small", {}, `${minute(failed_at)} · ${count(attempts, "attempt")} · ${count(waiting, "later event")} waiting`)),
    buttons(button("Retry", () => retry(letter)), letter.discardable && button("Discard", () => discard(letter))));
}

/** @param {DeadLetter} letter */
function retry({ id, service }) {
  confirmCommand({
    title: "Retry this dead letter?",
    effect: `The event goes to ${service} again, then those behind it. If it fails again, it comes back here.`,
    verb: "Retry",
    done: "Retry requested.",
    request: () => [path`dead-letters/${id}/retry`, {}],
  });
}

/** @param {DeadLetter} letter */
function discard({ id, service }) {
  confirmCommand({
    title: "Discard this dead letter?",
    effect: `The event will never be handled by ${service}.`,
    verb: "Discard",
    done: "Discard requested.",
    grave: true,
    request: () => [path`dead-letters/${id}/discard`, {}],
  });
}

function retryAll() {
  confirmCommand({
    title: "Retry every dead letter?",
    effect: "Each goes to its service again. Any that fails again comes back here.",
    verb: "Retry all",
    done: "Retries requested.",
    request: () => ["dead-letters/retry", {}],
  });
}
