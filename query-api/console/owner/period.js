// Periods of the shop's days, which are dates such as `2026-01-31`, and choosing one.

/** @import { Params } from "../types.js" */
import { h } from "../dom.js";
import { choices, filterForm, input } from "../parts.js";
import { today } from "../session.js";
import { dayAndYear } from "../words.js";

const DAY_MS = 86_400_000;

/** @typedef {{from: string, to: string}} Period Both days are in it. */

/** @param {string} day @param {number} days */
export function addDays(day, days) {
  return new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);
}

/** @param {Period} period */
export function length({ from, to }) {
  return (Date.parse(to) - Date.parse(from)) / DAY_MS + 1;
}

/** @param {string} day @returns {Period} */
export function monthOf(day) {
  const from = `${day.slice(0, 7)}-01`;
  return { from, to: addDays(`${addDays(from, 31).slice(0, 7)}-01`, -1) };
}

/** The one that the address names, if it is whole and makes sense. @param {Record<string, string>} params @returns {Period | null} */
export function namedPeriod({ from, to }) {
  return [from, to].every((day) => /^\d{4}-\d\d-\d\d$/.test(day)) && length({ from, to }) > 0 ? { from, to } : null;
}

/** @param {Period} period */
export function describe({ from, to }) {
  return from === to ? dayAndYear(from) : `${dayAndYear(from)} to ${dayAndYear(to)}`;
}

/** @param {Period | null} chosen @param {[string, Params][]} [first] */
export function periodPicker(chosen, first = []) {
  const [now, month] = [today(), monthOf(today())];
  /** @type {[string, Params][]} */
  const usual = [
    ["Today", { from: now, to: now }], ["7 days", { from: addDays(now, -6), to: now }], ["This month", month],
    ["Last month", monthOf(addDays(month.from, -1))], ["This year", { from: `${now.slice(0, 4)}-01-01`, to: `${now.slice(0, 4)}-12-31` }],
  ];
  const from = input("From", "from", { type: "date", required: true, value: chosen?.from });
  const to = input("To", "to", { type: "date", required: true, value: chosen?.to, min: chosen?.from });
  from.oninput = (event) => to.querySelector("input")?.setAttribute("min", Reflect.get(event.target ?? {}, "value"));
  return h("div", { class: "period" }, choices("Periods", [...first, ...usual], chosen ?? {}), filterForm("Period", from, to, h("button", {}, "Show")));
}
