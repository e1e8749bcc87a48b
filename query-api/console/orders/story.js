// What happened to an order, in words for someone who has to explain it to the buyer.

/** @import { LogEvent, Order, Units } from "../types.js" */
import { h } from "../dom.js";
import { money } from "../money.js";
import { lineName, minute, number, phrase } from "../words.js";
import { RULES } from "./saga.js";

/** Steps that only pass work from one service to the next. The lanes show them. */
const UNTOLD = [
  "NumberTaken", "CustomerOrdered", "StockAllocated", "StockDispatched", "StockRejected", "StockReleased", "EditStockReserved",
  "EditStockRejected", "EditStockReleased", "RemovedStockReleased", "PaymentSucceeded", "PaymentDeferred", "PaymentAbandoned",
  "PaymentAdjusted", "VoidRequested", "ShipmentRequested", "ShipmentEditRefused", "ShipmentCancelled", "OrderShipped",
];

/** @type {Record<string, string>} */
export const REASONS = {
  out_of_stock: "there was not enough stock",
  fraud: "it was refused as likely fraud",
  payment_declined: "the payment was declined",
  payment_expired: "it was not paid in time",
  shipment_failed: "the warehouse could not ship it",
  requested: "someone asked for that",
};

/** @type {Record<string, string>} */
const MAILS = {
  created: "that the order was received", paid: "that the order is paid", confirmed: "that the order is confirmed",
  dispatched: "that a parcel has left", cancelled: "that the order is cancelled", refunded: "about a refund",
  lapsed: "that another payment is needed", backordered: "that some units are backordered", edited: "about the edit",
  unavailable: "that some units cannot be shipped", returned: "that a return has arrived",
};

/** @param {LogEvent[]} events @param {Order} order */
export function storyList(events, order) {
  return h("ol", { class: "rows story" }, events.map((event) => {
    const text = !UNTOLD.includes(event.type) && tell(event, order);
    return text && h("li", { "data-key": event.id }, h("span", { class: "grows" }, text),
      h("small", {}, minute(event.recorded_at), !event.caused_by && ` · ${event.actor}`));
  }));
}

