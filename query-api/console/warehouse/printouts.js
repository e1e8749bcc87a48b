// The pick list and the packing slips. Both show what a parcel would hold now, as the server works it out.

/** @import { Contact, Line, Order, Visit } from "../types.js" */
import { nextParcel } from "../actions/shipments.js";
import { Problem } from "../api.js";
import { h, patch } from "../dom.js";
import { link } from "../links.js";
import { keepFresh } from "../live.js";
import { postalAddress, readContact } from "../orders/buyer.js";
import { pairs } from "../orders/details.js";
import { button, buttons, heading, table } from "../parts.js";
import { explain } from "../problems.js";
import { count, minute, number } from "../words.js";
import { barcode } from "./barcode.js";

const ORDERS_MAX = 100;

/** @typedef {{order: Order, lines: Line[], contact: Contact | "erased" | null}} Packing Each line has the quantity in this parcel. */

/** @param {Visit} visit */
export function showPrintout(visit) {
  const { location, orders = "" } = visit.params;
  const [isList, ids] = [visit.id === "list", orders.split(",").filter(Boolean)];
  keepFresh(visit, async () => {
    if (ids.length > ORDERS_MAX) throw new Problem(422, { detail: `at most ${ORDERS_MAX} orders can be printed at once` });
    /** @type {string[]} */
    const leftOut = [];
    const read = async (/** @type {string} */ id) => {
      try {
        const { order, lines } = await nextParcel(id, location);
        const packed = lines.map(({ line, quantity }) => ({ ...order.lines[line - 1], quantity }));
        return [{ order, lines: packed, contact: isList ? null : await readContact(id) }];
      } catch (error) {
        if (!(error instanceof Problem && [404, 409].includes(error.status))) throw error;
        leftOut.push(`Order ${id} is left out. ${explain(error)}`);
        return [];
      }
    };
    const all = (await Promise.all(ids.map(read))).flat();
    const other = h("a", { href: link(isList ? "packing/slips" : "packing/list", { location, orders }) }, isList ? "Packing slips" : "Pick list");
    patch(visit.root,
      heading(isList ? "Pick list" : "Packing slips", h("div", { class: "actions" },
        buttons(h("a", { href: link("packing", { location }) }, "Back to the queue"), other, button("Print", () => window.print(), "primary")))),
      leftOut.map((text) => h("p", { class: "warn unprinted", role: "alert" }, text)),
      isList ? pickList(all, location) : all.map(slip));
  });
}

/** @param {Packing[]} all @param {string | undefined} location */
function pickList(all, location) {
  const wanted = all.flatMap(({ order, lines }) => lines.map((line) => ({ ...line, id: order.id })));
  const bySku = [...Map.groupBy(wanted, ({ sku, name }) => sku ?? name ?? "")];
  bySku.sort(([one], [other]) => one.localeCompare(other, undefined, { numeric: true }));
  return h("section", { class: "card sheet", "aria-label": "Pick list" },
    h("h2", {}, `To pick${location ? ` at ${location}` : ""}, for ${count(all.length, "order")}`),
    h("small", {}, minute(new Date().toISOString())),
    table(bySku, ([sku]) => sku, [
      { title: "Item", cell: ([sku, [line]]) => [h("b", {}, h("bdi", {}, sku)), line.sku && h("small", {}, h("bdi", {}, line.name))] },
      { title: "Units", numeric: true, cell: ([, lines]) => h("b", {}, number(lines.reduce((sum, line) => sum + line.quantity, 0))) },
      { title: "For", cell: ([, lines]) => lines.map(({ id, quantity }) => `${id} × ${number(quantity)}`).join(", ") },
    ]));
}

/** It has no prices, since the parcel may be a present. @param {Packing} packing */
function slip({ order: { id, delivery, parcels, lines: ordered }, lines, contact }) {
  const isPartial = ordered.some((line) => line.shipped + line.removed < line.quantity);
  return h("section", { class: "card sheet", "aria-label": `Packing slip ${id}` },
    h("header", {}, h("h2", {}, `Order ${id}`, parcels.length > 1 && `, parcel ${parcels.length}`), barcode(id)),
    contact && contact !== "erased" && postalAddress(contact),
    delivery && h("p", {}, h("bdi", {}, [delivery.method, delivery.pickup_point].filter(Boolean).join(" · "))),
    table(lines, ({ line }) => line, [
      { title: "SKU", cell: ({ sku }) => h("bdi", {}, sku) },
      { title: "Item", cell: ({ name, metadata }) => [h("bdi", {}, name), pairs(metadata)] },
      { title: "Units", numeric: true, cell: ({ quantity }) => h("b", {}, number(quantity)) },
    ]),
    isPartial && h("p", {}, "The rest of the order follows in another parcel."));
}
