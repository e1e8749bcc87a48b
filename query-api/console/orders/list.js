// The list of orders, and its filters.

/** @import { Child } from "../dom.js" */
/** @import { Order, OrderPage, Params, Totals, Visit } from "../types.js" */
import { get } from "../api.js";
import { h, patch } from "../dom.js";
import { link, orderLink } from "../links.js";
import { keepFresh } from "../live.js";
import { keptOf, money } from "../money.js";
import { badge, buttons, choices, empty, filterForm, heading, input, paged, select, table } from "../parts.js";
import { locations } from "../session.js";
import { AGES, STATUSES, WAITS, count, minute, phrase, since } from "../words.js";

/** The filters on money, each with its name, and the figure that it is about. @type {Record<string, [string, keyof Totals["currencies"][""]]>} */
const MONEY = { unpaid: ["Due", "due"], overdue: ["Overdue", "due"], owed: ["Owed", "owed"], refunded: ["Refunded", "refunded"], disputed: ["Charged back", "charged_back"] };
const IN_FORM = ["status", "stuck_for", "customer_id", "sku", "tracking", "location", "currency", "from", "to", "sort"];
const FILTERS = [...IN_FORM, ...Object.keys(MONEY), "waiting_for", "backordered"];

/** @type {[string, Params][]} */
const TABS = [
  ["All", {}], ["To review", { waiting_for: "review" }], ["To pack", { waiting_for: "warehouse" }], ["Backordered", { backordered: "true" }],
  ["Returns", { waiting_for: "return" }], ["Unpaid", { unpaid: "true" }], ["Overdue", { overdue: "true" }], ["Owed", { owed: "true" }],
  ["Refunded", { refunded: "true" }], ["Disputed", { disputed: "true" }],
];

/** @param {Visit} visit */
export function showOrders(visit) {
  const chosen = Object.fromEntries(FILTERS.map((name) => [name, visit.params[name]]));
  const filtered = FILTERS.some((name) => chosen[name] && name !== "sort");
  // The form stays when the results fail, so that a filter that was refused can be mended.
  const results = h("div", {}, empty("Loading…"));
  visit.root.replaceChildren(heading("Orders"), choices("Kinds of order", TABS), filters(chosen, filtered), results);
  listOrders({ ...visit, root: results }, chosen, filtered, filtered ? "No order matches." : "No orders yet.");
}

/** @param {Visit} visit @param {Params} filter @param {boolean} withTotals @param {string} none */
export function listOrders(visit, filter, withTotals, none) {
  const { view, after } = visit.params;
  const about = Object.entries(MONEY).find(([name]) => filter[name] === "true")?.[1];
  keepFresh(visit, async () => {
    /** @type {OrderPage} */
    const page = await get("orders", { ...filter, view, after, limit: 50, totals: withTotals ? "true" : null });
    patch(visit.root, h("section", { class: "card", "aria-label": "Results" },
      page.totals && page.totals.orders > 0 && totalsLine(page.totals, about ?? ["Paid", "paid"]),
      paged(page, (orders) => ordersTable(orders, about), none)));
  });
}

/** @param {Totals} totals @param {(typeof MONEY)[""]} about */
function totalsLine({ orders, complete, currencies }, [name, figure]) {
  const sumOf = (/** @type {(sums: Totals["currencies"][""]) => number} */ amount) =>
    Object.entries(currencies).map(([currency, sums]) => money(amount(sums), currency)).join(" + ");
  const [sums, kept] = [sumOf((all) => all[figure]), sumOf(keptOf)];
  return h("p", { class: "totals" }, h("b", {}, complete ? count(orders, "order") : `Over ${count(orders, "order")}`),
    ` · ${name}${complete ? "" : " on those"}: `, h("b", {}, sums), figure === "paid" && kept !== sums && [" · Kept: ", h("b", {}, kept)]);
}

/** @param {Order[]} orders @param {(typeof MONEY)[""]} [about] */
export function ordersTable(orders, about) {
  /** @returns {Child} */
  const figure = (/** @type {Order} */ { total, currency, payment }) =>
    about && money({ ...payment, total, owed: payment.refund_due }[about[1]], currency);
  return table(orders, (order) => order.id, [
    { title: "Order", cell: ({ id }) => h("a", { href: orderLink(id), class: "id" }, id) },
    { title: "Status", cell: (order) => [badge(order.status), h("span", { class: "note" }, note(order))] },
    { title: "Customer", minor: true, cell: (order) => order.customer_id },
    { title: "Ordered", minor: true, cell: (order) => minute(order.ordered_at) },
    { title: "Total", numeric: true, minor: Boolean(about), cell: (order) => money(order.total, order.currency) },
    about ? { title: about[0], numeric: true, cell: figure } : false,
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
  const among = (label, name, known) => {
    const value = chosen[name];
    return select(label, name, [["", "Any"], ...Object.entries({ ...(value && { [value]: value }), ...known })], value);
  };
  const set = IN_FORM.filter((name) => chosen[name]).map((name) => `${phrase(name).replace("Sku", "SKU")}: ${chosen[name]}`);
  return h("details", { class: "card" }, h("summary", {}, ["Filters", ...set].join(" · ")), filterForm("Filters",
    among("Status", "status", STATUSES),
    among("Waiting for", "waiting_for", WAITS),
    among("Stuck for", "stuck_for", AGES),
    input("Customer", "customer_id", { value: chosen.customer_id }),
    input("SKU", "sku", { value: chosen.sku }),
    input("Tracking number", "tracking", { value: chosen.tracking }),
    among("Held at", "location", Object.fromEntries(locations().map((name) => [name, name]))),
    input("Currency", "currency", { value: chosen.currency }),
    input("From", "from", { type: "date", value: chosen.from }),
    input("To", "to", { type: "date", value: chosen.to }),
    select("First", "sort", [["", "The newest"], ["oldest", "The oldest"]], chosen.sort),
    buttons(h("button", { class: "primary" }, "Apply"), filtered && h("a", { href: link("orders") }, "Clear"))));
}
