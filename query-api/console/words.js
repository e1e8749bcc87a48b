// Times, counts and the API's codes, as people read them.

import { now } from "./session.js";

/** @type {Record<string, string>} */
export const STATUSES = {
  pending: "Pending",
  confirmed: "Confirmed",
  paid: "Paid",
  partially_shipped: "Part shipped",
  shipped: "Shipped",
  delivered: "Delivered",
  cancelled: "Cancelled",
};

/** @type {Record<string, string>} */
export const WAITS = {
  stock: "Stock",
  screening: "Screening",
  review: "Review",
  payment: "Payment",
  buyer: "Buyer",
  restock: "Restock",
  warehouse: "Warehouse",
  carrier: "Carrier",
  return: "Return",
  cancellation: "Cancellation",
  refund: "Refund",
};

/** @type {Record<string, string>} */
export const AGES = { "15m": "15 minutes", "1d": "1 day", "7d": "7 days" };

const UNITS = /** @type {const} */ ([[86_400_000, "d"], [3_600_000, "h"], [60_000, "min"], [1000, "s"]]);
const NUMBER = new Intl.NumberFormat();
const MINUTE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const SECOND = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", timeZone: "UTC" });
const MONTH = new Intl.DateTimeFormat(undefined, { month: "short", year: "numeric", timeZone: "UTC" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });

export const number = (/** @type {number} */ value) => NUMBER.format(value);
export const minute = (/** @type {string} */ time) => MINUTE.format(new Date(time));
export const second = (/** @type {string} */ time) => SECOND.format(new Date(time));
export const day = (/** @type {string} */ date) => DAY.format(new Date(date));
export const month = (/** @type {string} */ date) => MONTH.format(new Date(date));
export const dayAndYear = (/** @type {string} */ date) => DATE.format(new Date(date));

/** @param {number} amount @param {string} noun */
export function count(amount, noun) {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** @param {{quantity: number}[]} list */
export function units(list) {
  return count(list.reduce((sum, { quantity }) => sum + quantity, 0), "unit");
}

/** @param {{line: number, sku: string | null, name: string | null}} line Two sizes of a product differ only in their SKUs. */
export function lineName({ line, sku, name }) {
  return [sku, name].filter(Boolean).join(" · ") || `Line ${line}`;
}

/** @param {number} ms */
export function duration(ms) {
  const [size, unit] = UNITS.find(([size]) => ms >= size) ?? [1, "ms"];
  return `${number(Math.floor(ms / size))}\u00a0${unit}`;
}

/** @param {string} time */
export function since(time) {
  const ms = now() - Date.parse(time);
  return ms < 60_000 ? "under a minute" : duration(ms);
}

/** `out_of_stock` and `OutOfStock` both become `Out of stock`. @param {string} code */
export function phrase(code) {
  return capital(code.replace(/(?<=[a-z])(?=[A-Z])|_/g, " ").toLowerCase());
}

/** @param {string} text */
export function sentence(text) {
  return capital(text).replace(/(?<![.!?])$/, ".");
}

/** @param {string} text */
function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
