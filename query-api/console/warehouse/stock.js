// What is on the shelves, and what is low or backordered.

/** @import { Listing, Params, Stock, Visit } from "../types.js" */
import { get } from "../api.js";
import { h, patch } from "../dom.js";
import { link, skuLink } from "../links.js";
import { keepFresh } from "../live.js";
import { button, buttons, choices, empty, filterForm, heading, input, paged, table } from "../parts.js";
import { locations, may } from "../session.js";
import { number } from "../words.js";
import { countShelf, receive } from "./movements.js";

const LOW = "10";

/** @param {Visit} visit */
export function showStock(visit) {
  const { view, sku, after, available_below, backordered } = visit.params;
  const canRecord = !view && may("receiveStock");
  /** @type {[string, Params][]} */
  const tabs = [["All", {}], ["Low", { available_below: available_below ?? LOW }], ["Backordered", { backordered: "true" }]];
  const results = h("div", {}, empty("Loading…"));
  visit.root.replaceChildren(
    heading("Stock", canRecord && h("div", { class: "actions" }, button("Receive stock", () => receive(), "primary"))),
    choices("Kinds of stock", tabs),
    h("div", { class: "card" }, filterForm("Find stock",
      input("SKU, or its start", "sku", { value: sku, autocapitalize: "off" }),
      available_below && input("Fewer available than", "available_below", { value: available_below, type: "number" }),
      buttons(h("button", {}, "Find"), sku && h("a", { href: link("stock") }, "Clear")))),
    results);
  keepFresh({ ...visit, root: results }, async () => {
    /** @type {Listing<Stock>} */
    const page = await get("stock", { prefix: sku, available_below, backordered, view, after, limit: 50 });
    const none = sku || available_below || backordered
      ? "No SKU matches."
      : ["No stock yet. Receive some, or load a file with ", h("code", {}, "ciranda import stock"), "."];
    patch(results, h("section", { class: "card", "aria-label": "Results" }, paged(page, (rows) => shelves(rows, canRecord), none)));
  });
}

/** @param {Stock[]} rows @param {boolean} canRecord */
function shelves(rows, canRecord) {
  const waiting = (/** @type {Stock} */ { backordered, expected }) => [
    backordered > 0 && h("small", { class: "warn" }, `${number(backordered)} backordered`),
    expected > 0 && h("small", {}, `${number(expected)} expected`),
  ];
  return table(rows, (row) => row.sku, [
    { title: "SKU", cell: (row) => [h("a", { href: skuLink(row.sku), class: "id" }, row.sku), waiting(row)] },
    locations().length > 1 && {
      title: "Locations",
      minor: true,
      cell: (row) => row.locations.map(({ location, on_hand }) => h("small", {}, `${location}: ${number(on_hand)}`)),
    },
    { title: "On hand", numeric: true, cell: (row) => number(row.on_hand) },
    { title: "Reserved", numeric: true, minor: true, cell: (row) => number(row.reserved) },
    { title: "Available", numeric: true, cell: (row) => h("b", { class: row.available <= 0 && "bad" }, number(row.available)) },
    canRecord && {
      title: "Record",
      numeric: true,
      cell: (row) => buttons(button("Receive", () => receive(row.sku)), button("Count", () => countShelf(row))),
    },
  ]);
}
