// What an order holds: its money, lines and parcels.

/** @import { Child } from "../dom.js" */
/** @import { Line, Order } from "../types.js" */
import { h } from "../dom.js";
import { orderLink, skuLink } from "../links.js";
import { money } from "../money.js";
import { card, empty, facts, table } from "../parts.js";
import { may } from "../session.js";
import { WAITS, count, lineName, minute, number, phrase, units } from "../words.js";
import { REASONS } from "./story.js";

/** It keeps its shape at every moment, so that the slider does not move under the pointer. @param {Order} order */
export function standing({ currency, total, payment, waiting_for, ordered_at }) {
  const open = (/** @type {number} */ amount) => h("span", { class: amount > 0 && "warn" }, money(amount, currency));
  return h("section", { class: "card standing", "aria-label": "Summary" }, facts([
    ["Ordered", minute(ordered_at)],
    ["Waiting for", waiting_for ? WAITS[waiting_for] : "Nothing"],
    ["Total", money(total, currency)],
    ["Paid", money(payment.paid, currency)],
    ["Due", open(payment.due)],
    ["Refunded", money(payment.refunded, currency)],
    ["Refund due", open(payment.refund_due)],
  ]));
}

/** @param {Order} order */
export function disputed({ currency, payment: { charged_back } }) {
  return charged_back > 0 && h("span", { class: "badge failure" }, `${money(charged_back, currency)} charged back`);
}

/** @param {Record<string, string>} metadata */
export function pairs(metadata) {
  return Object.entries(metadata).map(([name, value]) => h("small", {}, h("bdi", {}, name), ": ", h("bdi", {}, value)));
}

/** @param {Order} order */
export function linesCard({ lines, allocations, currency, prices_include_tax, shipping_fee, shipping_tax, taxes, total }) {
  /** @param {string} title @param {"unit_price" | "discount" | "tax"} name */
  const amount = (title, name) => lines.some((line) => line[name]) &&
    { title, numeric: true, minor: true, cell: (/** @type {Line} */ line) => money(line[name], currency) };
  const held = Map.groupBy(allocations, ({ line }) => line);
  const moved = (/** @type {Line} */ { line, removed, backordered, shipped, return_requested, returned, refunded }) => [
    held.get(line)?.map(({ location, quantity }) => h("small", {}, `${number(quantity)} at ${location}`)),
    Object.entries({ removed, backordered, shipped, "coming back": return_requested, returned, refunded })
      .map(([word, quantity]) => quantity > 0 && h("small", {}, `${number(quantity)} ${word}`)),
  ];
  const item = (/** @type {Line} */ line) => [
    h("bdi", {}, line.name ?? lineName(line)),
    line.sku && h("small", {}, may("getStock") ? h("a", { href: skuLink(line.sku) }, line.sku) : line.sku),
    !line.ships && h("small", {}, "Needs no parcel"),
    pairs(line.metadata),
  ];
  const sum = (/** @type {Child} */ term, /** @type {number} */ value) => h("li", {}, term, h("span", {}, money(value, currency)));
  // A line keeps its first total, whatever has been removed from it since.
  const removed = lines.reduce((all, line) => all + line.total, shipping_fee + (prices_include_tax ? 0 : shipping_tax)) - total;
  const left = lines.map((line) => ({ ...line, quantity: line.quantity - line.removed }));
  return card("Lines", h("span", { class: "soft" }, `${count(lines.length, "line")}, ${units(left)}`),
    table(lines, (line) => line.line, [
      { title: "Item", cell: item },
      { title: "Quantity", numeric: true, cell: (line) => [number(line.quantity), moved(line)] },
      amount("Price", "unit_price"),
      amount("Discount", "discount"),
      amount(prices_include_tax ? "Tax included" : "Tax", "tax"),
      { title: "Total", numeric: true, cell: (line) => money(line.total, currency) },
    ]),
    h("ul", { class: "rows sums" },
      shipping_fee > 0 && sum("Shipping", shipping_fee),
      shipping_tax > 0 && !prices_include_tax && sum("Tax on shipping", shipping_tax),
      removed > 0 && sum("Removed", -removed),
      h("li", {}, h("b", {}, "Total"), h("b", {}, money(total, currency))),
      taxes.map(({ rate, tax }) => tax > 0 && sum(h("span", { class: "soft" }, rate ? `Of which tax at ${rate}%` : "Of which tax"), tax))));
}

