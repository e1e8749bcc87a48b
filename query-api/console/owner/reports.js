// The register and the reports, for any period, on the page and as CSV.

/** @import { Period } from "./period.js" */
/** @import { Column } from "../parts.js" */
/** @import { Listing, Params, Visit } from "../types.js" */
import { get, getFile } from "../api.js";
import { h, patch } from "../dom.js";
import { download } from "../download.js";
import { amended, link, orderLink } from "../links.js";
import { keepFresh } from "../live.js";
import { money } from "../money.js";
import { button, empty, heading, paged, table } from "../parts.js";
import { today } from "../session.js";
import { dayAndYear, number } from "../words.js";
import { describe, monthOf, namedPeriod, periodPicker } from "./period.js";
import { figuresOf } from "./sales.js";

const NO_RATE = "none";

/** @param {string} title @param {(row: any) => number} figure @param {{minor?: boolean, to?: (row: any) => string}} [options] @returns {Column<any>} */
function amount(title, figure, { minor, to } = {}) {
  const text = (/** @type {any} */ row) => money(figure(row), row.currency);
  return { title, numeric: true, minor, cell: (row) => (to ? h("a", { href: to(row) }, text(row)) : text(row)) };
}

const signed = (/** @type {string} */ name) => (/** @type {any} */ row) => (row.kind === "credit_note" ? -row[name] : row[name]);
const ordersOf = (/** @type {Params} */ filter) => (/** @type {any} */ { day, currency }) => link("orders", { from: day, to: day, currency, ...filter });

/** @type {Record<string, {title: string, route: string, about: string, columns: (period: Period) => Column<any>[]}>} */
const REPORTS = {
  register: {
    title: "Register",
    route: "invoices",
    about: "Every invoice and credit note, by the date on it.",
    columns: () => [
      { title: "Document", cell: (row) => [`${row.series}-${row.number}`, h("small", {}, dayAndYear(row.issued_on))] },
      { title: "Order", cell: (row) => h("a", { href: orderLink(row.order_id), class: "id" }, row.order_id) },
      amount("Net", signed("net"), { minor: true }), amount("Tax", signed("tax"), { minor: true }), amount("Total", signed("total")),
    ],
  },
  tax: {
    title: "Tax",
    route: "reports/tax",
    about: "Invoices less credit notes, by the date on each.",
    columns(period) {
      const to = (/** @type {any} */ { currency, rate }) => link("reports/register", { ...period, currency, rate: rate ?? NO_RATE });
      return [
        { title: "Rate", cell: ({ currency, rate }) => `${rate ? `${rate}%` : "No rate"} in ${currency}` },
        amount("Net", (row) => row.net, { to }), amount("Tax", (row) => row.tax, { to }),
      ];
    },
  },
  sales: {
    title: "Sales",
    route: "reports/sales",
    about: "By the day on which each order was placed, whenever its money moved. The CSV has what was paid and refunded.",
    columns: () => [
      { title: "Day", cell: (row) => dayAndYear(row.day) },
      { title: "Orders", numeric: true, cell: (row) => h("a", { href: ordersOf({})(row) }, number(row.orders)) },
      amount("Paid", (row) => row.paid, { minor: true, to: ordersOf({}) }),
      amount("Refunded", (row) => row.refunded, { minor: true, to: ordersOf({ refunded: "true" }) }),
      amount("Owed back", (row) => row.owed ?? 0, { minor: true, to: ordersOf({ owed: "true" }) }),
      amount("Charged back", (row) => row.charged_back ?? 0, { minor: true, to: ordersOf({ disputed: "true" }) }),
      amount("Kept", (row) => figuresOf([row]).kept, { to: ordersOf({}) }),
    ],
  },
  payments: {
    title: "Payments",
    route: "reports/payments",
    about: "By the day on which the money moved, to compare with a bank's or a provider's statement.",
    columns: () => [
      { title: "Day", cell: (row) => [dayAndYear(row.day), h("small", {}, row.tender)] },
      amount("Received", (row) => row.received), amount("Refunded", (row) => row.refunded),
      amount("Charged back", (row) => row.charged_back, { minor: true }),
    ],
  },
};

/** @param {Visit} visit */
export function showReport(visit) {
  const name = Object.hasOwn(REPORTS, visit.id) ? visit.id : "register";
  const [{ title, route, about, columns }, { view, after, currency, rate }] = [REPORTS[name], visit.params];
  const period = namedPeriod(visit.params) ?? monthOf(today());
  const save = () => download(`${name}-${period.from}-${period.to}.csv`, getFile(route, { ...period, view, amounts: "decimal" }, "text/csv"));
  const results = h("div", {}, empty("Loading…"));
  visit.root.replaceChildren(
    heading("Reports", h("div", { class: "actions" }, button("Download CSV", save))),
    h("nav", { class: "choices", "aria-label": "Reports" }, Object.entries(REPORTS).map(([other, report]) =>
      h("a", { href: link(`reports/${other}`, period), "aria-current": other === name && "page" }, report.title))),
    periodPicker(period), results);
  keepFresh({ ...visit, root: results }, async () => {
    const isNarrowed = name === "register" && Boolean(rate);
    /** @type {Listing<any>} */
    const page = await get(route, { ...period, view, after, limit: isNarrowed ? 1000 : 100 });
    const items = isNarrowed ? page.items.filter((row) => row.currency === currency).flatMap((row) => atRate(row, rate)) : page.items;
    patch(results, h("section", { class: "card", "aria-label": title },
      h("h2", {}, `${title}, ${describe(period)}`),
      h("p", { class: "soft" }, !isNarrowed ? about : [
        `Only what each document has ${rate === NO_RATE ? "with no rate" : `at ${rate}%`} in ${currency}. The CSV has them all. `,
        h("a", { href: amended({ rate: null, currency: null, after: null, trail: null }) }, "Show all"),
      ]),
      paged({ ...page, items }, (rows) => table(rows, (row) => rows.indexOf(row), columns(period)), "Nothing is in this period.")));
  });
}

/** A document's part at one rate, if it has one. @param {any} row @param {string} wanted */
function atRate(row, wanted) {
  const part = row.taxes.find((/** @type {{rate: string | null}} */ { rate }) => (rate ?? NO_RATE) === wanted);
  return part ? { ...row, net: part.net, tax: part.tax, total: part.net + part.tax } : [];
}
