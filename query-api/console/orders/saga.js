// Reads an order's history as a story: who did each step, why, and which steps undo others.

/** @import { LogEvent, Owners } from "../types.js" */
import { money } from "../money.js";
import { count, phrase, units } from "../words.js";

/**
 * @typedef {object} Step
 * @property {LogEvent} event
 * @property {LogEvent[]} bookkeeping Events of its commit that only keep a counter.
 * @property {string} service
 * @property {string} lane Its service, or `other` for a stream that no service has declared.
 * @property {string} title
 * @property {string} detail
 * @property {"step" | "hold" | "failure" | "compensation"} kind
 * @property {Step | undefined} cause
 * @property {number} moment The last position of its commit. The order never stood between two.
 */

/** The service that must act to end each wait. @type {Record<string, string>} */
export const AWAITED = {
  stock: "inventory",
  screening: "fraud",
  review: "fraud",
  payment: "payment",
  buyer: "payment",
  restock: "inventory",
  warehouse: "shipping",
  carrier: "shipping",
  return: "shipping",
  cancellation: "order",
  refund: "payment",
};

const FAILURES = [
  "StockRejected", "FraudRejected", "PaymentFailed", "ShipmentFailed", "RefundFailed", "CancellationRefused",
  "ChargeDeclined", "HoldLapsed", "RefundReversed", "PaymentChargedBack", "EditStockRejected", "ShipmentEditRefused", "ParcelLost",
];
const COMPENSATIONS = [
  "StockReleased", "PaymentAbandoned", "ShipmentCancelled", "OrderCancelled", "VoidRequested", "ChargeVoided", "DebtCredited",
  "EditStockReleased", "EditRefused",
];

/** @type {Record<string, string>} */
export const RULES = {
  none: "No rule objected",
  block_list: "On the block list",
  amount: "Over the limit",
  velocity: "Too many orders",
  all: "Every order is checked",
  review: "On review",
  review_deadline: "Not reviewed in time",
};

/** @param {LogEvent[]} events The history, in log order. @param {Owners} owners @param {string} currency */
export function tell(events, owners, currency) {
  const ends = new Map(events.map((event) => [event.commit, event.position]));
  const counters = events.filter((event) => !owners.has(event.stream.split("-")[0]));
  /** @type {Map<string, Step>} */
  const steps = new Map();
  for (const event of events.filter((event) => !counters.includes(event))) {
    const category = event.stream.split("-")[0];
    const owner = owners.get(category);
    const cause = steps.get(event.caused_by ?? "");
    steps.set(event.id, {
      event,
      bookkeeping: counters.filter(({ commit }) => commit === event.commit),
      service: owner ?? category,
      lane: owner ?? "other",
      title: phrase(event.type),
      detail: owner ? detailOf(event, currency) : phrase(category),
      kind: owner ? kindOf(event, cause, events) : "step",
      cause,
      moment: ends.get(event.commit) ?? event.position,
    });
  }
  return [...steps.values()];
}

/** @param {LogEvent} event @param {Step | undefined} cause @param {LogEvent[]} events @returns {Step["kind"]} */
function kindOf({ type, data }, cause, events) {
  if (FAILURES.includes(type)) return "failure";
  if (type === "FraudHeld" || type === "ChargeChallenged") return "hold";
  if (type === "CreditNoteIssued") return cause?.kind ?? "step";
  if (COMPENSATIONS.includes(type)) return "compensation";
  if (type !== "RefundRequested" && type !== "PaymentRefunded") return "step";
  // A refund that a person asked for is ordinary business. One that the saga began undoes a charge.
  const undoesCharge = events.some((asked) =>
    asked.type === "RefundRequested" && asked.data.refund_id === data.refund_id && asked.data.cause !== "requested");
  return undoesCharge ? "compensation" : "step";
}

/** @param {LogEvent} event @param {string} currency @returns {string} */
function detailOf({ type, data }, currency) {
  switch (type) {
    case "OrderCreated":
      return `${count(data.lines.length, "line")}, ${money(data.total, currency)}`;
    case "OrderImported":
      return `${phrase(data.past.status)}, ${money(data.terms.total, currency)}`;
    case "OrderCancelled":
    case "PaymentFailed":
      return phrase(data.reason);
    case "StockRejected":
    case "EditStockRejected":
      return `Short of ${data.short.map((/** @type {{sku: string}} */ { sku }) => sku).join(", ")}`;
    case "StockReleased":
      return data.items.length ? `${units(data.items)} back on sale` : "Nothing was held";
    case "StockAllocated":
    case "BackorderFilled":
      return `${units(data.allocations)} held`;
    case "StockRerouted":
      return `${units(data.lines)} from ${data.from} to ${data.to}`;
    case "ShipmentDispatched":
      return `Parcel ${data.parcel}, ${units(data.lines)}`;
    case "EditRequested":
      return `${units(data.remove)} off, ${units(data.add)} on`;
    case "OrderEdited":
      return `Now ${money(data.total, currency)}`;
    case "EditRefused":
      return phrase(data.reason);
    case "OrderReplaced":
      return `By order ${data.by}`;
    case "ParcelLost":
    case "ShipmentDelivered":
      return `Parcel ${data.parcel}`;
    case "InvoiceIssued":
    case "CreditNoteIssued": {
      const { series, number } = data.invoice ?? data.credit_note;
      return `${series}-${number}`;
    }
    case "NotificationSent":
      return phrase(data.occasion);
  }
  if (data.rule) return RULES[data.rule] ?? phrase(data.rule);
  if (data.amount !== undefined) return money(data.amount, currency);
  const goods = data.items ?? data.lines;
  return data.reason ?? data.detail ?? (goods ? units(goods) : "");
}