/** @param {Order} order */
export function paymentCard({ currency, payment }) {
  const { method, due, due_at, authorised, capture_before, charged_back, challenged, last_error, receipts, refunds } = payment;
  const amount = (/** @type {number} */ value) => money(value, currency);
  const row = (/** @type {Child} */ what, /** @type {Child} */ note, /** @type {number} */ value) =>
    h("li", {}, h("div", { class: "grows" }, what, h("small", {}, note)), h("b", {}, amount(value)));
  return card("Payment", h("span", { class: "soft" }, method === "card" ? "By card" : "Paid elsewhere"),
    facts([
      ["Held on the card", authorised > 0 && `${amount(authorised)}${capture_before ? `, until ${minute(capture_before)}` : ""}`],
      ["Due by", due > 0 && due_at && minute(due_at)],
      ["Charged back", charged_back > 0 && h("span", { class: "bad" }, amount(charged_back))],
      ["Challenge", challenged && "The buyer has yet to answer their bank"],
      ["Last card", last_error && phrase(last_error)],
    ]),
    receipts.length === 0 && empty("No money has arrived."),
    h("ul", { class: "rows" },
      receipts.map((receipt) => row(`Received (${receipt.tender})`, receipt.reference, receipt.amount)),
      refunds.filter((part) => part.amount > 0).map((part) => row(`Refund ${part.refund_id} (${part.tender})`,
        [part.owed > 0 ? `${amount(part.owed)} still owed` : part.waived > 0 ? "Not owed" : "Paid back", part.error && ` · ${phrase(part.error)}`],
        -part.amount))));
}

/** @param {Order} order */
export function deliveryCard({ parcels, lines, delivery, picking_since, cancellation, replaces, replacements }) {
  const links = (/** @type {string[]} */ ids) => ids.map((id, index) => [index > 0 && ", ", h("a", { href: orderLink(id) }, id)]);
  return card("Delivery", null,
    facts([
      ["Method", delivery?.method],
      ["Pickup point", delivery?.pickup_point],
      ["Being picked since", picking_since && minute(picking_since)],
      ["Stopped because", cancellation && [REASONS[cancellation.reason], h("small", {}, cancellation.detail)]],
      ["Replaces", replaces && links([replaces])],
      ["Sent again as", replacements.length > 0 && links(replacements)],
    ]),
    parcels.length === 0 && empty("Nothing has left the warehouse."),
    h("ul", { class: "rows" }, parcels.map(({ parcel, carrier, tracking, lines: packed, dispatched_at, delivered_at, lost_at }) =>
      h("li", {}, h("div", { class: "grows" },
        h("b", {}, `Parcel ${parcel}`), " ", h("bdi", {}, [carrier, tracking].filter(Boolean).join(" · ")),
        h("small", {}, packed.map(({ line, quantity }) => `${number(quantity)} × ${lineName(lines[line - 1])}`).join(", ")),
        h("small", {}, `Left ${minute(dispatched_at)} · `,
          delivered_at ? `Arrived ${minute(delivered_at)}` : lost_at ? `Lost ${minute(lost_at)}` : "On its way"))))));
}

/** @param {Order} order */
export function extrasCard({ metadata, invoice_note }) {
  const isEmpty = !invoice_note && Object.keys(metadata).length === 0;
  return !isEmpty && card("From the storefront", null, facts([["On the invoice", invoice_note]]), h("div", {}, pairs(metadata)));
}
