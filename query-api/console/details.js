// What an order holds: its money, lines, parcels and contact.

/** @import { Line, Order } from "./types.js" */
import { Problem, get, path } from "./api.js";
import { openDialog } from "./dialog.js";
import { h, patch } from "./dom.js";
import { link } from "./links.js";
import { money } from "./money.js";
import { button, buttons, card, empty, facts, table } from "./parts.js";
import { explain } from "./problems.js";
import { WAITS, minute, number, phrase } from "./words.js";

/** It keeps its shape at every moment, so that the slider does not move under the pointer. @param {Order} order */
export function standing({ customer_id, currency, total, payment, waiting_for, ordered_at }) {
  return h("section", { class: "card standing", "aria-label": "Summary" }, facts([
    ["Ordered", minute(ordered_at)],
    ["Customer", customer_id ? h("a", { href: link("orders", { customer_id }) }, customer_id) : "Guest"],
    ["Waiting for", waiting_for ? WAITS[waiting_for] : "Nothing"],
    ["Total", money(total, currency)],
    [payment.method === "card" ? "Paid by card" : "Paid elsewhere", money(payment.paid, currency)],
    ["Refunded", money(payment.refunded, currency)],
    ["Refund due", h("span", { class: payment.refund_due > 0 && "warn" }, money(payment.refund_due, currency))],
  ]));
}

/** @param {Order} order */
export function details(order) {
  const { id, invoice, cancellation } = order;
  return h("div", { class: "columns" },
    h("div", {}, linesCard(order)),
    h("div", {},
      cancellation && card("Cancellation", null,
        h("p", {}, phrase(cancellation.reason), h("small", {}, cancellation.detail))),
      openMoney(order),
      card("Delivery", button("Show contact", () => showContact(id)), parcels(order)),
      invoice && card("Invoice", h("b", {}, `${invoice.series}-${invoice.number}`))));
}

/** What few orders have, and so is not in the summary. @param {Order} order */
function openMoney({ currency, status, payment: { due, due_at, authorised, charged_back, last_error } }) {
  const isOwing = due > 0 && status !== "pending";
  /** @type {[string, string][]} */
  const rows = [];
  if (authorised > 0) rows.push(["Held on the card", money(authorised, currency)]);
  if (isOwing) rows.push(["Due", money(due, currency)]);
  if (isOwing && due_at) rows.push(["Due by", minute(due_at)]);
  if (charged_back > 0) rows.push(["Charged back", money(charged_back, currency)]);
  if (last_error && due > 0) rows.push(["Last card", phrase(last_error)]);
  return rows.length > 0 && card("Payment", null, facts(rows));
}

/** @param {Line} line */
export function lineName({ line, sku, name }) {
  return name ?? sku ?? `Line ${line}`;
}

/** @param {Order} order */
function linesCard({ lines, currency, prices_include_tax, shipping_fee, shipping_tax, total }) {
  /** @param {string} title @param {"unit_price" | "discount" | "tax"} name */
  const amount = (title, name) => lines.some((line) => line[name]) &&
    { title, numeric: true, minor: true, cell: (/** @type {Line} */ line) => money(line[name], currency) };
  const moved = (/** @type {Line} */ { removed = 0, shipped, returned }) =>
    Object.entries({ removed, shipped, returned })
      .map(([word, units]) => units > 0 && h("small", {}, `${number(units)} ${word}`));
  const item = (/** @type {Line} */ line) =>
    [lineName(line), line.sku && h("small", {}, h("a", { href: link("stock", { sku: line.sku }) }, line.sku))];
  return card("Lines", null,
    table(lines, (line) => line.line, [
      { title: "Item", cell: item },
      { title: "Quantity", numeric: true, cell: (line) => [number(line.quantity), moved(line)] },
      amount("Price", "unit_price"),
      amount("Discount", "discount"),
      amount(prices_include_tax ? "Tax included" : "Tax", "tax"),
      { title: "Total", numeric: true, cell: (line) => money(line.total, currency) },
    ]),
    h("ul", { class: "rows sums" },
      shipping_fee > 0 && h("li", {}, "Shipping", h("span", {}, money(shipping_fee, currency))),
      shipping_tax > 0 && !prices_include_tax &&
        h("li", {}, "Tax on shipping", h("span", {}, money(shipping_tax, currency))),
      h("li", {}, h("b", {}, "Total"), h("b", {}, money(total, currency)))));
}

/** @param {Order} order */
function parcels(order) {
  if (!order.parcels.length) return empty("Nothing has left the warehouse.");
  return h("ul", { class: "rows" }, order.parcels.map(({ parcel, carrier, tracking, dispatched_at, delivered_at, lost_at }) =>
    h("li", {}, h("div", { class: "grows" },
      h("b", {}, `Parcel ${parcel}`), " ", [carrier, tracking].filter(Boolean).join(" · "),
      h("small", {}, `Left ${minute(dispatched_at)}`),
      h("small", {}, delivered_at ? `Arrived ${minute(delivered_at)}` : lost_at ? `Lost ${minute(lost_at)}` : "On its way")))));
}

/** Personal data is read only when someone asks for it. @param {string} id */
async function showContact(id) {
  const body = h("div", { role: "status" }, empty("Loading…"));
  const dialog = openDialog("Contact", body, buttons(button("Close", () => dialog.close())));
  try {
    const { name, email, phone, address = {} } = await get(path`orders/${id}/contact`);
    patch(body, facts([["Name", name], ["Email", email], ["Phone", phone], ["Address", Object.values(address).join(", ")]]));
  } catch (error) {
    const absent = error instanceof Problem && [404, 410].includes(error.status);
    patch(body, h("p", { class: absent ? "empty" : "error" }, explain(error)));
  }
}
