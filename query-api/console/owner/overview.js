// The owner's page: what has been sold, what money is open, and what needs a person.

/** @import { DeadLetter, Listing, OrderPage, Params, Sales, Summary, Visit } from "../types.js" */
import { get } from "../api.js";
import { h, patch } from "../dom.js";
import { link } from "../links.js";
import { keepFresh } from "../live.js";
import { money } from "../money.js";
import { checkStatus, lettersCard, subscribersCard } from "../operations/health.js";
import { ordersTable } from "../orders/list.js";
import { badge, card, choices, empty, heading } from "../parts.js";
import { today } from "../session.js";
import { AGES, STATUSES, WAITS, count, number } from "../words.js";
import { namedPeriod, periodPicker } from "./period.js";
import { latestPeriod, readSales, salesCard, todayCard } from "./sales.js";

const SHOWN = 5;

/** @param {Visit} visit */
export function showOverview(visit) {
  const { view, currency, stuck_for = "15m" } = visit.params;
  const chosen = namedPeriod(visit.params);
  // The picker is not drawn again, so that a date which is half typed stays.
  const [top, rest] = [h("div", { class: "page" }), h("div", { class: "columns" })];
  const picker = periodPicker(chosen, [["Latest 30 days", {}]]);
  const readPeriod = async () => {
    const period = chosen ?? await latestPeriod(view);
    return { period, rows: await readSales(period, view) };
  };
  keepFresh(visit, async () => {
    const status = await checkStatus(visit.signal);
    /** @type {[Summary, OrderPage, OrderPage, Listing<DeadLetter>, Sales[], Awaited<ReturnType<typeof readPeriod>>]} */
    const [summary, stuck, overdue, letters, ofToday, sales] = await Promise.all([
      get("reports/summary", { view }),
      get("orders", { view, stuck_for, sort: "oldest", limit: SHOWN, totals: "true" }),
      get("orders", { view, overdue: "true", limit: 1, totals: "true" }),
      get("dead-letters", { limit: SHOWN }),
      readSales({ from: today(), to: today() }, view),
      readPeriod(),
    ]);
    const orders = Object.values(summary.statuses).reduce((sum, some) => sum + some, 0);
    patch(top, heading("Overview", h("a", { href: link("orders") }, count(orders, "order"))),
      orders === 0 && empty("No orders yet. Send one to ", h("code", {}, "POST /v1/orders"),
        ", or load a file with ", h("code", {}, "ciranda import orders"), "."),
      h("div", { class: "halves" }, todayCard(ofToday), moneyCard(summary, overdue)), tiles(summary));
    patch(rest,
      h("div", {}, salesCard(sales.rows, sales.period, currency), stuckCard(stuck, stuck_for), !view && lettersCard(letters, false)),
      h("div", {}, waitingCard(summary), !view && subscribersCard(status)));
    if (!rest.isConnected) visit.root.replaceChildren(top, picker, rest);
  });
}

/** @param {Summary} summary */
function tiles({ statuses }) {
  return h("nav", { class: "tiles", "aria-label": "Orders by status" }, Object.keys(STATUSES).map((status) =>
    h("a", { class: "card", href: link("orders", { status }) },
      badge(status), " ", h("strong", {}, number(statuses[status] ?? 0)))));
}

/** @param {Summary} summary @param {OrderPage} overdue */
function moneyCard({ owed, due, charged_back }, { totals }) {
  const late = Object.fromEntries(Object.entries(totals?.currencies ?? {}).map(([currency, sums]) => [currency, sums.due]));
  /** @param {string} term @param {Record<string, number>} sums @param {Params} filter */
  const row = (term, sums, filter) => h("li", { "data-key": term }, term, h("span", { class: "sums-by-currency" },
    Object.keys(sums).length === 0 && h("span", { class: "soft" }, "None"),
    Object.entries(sums).map(([currency, sum]) => h("a", { href: link("orders", { ...filter, currency }), class: "id" }, money(sum, currency)))));
  return card("Money", null, h("ul", { class: "rows" },
    row("Owed to buyers", owed, { owed: "true" }),
    row("Due from buyers", due, { unpaid: "true" }),
    row(totals?.complete ? "Overdue" : "Overdue, at least", late, { overdue: "true" }),
    row("Charged back in disputes", charged_back, { disputed: "true" })));
}

/** @param {Summary} summary */
function waitingCard({ waiting }) {
  const waits = Object.keys(WAITS).filter((wait) => waiting[wait]);
  return card("Waiting for", null,
    waits.length === 0 && empty("No order is waiting for anything."),
    h("ul", { class: "rows" }, waits.map((wait) => h("li", { "data-key": wait },
      h("a", { href: link("orders", { waiting_for: wait }) }, WAITS[wait]), h("b", {}, number(waiting[wait]))))));
}

/** @param {OrderPage} stuck @param {string} age */
function stuckCard({ items, totals }, age) {
  return card("Stuck orders", choices("How long", Object.entries(AGES).map(([value, label]) => [label, { stuck_for: value }]), { stuck_for: age }),
    items.length === 0 ? empty(`No order has waited ${AGES[age] ?? age} for the same thing.`) : [
      h("a", { href: link("orders", { stuck_for: age, sort: "oldest" }), class: "id" },
        `${totals?.complete ? "" : "Over "}${count(totals?.orders ?? 0, "order")}, the oldest first`),
      ordersTable(items),
    ]);
}
