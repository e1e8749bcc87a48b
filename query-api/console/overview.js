// The first page: what the shop holds, what it has sold, and what needs a person.

/** @import { DeadLetter, Listing, Order, Sales, Summary, Visit } from "./types.js" */
import { get } from "./api.js";
import { recentSales, salesCard } from "./chart.js";
import { h, patch } from "./dom.js";
import { checkStatus, lettersCard, subscribersCard } from "./health.js";
import { link } from "./links.js";
import { keepFresh } from "./live.js";
import { money } from "./money.js";
import { ordersTable } from "./orders.js";
import { badge, card, choices, empty, heading } from "./parts.js";
import { AGES, STATUSES, WAITS, count, number } from "./words.js";

const SHOWN = 5;

/** @param {Visit} visit */
export function showOverview(visit) {
  const { view, currency, stuck_for = "15m" } = visit.params;
  const sales = recentSales(view);
  keepFresh(visit, async () => {
    const status = await checkStatus(visit.signal);
    /** @type {[Summary, Listing<Order>, Listing<DeadLetter>, Sales[]]} */
    const [summary, stuck, letters, days] = await Promise.all([
      get("reports/summary", { view }),
      get("orders", { view, stuck_for, limit: SHOWN }),
      get("dead-letters", { limit: SHOWN }),
      sales(status.head),
    ]);
    const orders = Object.values(summary.statuses).reduce((sum, some) => sum + some, 0);
    patch(visit.root,
      heading("Overview", h("span", { class: "soft" }, count(orders, "order"))),
      tiles(summary),
      h("div", { class: "columns" },
        h("div", {}, salesCard(days, currency), stuckCard(stuck, stuck_for), !view && lettersCard(letters, false)),
        h("div", {}, waitingCard(summary), !view && subscribersCard(status))));
  });
}

/** @param {Summary} summary */
function tiles({ statuses }) {
  return h("nav", { class: "tiles", "aria-label": "Orders by status" }, Object.keys(STATUSES).map((status) =>
    h("a", { class: "card", href: link("orders", { status }) },
      badge(status), " ", h("strong", {}, number(statuses[status] ?? 0)))));
}

/** @param {Summary} summary */
function waitingCard({ waiting, owed }) {
  const waits = Object.keys(WAITS).filter((wait) => waiting[wait]);
  const debts = Object.entries(owed).map(([currency, amount]) => money(amount, currency));
  return card("Waiting for", null,
    waits.length === 0 && empty("No order is waiting for anything."),
    h("ul", { class: "rows" },
      waits.map((wait) => h("li", { "data-key": wait },
        h("a", { href: link("orders", { waiting_for: wait }) }, WAITS[wait]), h("b", {}, number(waiting[wait])))),
      debts.length > 0 && h("li", {}, "Owed to customers", h("b", { class: "warn" }, debts.join(" + ")))));
}

/** @param {Listing<Order>} stuck @param {string} age */
function stuckCard({ items, next }, age) {
  return card("Stuck orders", choices("stuck_for", AGES, age),
    items.length ? ordersTable(items) : empty(`No order has waited ${AGES[age] ?? age} for the same thing.`),
    next !== null && h("p", { class: "pager" }, h("a", { href: link("orders", { stuck_for: age }) }, "All stuck orders")));
}
