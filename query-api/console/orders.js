// The list of orders, and its filters.

/** @import { Listing, Order, Visit } from "./types.js" */
import { get } from "./api.js";
import { h, patch } from "./dom.js";
import { link, orderLink } from "./links.js";
import { keepFresh } from "./live.js";
import { money } from "./money.js";
import { badge, buttons, empty, field, heading, input, pager, table } from "./parts.js";
import { AGES, STATUSES, WAITS, minute, phrase, since } from "./words.js";

const FILTERS = ["status", "waiting_for", "stuck_for", "customer_id", "sku", "tracking", "from", "to"];

/** @param {Visit} visit */
export function showOrders(visit) {
  const { view, after } = visit.params;
  const chosen = Object.fromEntries(FILTERS.map((name) => [name, visit.params[name]]));
  const filtered = Object.values(chosen).some(Boolean);
  // The form stays when the results fail, so that a filter that was refused can be mended.
  const results = h("div", {}, empty("Loading…"));
  visit.root.replaceChildren(heading("Orders"), filters(chosen, filtered), results);
  keepFresh({ ...visit, root: results }, async () => {
    /** @type {Listing<Order>} */
    const page = await get("orders", { ...chosen, view, after, limit: 50 });
    const none = filtered ? "No order matches. Customers, SKUs and tracking numbers must match exactly." : "No orders yet.";
    patch(results, h("section", { class: "card", "aria-label": "Results" },
      page.items.length ? ordersTable(page.items) : empty(page.next === null ? none : "None so far."), pager(page)));
  });
}

/** @param {Order[]} orders */
export function ordersTable(orders) {
  return table(orders, (order) => order.id, [
    { title: "Order", cell: ({ id }) => h("a", { href: orderLink(id), class: "id" }, id) },
    { title: "Status", cell: (order) => [badge(order.status), h("span", { class: "note" }, note(order))] },
    { title: "Customer", minor: true, cell: (order) => order.customer_id },
    { title: "Ordered", minor: true, cell: (order) => minute(order.ordered_at) },
    { title: "Total", numeric: true, cell: (order) => money(order.total, order.currency) },
  ]);
}

/** @param {Order} order */
function note({ waiting_for, waiting_since, cancellation }) {
  if (waiting_for && waiting_since) return `Waiting for ${waiting_for}, ${since(waiting_since)}`;
  return cancellation && phrase(cancellation.reason);
}

/** @param {Record<string, string | undefined>} chosen @param {boolean} filtered */
function filters(chosen, filtered) {
  /** @param {string} label @param {string} name @param {Record<string, string>} known */
  const select = (label, name, known) => {
    const value = chosen[name];
    const options = { "": "Any", ...known, ...(value && !known[value] ? { [value]: value } : {}) };
    return field(label, h("select", { name }, Object.entries(options).map(([option, text]) =>
      h("option", { value: option, selected: option === value }, text))));
  };
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const typed = [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
    location.hash = link("orders", Object.fromEntries(typed));
  };
  const form = h("form", { class: "card filters", "aria-label": "Filters", onsubmit },
    select("Status", "status", STATUSES),
    select("Waiting for", "waiting_for", WAITS),
    select("Stuck for", "stuck_for", AGES),
    input("Customer", "customer_id", { value: chosen.customer_id }),
    input("SKU", "sku", { value: chosen.sku }),
    input("Tracking number", "tracking", { value: chosen.tracking }),
    input("From", "from", { type: "date", value: chosen.from }),
    input("To", "to", { type: "date", value: chosen.to }),
    buttons(h("button", { class: "primary" }, "Search"), filtered && h("a", { href: link("orders") }, "Clear")));
  return form;
}
