// What was sold today and in a period. Money counts on the day of its order, whenever it moved.

/** @import { Period } from "./period.js" */
/** @import { Params, Sales } from "../types.js" */
import { getAll } from "../api.js";
import { h } from "../dom.js";
import { link } from "../links.js";
import { keptOf, money } from "../money.js";
import { card, choices, empty, facts, table } from "../parts.js";
import { today } from "../session.js";
import { count, day, dayAndYear, month, number } from "../words.js";
import { chart, legend } from "./chart.js";
import { addDays, describe, length, monthOf } from "./period.js";

const DAYS = 30;
/** A longer period is drawn by months, and one of more months than this is not drawn. */
const BARS_MAX = 92;

/** @typedef {Record<"orders" | "cancelled" | "paid" | "refunded" | "owed" | "charged_back" | "kept", number>} Figures */

/** @param {Period} period @param {string | undefined} view @returns {Promise<Sales[]>} */
export function readSales(period, view) {
  return getAll("reports/sales", { ...period, view });
}

/** The thirty days that end on the latest day with orders, which after an import may be long ago. @param {string | undefined} view */
export async function latestPeriod(view) {
  const recent = await readSales({ from: addDays(today(), 1 - DAYS), to: today() }, view);
  const to = (recent.length ? recent : await getAll("reports/sales", { view })).at(-1)?.day ?? today();
  return { from: addDays(to, 1 - DAYS), to };
}

/** @param {Sales[]} rows @returns {Figures} */
export function figuresOf(rows) {
  const sum = (/** @type {Exclude<keyof Figures, "kept">} */ name) => rows.reduce((total, row) => total + (row[name] ?? 0), 0);
  const [paid, refunded, owed, charged_back] = [sum("paid"), sum("refunded"), sum("owed"), sum("charged_back")];
  return { orders: sum("orders"), cancelled: sum("cancelled"), paid, refunded, owed, charged_back, kept: keptOf({ paid, refunded, owed, charged_back }) };
}

/** The currency with the most orders comes first. @param {Sales[]} rows */
function byCurrency(rows) {
  return [...Map.groupBy(rows, (row) => row.currency)].sort(([, one], [, other]) => figuresOf(other).orders - figuresOf(one).orders);
}

/** @param {Sales[]} rows */
export function todayCard(rows) {
  const period = { from: today(), to: today() };
  return card("Today", h("span", { class: "soft" }, dayAndYear(today())),
    rows.length === 0 && empty("No orders yet today."),
    h("ul", { class: "rows" }, byCurrency(rows).map(([currency, own]) => h("li", { "data-key": currency },
      h("a", { href: link("orders", { ...period, currency }), class: "figure" },
        h("strong", {}, money(figuresOf(own).kept, currency)), ` kept from ${count(figuresOf(own).orders, "order")}`)))));
}

/** @param {Sales[]} all @param {Period} period @param {string | undefined} wanted */
export function salesCard(all, period, wanted) {
  const currencies = byCurrency(all);
  if (!currencies.length) return card("Sales", null, empty(`No orders were placed from ${describe(period)}.`));
  const [currency, rows] = currencies.find(([code]) => code === wanted) ?? currencies[0];
  const figures = figuresOf(rows);
  const orders = (/** @type {Params} */ filter) => link("orders", { ...period, currency, ...filter });
  const amount = (/** @type {number} */ sum, /** @type {Params} */ filter) => h("a", { href: orders(filter) }, money(sum, currency));
  const bars = spans(period).map((span) =>
    ({ ...span, ...figuresOf(rows.filter((row) => row.day >= span.from && row.day <= span.to)), href: orders({ from: span.from, to: span.to }) }));
  return card("Sales",
    currencies.length > 1 && choices("Currencies", currencies.map(([code]) => [code, { currency: code }]), { currency }),
    h("a", { href: orders({}), class: "figure" }, h("strong", {}, money(figures.kept, currency)), ` kept, ${describe(period)}`),
    facts([
      ["Orders", h("a", { href: orders({}) }, number(figures.orders))],
      ["Cancelled", h("a", { href: orders({ status: "cancelled" }) }, number(figures.cancelled))],
      ["Paid", amount(figures.paid, {})],
      ["Refunded", amount(figures.refunded, { refunded: "true" })],
      ["Owed back", amount(figures.owed, { owed: "true" })],
      ["Charged back", amount(figures.charged_back, { disputed: "true" })],
    ]),
    bars.length > 1 && [
      chart(bars, currency), legend(),
      h("details", {}, h("summary", {}, "As a table"), table(bars.filter((bar) => bar.orders), (bar) => bar.from, [
        { title: "When", cell: (bar) => h("a", { href: bar.href }, bar.label) },
        { title: "Orders", numeric: true, cell: (bar) => number(bar.orders) },
        { title: "Paid", numeric: true, cell: (bar) => money(bar.paid, currency) },
        { title: "Kept", numeric: true, cell: (bar) => money(bar.kept, currency) },
      ])),
    ]);
}

/** The period's days, or its months. @param {Period} period */
function spans(period) {
  const isByDay = length(period) <= BARS_MAX;
  /** @type {(Period & {label: string})[]} */
  const all = [];
  for (let from = period.from; length({ from, to: period.to }) > 0; from = addDays(all[all.length - 1].to, 1)) {
    if (all.length === BARS_MAX) return [];
    const to = isByDay ? from : [monthOf(from).to, period.to].sort()[0];
    all.push({ from, to, label: isByDay ? day(from) : month(from) });
  }
  return all;
}
