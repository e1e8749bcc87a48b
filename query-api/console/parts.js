// Small pieces that several pages share.

/** @import { Attributes, Child, Children } from "./dom.js" */
/** @import { Listing, Params } from "./types.js" */
import { classes, h } from "./dom.js";
import { amended, here } from "./links.js";
import { STATUSES, phrase } from "./words.js";

const TRAIL_MAX = 50;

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

/** @param {string} label @param {HTMLElement} control @param {Child} [hint] */
export function field(label, control, hint) {
  return h("label", { class: "field" }, h("span", {}, label), control, hint);
}

/** @param {string} label @param {string} name @param {Attributes} [attributes] */
export function input(label, name, attributes = {}) {
  return field(label, h("input", { name, autocomplete: "off", ...attributes }));
}

/** @param {string} label @param {string} name @param {[string | number, string][]} options @param {string} [chosen] */
export function select(label, name, options, chosen) {
  return field(label, h("select", { name }, options.map(([value, text]) => h("option", { value, selected: value === chosen }, text))));
}

/** @param {string} label @param {string} name @param {boolean} checked */
export function checkbox(label, name, checked) {
  return h("label", { class: "check" }, h("input", { type: "checkbox", name, checked }), label);
}

/** A form whose fields become the page's parameters. @param {string} label @param {Children} fields */
export function filterForm(label, ...fields) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const typed = [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
    location.hash = amended({ ...Object.fromEntries(typed), after: null, trail: null });
  };
  const form = h("form", { class: "filters", "aria-label": label, onsubmit }, fields);
  return form;
}

/**
 * Links that each set some of the page's parameters. They clear the others' too, and start at the first page.
 * @param {string} label @param {[string, Params][]} options @param {Params} [chosen]
 */
export function choices(label, options, chosen = here().params) {
  const cleared = Object.fromEntries(options.flatMap(([, params]) => Object.keys(params)).map((name) => [name, null]));
  return h("nav", { class: "choices", "aria-label": label }, options.map(([text, params]) => {
    const isChosen = Object.keys(cleared).every((name) => (params[name] ?? "") === (chosen[name] ?? ""));
    return h("a", { href: amended({ ...cleared, ...params, after: null, trail: null }), "aria-current": isChosen && "true" }, text);
  }));
}

/** Terms and their values. One with no value is left out. @param {[string, Child][]} pairs */
export function facts(pairs) {
  return h("dl", { class: "facts" }, pairs.map(([term, value]) =>
    value ? h("div", { "data-key": term }, h("dt", {}, term), h("dd", {}, value)) : null));
}

/**
 * A `minor` column is left out on a phone.
 * @template T
 * @typedef {{title: Child, cell: (row: T) => Child, numeric?: boolean, minor?: boolean}} Column
 */

/**
 * @template T
 * @param {T[]} rows @param {(row: T) => string | number} key @param {(Column<T> | false)[]} columns
 */
export function table(rows, key, columns) {
  const shown = columns.filter((column) => column !== false);
  const look = (/** @type {Column<T>} */ column) => classes(column.numeric && "numeric", column.minor && "minor");
  return h("div", {}, h("table", {},
    h("thead", {}, h("tr", {}, shown.map((column) => h("th", { scope: "col", class: look(column) }, column.title)))),
    h("tbody", {}, rows.map((row) => h("tr", { "data-key": key(row) },
      shown.map((column) => h("td", { class: look(column) }, column.cell(row))))))));
}

/** The API's lists only go forwards, so the address keeps a `trail` of the pages that came before. @param {Listing<unknown>} page */
export function pager({ next }) {
  const { after, trail } = here().params;
  const earlier = trail ? trail.split(".") : [];
  const onwards = { after: next, trail: [...earlier, after].filter(Boolean).slice(-TRAIL_MAX).join(".") };
  return (Boolean(after) || next !== null) && h("nav", { class: "pager", "aria-label": "Pages" },
    trail && h("a", { href: amended({ after: null, trail: null }) }, "First"),
    after && h("a", { href: amended({ after: earlier.at(-1), trail: earlier.slice(0, -1).join(".") }), "data-key": "back" }, "Previous"),
    next !== null && h("a", { href: amended(onwards), "data-key": "next" }, "Next"));
}

/**
 * One page of a list. Only an empty first page with no next one means that there is nothing.
 * @template T
 * @param {Listing<T>} page @param {(items: T[]) => Child} show @param {Children} none
 */
export function paged(page, show, ...none) {
  const isWhole = !here().params.after && page.next === null;
  return [page.items.length ? show(page.items) : empty(isWhole ? none : "Nothing is on this page. Others may have more."), pager(page)];
}
