// What a person can do to an order. Each action is offered only while the order invites it; the
// API still has the last word, and its refusal is shown in the dialog.

/** @import { Command } from "./dialog.js" */
/** @import { Line, Order } from "./types.js" */
import { path } from "./api.js";
import { lineName } from "./details.js";
import { confirmCommand } from "./dialog.js";
import { h } from "./dom.js";
import { money, parseAmount, plain } from "./money.js";
import { button, checkbox, field, input } from "./parts.js";
import { number } from "./words.js";

/** @param {Order} order */
export function actionsFor(order) {
  const { status, waiting_for: wait, payment } = order;
  const open = ["pending", "confirmed", "paid", "partially_shipped"].includes(status);
  const takesMoney = status === "pending" ? wait === "payment" && payment.method === "external" : payment.due > 0;
  /** @param {string} label @param {(order: Order) => Command} command @param {string} [look] */
  const offer = (label, command, look) => button(label, () => confirmCommand(command(order)), look);
  return [
    wait === "review" && [offer("Approve", approve, "primary"), offer("Reject", reject)],
    takesMoney && offer("Confirm payment", confirmPayment, wait === "payment" ? "primary" : undefined),
    wait === "warehouse" && offer("Dispatch", dispatch, "primary"),
    wait === "restock" && order.lines.some((line) => line.sku && outstanding(line)) && offer("Dispatch", dispatch),
    order.parcels.some((parcel) => !parcel.delivered_at) && offer("Mark delivered", deliver),
    order.lines.some(returnable) && offer("Return", takeBack),
    status !== "pending" && payment.due + payment.authorised === 0 && refundable(order) > 0 && offer("Refund", refund),
    payment.refund_due > 0 && offer("Settle refund", settle),
    open && !["cancellation", "carrier"].includes(wait ?? "") && offer("Cancel order", cancel),
  ];
}

const outstanding = (/** @type {Line} */ line) =>
  line.quantity - line.shipped - (line.removed ?? 0) - (line.backordered ?? 0);
const returnable = (/** @type {Line} */ line) => (line.ships === false ? 0 : line.shipped - line.returned);
const refundable = (/** @type {Order} */ { payment }) =>
  payment.paid - payment.refunded - payment.refund_due - payment.charged_back;

/** @param {Order} order @returns {Command} */
function approve({ id, total, currency }) {
  return {
    title: `Approve order ${id}?`,
    effect: `It goes on to payment, for ${money(total, currency)}.`,
    fields: input("Note (optional)", "note"),
    verb: "Approve",
    done: "Order approved.",
    request: ({ note }) => [path`screenings/${id}/review`, { decision: "approve", note }],
  };
}

/** @param {Order} order @returns {Command} */
function reject({ id }) {
  return {
    title: `Reject order ${id}?`,
    effect: "It is cancelled as fraud. Its stock is released, and anything paid is due back.",
    fields: input("Note (optional)", "note"),
    verb: "Reject",
    done: "Order rejected.",
    grave: true,
    request: ({ note }) => [path`screenings/${id}/review`, { decision: "reject", note }],
  };
}

/** @param {Order} order @returns {Command} */
function cancel({ id }) {
  return {
    title: `Cancel order ${id}?`,
    effect: "Whatever has not left goes back on sale, and what was paid for it is due back.",
    fields: input("Reason (optional)", "reason"),
    verb: "Cancel order",
    done: "Cancellation requested.",
    grave: true,
    request: ({ reason }) => [path`orders/${id}/cancel`, { reason }],
  };
}

/** @param {Order} order @returns {Command} */
function dispatch({ id, lines }) {
  return {
    title: `Dispatch a parcel of order ${id}`,
    effect: "Record what is leaving. Anything held back can follow in another parcel.",
    fields: [
      input("Carrier (optional)", "carrier"),
      input("Tracking number (optional)", "tracking"),
      unitFields(lines, outstanding, true),
    ],
    verb: "Dispatch",
    done: "Parcel dispatched.",
    request: (form) =>
      [path`shipments/${id}/dispatch`, { carrier: form.carrier, tracking: form.tracking, lines: units(lines, form) }],
  };
}

/** @param {Order} order @returns {Command} */
function deliver({ id, parcels }) {
  const options = parcels.filter((parcel) => !parcel.delivered_at).map(({ parcel, tracking }) =>
    h("option", { value: parcel }, `Parcel ${parcel}`, tracking && ` (${tracking})`));
  return {
    title: `Mark a parcel of order ${id} delivered`,
    effect: "The order is delivered once everything has left and every parcel has arrived.",
    fields: field("Parcel", h("select", { name: "parcel" }, options)),
    verb: "Mark delivered",
    done: "Delivery recorded.",
    request: ({ parcel }) => [path`shipments/${id}/deliver`, { parcel: Number(parcel) }],
  };
}

