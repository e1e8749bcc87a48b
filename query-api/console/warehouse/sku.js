// One SKU: where it is, what is waiting for it, and its ledger.

/** @import { Listing, Movement, Stock, Visit } from "../types.js" */
import { get, path } from "../api.js";
import { h, patch } from "../dom.js";
import { link, orderLink } from "../links.js";
import { keepFresh } from "../live.js";
import { button, buttons, card, facts, heading, paged, table } from "../parts.js";
import { locations, may } from "../session.js";
import { minute, number, phrase } from "../words.js";
import { countShelf, expect, move, receive } from "./movements.js";

/** @type {Record<string, string>} */
const MOVEMENTS = {
  StockReceived: "Received", StockCounted: "Counted", UnitsHeld: "Reserved", UnitsReleased: "Released", UnitsDispatched: "Dispatched",
  UnitsRestocked: "Returned", UnitsMoved: "Moved", UnitsRerouted: "Rerouted", UnitsExpected: "Expected", UnitsBackordered: "Backordered",
  UnitsSetAside: "Set aside for backorders",
};

/** @param {Visit} visit */
export function showSku(visit) {
  const { id: sku, params: { view, after } } = visit;
  keepFresh(visit, async () => {
    /** @type {[Stock, Listing<Movement> | null]} */
    const [stock, ledger] = await Promise.all([
      get(path`stock/${sku}`, { view }),
      may("listMovements") ? get(path`stock/${sku}/movements`, { view, after, limit: 50 }) : null,
    ]);
    const orders = (/** @type {string} */ text, params = {}) => (may("getHistory") ? h("a", { href: link("orders", { sku, ...params }) }, text) : text);
    patch(visit.root,
      heading(sku, !view && may("receiveStock") && h("div", { class: "actions" }, buttons(
        button("Receive", () => receive(sku), "primary"), button("Count", () => countShelf(stock)),
        locations().length > 1 && button("Move", () => move(stock)), button("Expect", () => expect(stock))))),
      card("Balances", may("getHistory") && orders("Its orders"),
        facts([
          ["On hand", number(stock.on_hand)], ["Reserved", number(stock.reserved)], ["Available", number(stock.available)],
          ["Expected", number(stock.expected)],
          ["Backordered", stock.backordered > 0 && orders(number(stock.backordered), { backordered: "true", sort: "oldest" })],
          ["Not covered by what is expected", stock.shortfall > 0 && h("span", { class: "bad" }, number(stock.shortfall))],
        ]),
        locations().length > 1 && table(stock.locations, ({ location }) => location, [
          { title: "Location", cell: ({ location }) => location },
          { title: "On hand", numeric: true, cell: (shelf) => number(shelf.on_hand) },
          { title: "Reserved", numeric: true, cell: (shelf) => number(shelf.reserved) },
          { title: "Available", numeric: true, cell: (shelf) => number(shelf.available) },
        ])),
      ledger && card("Ledger", null, paged(ledger, ledgerTable)));
  });
}

/** @param {Movement[]} rows */
function ledgerTable(rows) {
  return table(rows, ({ version }) => version, [
    {
      title: "What",
      cell: ({ type, location, to, order_id, reason, actor, recorded_at }) => [
        MOVEMENTS[type] ?? phrase(type), location && locations().length > 1 && (to ? ` from ${location} to ${to}` : ` at ${location}`),
        order_id && [" for ", h("a", { href: orderLink(order_id), class: "id" }, order_id)],
        h("small", {}, [minute(recorded_at), actor, reason].filter(Boolean).join(" · ")),
      ],
    },
    { title: "Units", numeric: true, cell: ({ quantity }) => number(quantity) },
    { title: "On hand", numeric: true, cell: (row) => number(row.on_hand) },
    { title: "Reserved", numeric: true, minor: true, cell: (row) => number(row.reserved) },
  ]);
}
