// Sales per day, as bars. Coordinates are percentages, so the chart fits any width unstretched.

/** @import { Sales } from "./types.js" */
import { getAll } from "./api.js";
import { h, svg } from "./dom.js";
import { link } from "./links.js";
import { money, roughMoney } from "./money.js";
import { card, choices, empty, table } from "./parts.js";
import { count, day, dayAndYear, number } from "./words.js";

const DAYS = 30;
const DAY_MS = 86_400_000;

/**
 * Gives a reader of the last thirty days, or of all days if those had no orders, as after an
 * import of old ones. It reads again only once the log has moved.
 * @param {string | undefined} view
 */
export function recentSales(view) {
  /** @type {{head: number, rows: Sales[]} | undefined} */
  let old;
  return async (/** @type {number} */ head) => {
    const today = new Date().toISOString();
    const recent = await getAll("reports/sales", { view, from: daysUpTo(today)[0], to: today });
    if (recent.length) return /** @type {Sales[]} */ (recent);
    if (old?.head !== head || !old.rows.length) old = { head, rows: await getAll("reports/sales", { view }) };
    return old.rows;
  };
}

/** @param {Sales[]} all @param {string | undefined} wanted */
export function salesCard(all, wanted) {
  if (!all.length) {
    return card("Sales per day", null, empty("No orders yet. Send one to ", h("code", {}, "POST /v1/orders"),
      ", or load a file with ", h("code", {}, "ciranda import orders"), "."));
  }
  const days = daysUpTo(all[all.length - 1].day);
  const recent = all.filter((row) => row.day >= days[0]);
  const orders = (/** @type {string} */ code) => sum(recent.filter((row) => row.currency === code), "orders");
  const currencies = [...new Set(recent.map((row) => row.currency))].sort((a, b) => orders(b) - orders(a));
  const currency = currencies.find((code) => code === wanted) ?? currencies[0];
  const rows = recent.filter((row) => row.currency === currency);
  const refunded = sum(rows, "refunded");
  return card("Sales per day",
    currencies.length > 1 && choices("currency", Object.fromEntries(currencies.map((code) => [code, code])), currency),
    h("p", { class: "takings" }, h("strong", {}, money(sum(rows, "paid") - refunded, currency)),
      h("span", { class: "soft" }, ` kept in the ${DAYS} days to ${dayAndYear(days[DAYS - 1])}, after `,
        h("span", { class: "refunded" }, `${money(refunded, currency)} refunded`))),
    chart(rows, days, currency),
    h("details", {}, h("summary", {}, "As a table"), table(rows, (row) => row.day, [
      { title: "Day", cell: (row) => h("a", { href: ordersOf(row) }, day(row.day)) },
      { title: "Orders", numeric: true, cell: (row) => number(row.orders) },
      { title: "Cancelled", numeric: true, minor: true, cell: (row) => number(row.cancelled) },
      { title: "Paid", numeric: true, cell: (row) => money(row.paid, currency) },
      { title: "Refunded", numeric: true, cell: (row) => money(row.refunded, currency) },
    ])));
}

/** @param {Sales[]} rows @param {string[]} days @param {string} currency */
function chart(rows, days, currency) {
  const most = Math.max(100, ...rows.map((row) => row.paid));
  const step = roundUp(most / 6);
  const lines = Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
  const height = (/** @type {number} */ amount) => (100 * amount) / lines[lines.length - 1];
  const x = (/** @type {number} */ index) => `${(100 * index) / DAYS}%`;
  const bar = (/** @type {Sales} */ row, /** @type {string} */ look, /** @type {number} */ top, /** @type {number} */ size) =>
    svg("rect", { class: look, x: x(days.indexOf(row.day) + 0.14), width: x(0.72), rx: 2,
      y: `${100 - height(top)}%`, height: `${height(size)}%` });

  // The table below says the same to a keyboard and a screen reader.
  return h("div", { class: "chart", "aria-hidden": "true" }, svg("svg", {},
    lines.map((amount) => [
      svg("line", { x1: 0, x2: "100%", y1: `${100 - height(amount)}%`, y2: `${100 - height(amount)}%` }),
      svg("text", { x: -8, y: `${100 - height(amount)}%`, dy: 4, "text-anchor": "end" }, roughMoney(amount, currency)),
    ]),
    days.map((date, index) => index % 7 === 0 &&
      svg("text", { x: x(index + 0.5), y: "100%", dy: 18, "text-anchor": "middle" }, day(date))),
    rows.map((row) => svg("a", { href: ordersOf(row), tabindex: -1 },
      svg("title", {}, `${day(row.day)}: ${count(row.orders, "order")}, ${money(row.paid, currency)} paid, ` +
        `${money(row.refunded, currency)} refunded`),
      bar(row, "kept", row.paid - row.refunded, row.paid - row.refunded),
      bar(row, "refunded", row.paid, row.refunded)))));
}

/** The next of 1, 2, 5, 10, 20 and so on. @param {number} amount */
function roundUp(amount) {
  const power = 10 ** Math.floor(Math.log10(amount));
  return power * ([1, 2, 5].find((factor) => factor * power >= amount) ?? 10);
}

/** @param {string} last */
function daysUpTo(last) {
  return Array.from({ length: DAYS }, (_, index) =>
    new Date(Date.parse(last) - (DAYS - 1 - index) * DAY_MS).toISOString().slice(0, 10));
}

/** @param {Sales[]} rows @param {"orders" | "paid" | "refunded"} column */
function sum(rows, column) {
  return rows.reduce((total, row) => total + row[column], 0);
}

/** @param {Sales} row */
function ordersOf(row) {
  return link("orders", { from: row.day, to: row.day });
}
