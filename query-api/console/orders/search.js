// One box for everything: it asks the API each way that the words could be meant.

/** @import { Listing, Order, Params, Stock, Visit } from "../types.js" */
import { Problem, get, path } from "../api.js";
import { h, patch } from "../dom.js";
import { customerLink, link, orderLink } from "../links.js";
import { keepFresh } from "../live.js";
import { card, empty, heading, paged } from "../parts.js";
import { may } from "../session.js";
import { ordersTable } from "./list.js";

const SHOWN = 10;
const NOTHING = { items: [], next: null };

/** Words that cannot be an order's number or a SKU are refused, which here means that nothing has them. @param {unknown} error */
function asNothing(error) {
  if (error instanceof Problem && (error.status === 422 || error.code === "order_not_found")) return NOTHING;
  throw error;
}

/** As it was typed, or else in one case. @param {string} typed @param {string | undefined} view @returns {Promise<Listing<Order>>} */
async function withNumber(typed, view) {
  for (const id of new Set([typed, typed.toUpperCase(), typed.toLowerCase()])) {
    const found = await get(path`orders/${id}`, { view }).then((order) => ({ items: [order], next: null }), asNothing);
    if (found.items.length) return found;
  }
  return NOTHING;
}

/** @param {Visit} visit */
export function showSearch(visit) {
  const { q = "", view, after } = visit.params;
  /** @returns {Promise<Listing<Order>>} */
  const orders = (/** @type {Params} */ filter) => get("orders", { limit: SHOWN, view, ...filter }).catch(asNothing);
  const number = q.replace(/^#/, "");
  keepFresh(visit, async () => {
    /** @type {[Listing<Order>, Listing<Order>, Listing<Order>, Listing<Order>, Listing<Stock>]} */
    const [byNumber, byEmail, byCustomer, byTracking, stock] = !q ? [NOTHING, NOTHING, NOTHING, NOTHING, NOTHING] : await Promise.all([
      /^\w/.test(number) ? withNumber(number, view) : NOTHING,
      q.includes("@") && may("getContact") ? orders({ email: q, after, limit: 50 }) : NOTHING,
      orders({ customer_id: q }),
      orders({ tracking: q }).then((found) => (found.items.length ? found : orders({ tracking: q.toUpperCase().replaceAll(" ", "") }))),
      may("listStock") ? get("stock", { prefix: q, view, limit: SHOWN }).catch(asNothing) : NOTHING,
    ]);
    const skus = stock.items.map(({ sku }) => sku);
    const sku = skus.length === 1 ? skus[0] : q;
    const bySku = q ? await orders({ sku }) : NOTHING;
    const found = [byNumber, byEmail, byCustomer, byTracking, bySku].flatMap(({ items }) => items);
    if (visit.signal.aborted) return true;
    if (new Set(found.map(({ id }) => id)).size === 1 && byNumber.items.length + byTracking.items.length > 0 && !skus.length) {
      location.replace(orderLink(found[0].id));
      return true;
    }
    /** @param {string} title @param {Listing<Order>} page @param {string} [all] */
    const group = (title, { items }, all) => items.length > 0 && card(title, all && h("a", { href: all }, "All"), ordersTable(items));
    patch(visit.root, heading(`Search for “${q}”`),
      group("With this number", byNumber),
      (byEmail.items.length > 0 || byEmail.next !== null || after) && card("With this e-mail address", null, paged(byEmail, ordersTable)),
      group("Of this customer", byCustomer, customerLink(q)),
      group("With this tracking number", byTracking),
      group(`With the SKU ${sku}`, bySku, link("orders", { sku })),
      skus.length > 0 && card("SKUs", h("a", { href: link("stock", { sku: q }) }, "Their stock"),
        h("ul", { class: "rows" }, skus.map((name) => h("li", {}, h("a", { href: link("orders", { sku: name }), class: "id" }, name))))),
      !found.length && !skus.length && empty("Nothing matches. A SKU can be found by its start; anything else must be whole.",
        q.includes("@") && !may("getContact") && " This key cannot search by e-mail address."));
    return false;
  });
}
