// What is on the shelves, with receiving and counting.

/** @import { Listing, Stock, Visit } from "./types.js" */
import { Problem, get, path } from "./api.js";
import { confirmCommand } from "./dialog.js";
import { h, patch } from "./dom.js";
import { link } from "./links.js";
import { keepFresh } from "./live.js";
import { button, buttons, empty, heading, field, input, pager, table } from "./parts.js";
import { number } from "./words.js";

const QUANTITY = { type: "number", required: true, max: 1e9, inputmode: "numeric" };

/** @param {Visit} visit */
export function showStock(visit) {
  const { view, sku, after } = visit.params;
  const results = h("div", {}, empty("Loading…"));
  const actions = !view && buttons(button("Receive stock", () => receive(sku), "primary"));
  visit.root.replaceChildren(heading("Stock", actions), finder(sku), results);
  keepFresh({ ...visit, root: results }, async () => {
    /** @type {Listing<Stock>} */
    const page = await (sku ? one(sku, view) : get("stock", { view, after, limit: 50 }));
    const none = sku
      ? `${sku} has never been received or counted. A SKU must match exactly.`
      : ["No stock yet. Receive some here, or load a file with ", h("code", {}, "ciranda import stock"), "."];
    patch(results, h("section", { class: "card", "aria-label": "Results" },
      page.items.length ? shelves(page.items, !view) : empty(none), pager(page)));
  });
}

/** @param {string} sku @param {string | undefined} view */
async function one(sku, view) {
  try {
    return { items: [await get(path`stock/${sku}`, { view })], next: null };
  } catch (error) {
    if (error instanceof Problem && error.code === "sku_not_found") return { items: [], next: null };
    throw error;
  }
}

/** @param {string | undefined} sku */
function finder(sku) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    location.hash = link("stock", { sku: String(new FormData(form).get("sku")).trim() });
  };
  const form = h("form", { class: "card filters", onsubmit }, input("Find a SKU", "sku", { value: sku }),
    buttons(h("button", {}, "Find"), sku && h("a", { href: link("stock") }, "Clear")));
  return form;
}

/** @param {Stock[]} rows @param {boolean} live */
function shelves(rows, live) {
  const isSpread = rows.some((row) => row.locations.some(({ location }) => location !== "main"));
  return table(rows, (row) => row.sku, [
    { title: "SKU", cell: ({ sku }) => h("a", { href: link("orders", { sku }), class: "id", title: "Its orders" }, sku) },
    isSpread && {
      title: "Locations",
      cell: (row) => row.locations.map(({ location, on_hand }) => h("small", {}, `${location}: ${number(on_hand)}`)),
    },
    { title: "On hand", numeric: true, cell: (row) => number(row.on_hand) },
    { title: "Reserved", numeric: true, minor: true, cell: (row) => number(row.reserved) },
    { title: "Available", numeric: true, cell: (row) => h("b", { class: row.available <= 0 && "bad" }, number(row.available)) },
    live && {
      title: "Record",
      numeric: true,
      cell: (row) => buttons(button("Receive", () => receive(row.sku)), button("Count", () => countShelf(row))),
    },
  ]);
}

/** @param {string | undefined} known */
function receive(known) {
  confirmCommand({
    title: known ? `Receive ${known}` : "Receive stock",
    effect: "These units are added to the shelf, and go first to any orders that wait for them.",
    fields: [
      !known && input("SKU", "sku", { required: true }),
      input("Quantity", "quantity", { ...QUANTITY, min: 1 }),
      input("Location (optional)", "location"),
    ],
    verb: "Receive",
    done: "Stock received.",
    request: ({ sku = known, quantity, location }) => {
      if (!sku) throw new RangeError("enter a SKU");
      return [path`stock/${sku}/receive`, { quantity: Number(quantity), location }];
    },
  });
}

/** @param {Stock} stock */
function countShelf({ sku, locations }) {
  const options = locations.map(({ location, on_hand }) =>
    h("option", { value: location }, `${location} (${number(on_hand)} on record)`));
  confirmCommand({
    title: `Count ${sku}`,
    effect: "Count all that is on the shelf, reserved or not. It replaces what is on record there, unless that has changed meanwhile.",
    fields: [
      options.length ? field("Location", h("select", { name: "location" }, options)) : input("Location (optional)", "location"),
      input("On the shelf", "counted", { ...QUANTITY, min: 0 }),
      input("Reason (optional)", "reason"),
    ],
    verb: "Record the count",
    done: "Count recorded.",
    request: ({ counted, reason, location }) => {
      const expected_on_hand = locations.find((shelf) => shelf.location === location)?.on_hand ?? 0;
      return [path`stock/${sku}/count`, { on_hand: Number(counted), reason, location, expected_on_hand }];
    },
  });
}
