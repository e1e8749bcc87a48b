// One customer: their orders, and exporting or erasing what is held on them.

/** @import { Visit } from "../types.js" */
import { ERASURE, stillOpen } from "../actions/changes.js";
import { get, path } from "../api.js";
import { confirmCommand } from "../command.js";
import { notice } from "../dialog.js";
import { h } from "../dom.js";
import { download } from "../download.js";
import { button, buttons, empty, heading } from "../parts.js";
import { may } from "../session.js";
import { count } from "../words.js";
import { listOrders } from "./list.js";

/** @param {Visit} visit */
export function showCustomer(visit) {
  const { id, params } = visit;
  const results = h("div", {}, empty("Loading…"));
  visit.root.replaceChildren(heading(`Customer ${id}`, !params.view && h("div", { class: "actions" }, buttons(
    may("exportCustomer") && button("Export their data", () => download(`customer-${id}.json`, exported(id))),
    may("eraseCustomer") && button("Erase their data", () => erase(id))))), results);
  listOrders({ ...visit, root: results }, { customer_id: id }, true, "This customer has no orders.");
}

/** @param {string} id */
async function exported(id) {
  const orders = [];
  for (let after; after !== null;) {
    /** @type {{orders: object[], next: number | null}} */
    const part = await get(path`customers/${id}/export`, { after, limit: 200 });
    orders.push(...part.orders);
    after = part.next;
  }
  return new Blob([JSON.stringify({ customer_id: id, orders }, null, 2)], { type: "application/json" });
}

/** @param {string} id */
function erase(id) {
  confirmCommand({
    title: `Erase the personal data of customer ${id}?`,
    effect: `${ERASURE.effect} Orders that are still open are left, and listed.`,
    fields: ERASURE.fields(),
    verb: "Erase",
    done: "Erasure recorded.",
    grave: true,
    requests: (form) => [{ route: path`customers/${id}/erase`, body: ERASURE.body(form) }],
    after: ([{ body, answer: { erased, still_open } }]) => notice(
      h("p", {}, `Erased for ${count(erased.length, "order")}`, Reflect.get(body, "keep_billing") && ", but for the name and address on invoices", "."),
      still_open.length > 0 && stillOpen(still_open)),
  });
}