/** @param {Order} order @returns {Command} */
function takeBack({ id, lines }) {
  return {
    title: `Record a return for order ${id}`,
    effect: "Record what has come back. No money moves: refund it separately.",
    fields: [unitFields(lines, returnable, false), checkbox("Put these units back on sale", "restock", true)],
    verb: "Record the return",
    done: "Return recorded.",
    request: (form) => {
      const back = units(lines, form).map((some) => ({ ...some, restock: Boolean(form.restock) }));
      return [path`shipments/${id}/return`, { lines: back }];
    },
  };
}

/** @param {Order} order @returns {Command} */
function refund(order) {
  const { id, currency, lines, payment } = order;
  const how = payment.method === "card" ? "It goes back to the card." : "It shows as due until you settle it.";
  return {
    title: `Refund order ${id}`,
    effect: `Up to ${money(refundable(order), currency)} can be refunded. ${how}`,
    fields: [
      input(`Amount (${currency})`, "amount", { inputmode: "decimal" }),
      lines.some((line) => line.shipped) &&
        h("details", {}, h("summary", {}, "Or refund units at their value"), unitFields(lines, (line) => line.shipped, false)),
      input("Reason (optional)", "reason"),
    ],
    verb: "Refund",
    done: "Refund requested.",
    grave: true,
    request: (form) => {
      const byUnits = lines.some((line) => typedUnits(line, form));
      if (byUnits && form.amount) throw new RangeError("enter an amount or units, not both");
      const what = byUnits ? { lines: units(lines, form) } : { amount: upTo(refundable(order), form.amount, currency) };
      return [path`payments/${id}/refund`, { ...what, reason: form.reason }];
    },
  };
}

/** @param {Order} order @returns {Command} */
function confirmPayment({ id, currency, payment }) {
  return {
    title: `Confirm a payment for order ${id}`,
    effect: "Record money that has arrived elsewhere. The same reference counts once.",
    verb: "Confirm payment",
    done: "Payment recorded.",
    ...transfer(path`payments/${id}/confirm`, payment.due, currency),
  };
}

/** @param {Order} order @returns {Command} */
function settle({ id, currency, payment: { refund_due } }) {
  return {
    title: `Settle a refund for order ${id}`,
    effect: "Record money that you have paid back elsewhere. No money moves here.",
    verb: "Settle refund",
    done: "Refund settled.",
    ...transfer(path`payments/${id}/settle`, refund_due, currency, refund_due),
  };
}

/**
 * @param {string} route @param {number} due @param {string} currency
 * @returns {Pick<Command, "fields" | "request">}
 */
function transfer(route, due, currency, most = Infinity) {
  return {
    fields: [
      input(`Amount (${currency})`, "amount", { inputmode: "decimal", required: true, value: plain(due, currency) }),
      input("Reference", "reference", { required: true }),
    ],
    request: ({ amount, reference }) => [route, { amount: upTo(most, amount, currency), reference }],
  };
}

/**
 * The API would refuse too much as well, but it names its limit in minor units.
 * @param {number} most @param {string | undefined} typed @param {string} currency
 */
function upTo(most, typed, currency) {
  const amount = parseAmount(typed ?? "", currency);
  if (amount > most) throw new RangeError(`the amount can be ${money(most, currency)} at most`);
  return amount;
}

/** @param {Line[]} lines @param {(line: Line) => number} most @param {boolean} filled */
function unitFields(lines, most, filled) {
  return h("fieldset", {}, h("legend", {}, "Units"), lines.filter(most).map((line) =>
    input(`${lineName(line)} (of ${number(most(line))})`, `line-${line.line}`,
      { type: "number", min: 0, max: most(line), value: filled && most(line), placeholder: 0 })));
}

/** @param {Line} line @param {Record<string, string>} form */
function typedUnits(line, form) {
  return Number(form[`line-${line.line}`] ?? 0);
}

/** @param {Line[]} lines @param {Record<string, string>} form */
function units(lines, form) {
  const chosen = lines.map((line) => ({ line: line.line, quantity: typedUnits(line, form) })).filter((some) => some.quantity);
  if (!chosen.length) throw new RangeError("enter at least one unit");
  return chosen;
}