/** @param {LogEvent} event @param {Order} order @returns {string | false} */
function tell({ type, data }, { currency, lines }) {
  const sum = data.amount === undefined ? "" : money(data.amount, currency);
  const why = data.reason ?? data.detail ?? data.note;
  const said = why ? ` (${why})` : "";
  const goods = (/** @type {Units[]} */ list) => list.map(({ line, quantity }) =>
    `${number(quantity)} × ${lines[line - 1] ? lineName(lines[line - 1]) : `line ${line}`}`).join(", ");
  const document = data.invoice ?? data.credit_note;
  switch (type) {
    case "OrderCreated": return `The order was placed, for ${money(data.total, currency)}.`;
    case "OrderImported": return `The order was imported as ${data.past.status}, for ${money(data.terms.total, currency)}.`;
    case "StockReserved": return "Its stock was reserved.";
    case "StockBackordered": return `Backordered: ${goods(data.lines)}.`;
    case "BackorderFilled": return `Stock arrived for ${goods(data.allocations)}.`;
    case "StockRerouted": return `It will leave from ${data.to} instead of ${data.from}.`;
    case "StockReturned": return data.items.length > 0 && "The returned units went back on sale.";
    case "FraudCleared": return data.rule === "review" && `It was approved on review${said}.`;
    case "FraudHeld": return `It was held for review: ${RULES[data.rule].toLowerCase()}.`;
    case "FraudRejected": return `It was rejected: ${RULES[data.rule].toLowerCase()}${said}.`;
    case "PaymentRequested": return data.method === "card" ? `The card was asked for ${sum}.` : `A payment of ${sum} is awaited.`;
    case "ChargeRequested": return `Another card was asked for ${sum}.`;
    case "ChargeChallenged": return "The bank asked the buyer to confirm the payment.";
    case "ChargeDeclined": return `The card was declined${said}.`;
    case "ChargeVoided": return "The attempt on the card was cancelled, and any hold released.";
    case "PaymentAuthorised": return `${sum} was held on the card.`;
    case "CaptureRequested": return `The shop asked to take ${sum} of the hold.`;
    case "HoldLapsed": return "The hold on the card lapsed.";
    case "PaymentReceived": return `${sum} was received${data.tender ? ` by ${data.tender}` : ""}${data.reference ? ` (${data.reference})` : ""}.`;
    case "PaymentDeadlinePassed": return "The time to pay ran out.";
    case "PaymentFailed": return `It went no further, because ${REASONS[data.reason]}.`;
    case "DebtIncurred": return `${sum} is due by ${minute(data.due_at)}.`;
    case "DebtCredited": return `${sum} was taken off what is due.`;
    case "BalanceCleared": return "Nothing more is due.";
    case "RefundRequested": return data.amount > 0 && `A refund of ${sum} was decided${said}.`;
    case "PaymentRefunded": return data.settled ? `${sum} was paid back elsewhere (${data.reference}).` : `${sum} went back to the card.`;
    case "RefundFailed": return `The gateway refused a refund${said}.`;
    case "RefundReversed": return `A refund of ${sum} failed later, and is owed again${said}.`;
    case "RefundWaived": return `${sum} is no longer owed, because the buyer has had it back another way.`;
    case "RefundReinstated": return `${sum} is owed to the buyer again.`;
    case "PaymentChargedBack": return `The buyer's bank took back ${sum} (${data.reference}).`;
    case "ChargebackReversed": return `The shop won the dispute, and got ${sum} back.`;
    case "OrderConfirmed": return "The order was confirmed, and may be shipped before it is paid.";
    case "OrderPaid": return "The order is paid in full.";
    case "PickingStarted": return "The warehouse started picking it.";
    case "PickingAbandoned": return "The warehouse stopped picking it.";
    case "ShipmentDispatched": return `Parcel ${data.parcel} left with ${goods(data.lines)}.`;
    case "LinesFulfilled": return `Handed over with no parcel: ${goods(data.lines)}.`;
    case "ShipmentDelivered": return `Parcel ${data.parcel} arrived.`;
    case "ParcelLost": return `Parcel ${data.parcel} was given up as lost${said}.`;
    case "OrderDelivered": return "Everything has arrived.";
    case "ShipmentAmended": return !data.edit && `Taken off the order: ${goods(data.removed)}${said}.`;
    case "ShipmentFailed": return `The warehouse cannot ship what is left${said}.`;
    case "CancellationRequested": return `A cancellation was asked for${said}.`;
    case "CancellationRefused": return "It was too late to cancel, because everything had left.";
    case "OrderCancelled": return `The order was cancelled, because ${REASONS[data.reason]}${data.detail ? ` (${data.detail})` : ""}.`;
    case "EditRequested": return `An edit was asked for${said}.`;
    case "OrderEdited": {
      const added = data.add.map((/** @type {Units} */ { quantity }, /** @type {number} */ index) => ({ line: data.first_line + index, quantity }));
      const parts = [data.remove.length > 0 && `removed ${goods(data.remove)}`, added.length > 0 && `added ${goods(added)}`];
      return `The edit ${parts.filter(Boolean).join(", and ")}. The total is now ${money(data.total, currency)}.`;
    }
    case "EditRefused": return `The edit was refused: ${phrase(data.reason).toLowerCase()}${data.detail ? ` (${data.detail})` : ""}.`;
    case "ReturnRequested": return `The buyer is sending back ${goods(data.lines)}${said}.`;
    case "ReturnRequestsClosed": return "The return is no longer expected.";
    case "ReturnReceived": return `Came back: ${goods(data.lines)}${said}.`;
    case "OrderReplaced": return `It is being sent again as order ${data.by}.`;
    case "OrderContactChanged": return "The contact was changed.";
    case "OrderContactErased": return `Its personal data was erased${data.billing_kept ? ", but for the buyer on the invoice" : ""}.`;
    case "InvoiceIssued": return `Invoice ${document.series}-${document.number} was issued, for ${sum}.`;
    case "CreditNoteIssued": return `Credit note ${document.series}-${document.number} was issued, for ${sum}.`;
    case "NotificationSent": return `The buyer was mailed ${MAILS[data.occasion] ?? ""}.`;
    default: return `${phrase(type)}.`;
  }
}
