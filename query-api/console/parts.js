// Small pieces that several pages share.

/** @import { Attributes, Child, Children } from "./dom.js" */
/** @import { Listing } from "./types.js" */
import { classes, h } from "./dom.js";
import { amended, here } from "./links.js";
import { STATUSES, phrase } from "./words.js";

/** @param {string} title @param {Children} beside */
export function heading(title, ...beside) {
  return h("header", { class: "heading" }, h("h1", {}, title), beside);
}

/** @param {string} title @param {Child} beside @param {Children} body */
export function card(title, beside, ...body) {
  return h("section", { class: "card", "aria-label": title, "data-key": title },
    h("header", {}, h("h2", {}, title), beside), body);
}

/** @param {Children} text */
export function empty(...text) {
  return h("p", { class: "empty" }, text);
}

/** @param {string} label @param {() => unknown} onclick @param {string} [look] */
export function button(label, onclick, look) {
  return h("button", { type: "button", class: look, "data-key": label, onclick }, label);
}

/** @param {Children} children */
export function buttons(...children) {
  return h("div", { class: "buttons" }, children);
}

/** @param {string} status */
export function badge(status) {
  return h("span", { class: `badge ${status}` }, STATUSES[status] ?? phrase(status));
}

/** @param {string} label @param {HTMLElement} control */
export function field(label, control) {
  return h("label", { class: "field" }, h("span", {}, label), control);
}

/** @param {string} label @param {string} name @param {Attributes} [attributes] */
export function input(label, name, attributes = {}) {
  return field(label, h("input", { name, autocomplete: "off", ...attributes }));
}

/** @param {string} label @param {string} name @param {boolean} checked */
export function checkbox(label, name, checked) {
  return h("label", { class: "check" }, h("input", { type: "checkbox", name, checked }), label);
}

/** Links that set one parameter. @param {string} name @param {Record<string, string>} labels @param {string} chosen */
export function choices(name, labels, chosen) {
  return h("div", { class: "choices" }, Object.entries(labels).map(([value, label]) =>
    h("a", { href: amended({ [name]: value }), "aria-current": value === chosen && "true" }, label)));
}

/** Terms and their values. One with no value is left out. @param {[string, Child][]} pairs */
export function facts(pairs) {
  return h("dl", { class: "facts" }, pairs.map(([term, value]) =>
    value ? h("div", { "data-key": term }, h("dt", {}, term), h("dd", {}, value)) : null));
}

/**
 * A `minor` column is left out on a phone.
 * @template T
 * @typedef {{title: string, cell: (row: T) => Child, numeric?: boolean, minor?: boolean}} Column
 */

/**
 * @template T
 * @param {T[]} rows @param {(row: T) => string | number} key @param {(Column<T> | false)[]} columns
 */
export function table(rows, key, columns) {
  const shown = columns.filter((column) => column !== false);
  const look = (/** @type {Column<T>} */ column) => classes(column.numeric && "numeric", column.minor && "minor");
  return h("div", { class: "scrolls" }, h("table", {},
    h("thead", {}, h("tr", {}, shown.map((column) => h("th", { scope: "col", class: look(column) }, column.title)))),
    h("tbody", {}, rows.map((row) => h("tr", { "data-key": key(row) },
      shown.map((column) => h("td", { class: look(column) }, column.cell(row))))))));
}

/** @param {Listing<unknown>} page */
export function pager({ next }) {
  const { after } = here().params;
  return (Boolean(after) || next !== null) && h("nav", { class: "pager", "aria-label": "Pages" },
    after && h("a", { href: amended({ after: null }) }, "First page"),
    next !== null && h("a", { href: amended({ after: next }), "data-key": "next" }, "Next page"));
}
