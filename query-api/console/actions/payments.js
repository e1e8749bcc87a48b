// The actions on an order's money.

/** @import { Asker } from "./ask.js" */
import { amountField, readAmount, readUnits, unitFields } from "../fields.js";
import { money } from "../money.js";
import { checkbox, input, select } from "../parts.js";

const reference = () => input("Reference", "reference", { required: true });

/** @type {Asker} */
export function refund(order, { amount_max: most = 0, lines = [], shipping }) {
  const { id, currency } = order;
  const items = lines.length > 0 || shipping;
  return {
    title: `Refund order ${id}`,
    effect: order.allocations.length > 0 || order.lines.some((line) => line.backordered > 0)
      ? "What has not left will still be sent. To give that money back, edit or cancel the order instead."
      : `Up to ${money(most, currency)} can be refunded as an amount.`,
    fields: [
      unitFields("Units that have left", order, lines),
      shipping && checkbox("Refund the shipping", "shipping", false),
      most > 0 && amountField(items ? "Or an amount" : "Amount", "amount", currency),
      input("Reason (optional)", "reason"),
    ],
    verb: "Refund",
    done: "Refund requested.",
    grave: true,
    body(form) {
      const units = readUnits(form, order, lines);
      const byItems = units.length > 0 || Boolean(form.shipping);
      if (byItems === Boolean(form.amount)) throw new RangeError(items ? "choose either what to refund, or an amount" : "enter an amount");
      const what = byItems
        ? { lines: units.length ? units : undefined, shipping: Boolean(form.shipping) }
        : { amount: readAmount(form.amount, currency) };
      return { ...what, reason: form.reason };
    },
  };
}

/** @type {Asker} */
export function confirm({ id, currency, payment: { due } }) {
  return {
    title: `Confirm a payment for order ${id}`,
    effect: "Record money that has arrived elsewhere. The same reference counts once.",
    fields: [amountField("Amount", "amount", currency, { value: due, required: true }), reference(), input("Paid by (optional, such as cash)", "tender")],
    verb: "Confirm payment",
    done: "Payment recorded.",
    body: (form) => ({ amount: readAmount(form.amount, currency), reference: form.reference, tender: form.tender }),
    warning(form) {
      const amount = readAmount(form.amount, currency);
      return amount !== due && `${money(amount, currency)} is ${amount > due ? "more" : "less"} than the ${money(due, currency)} that is due.`;
    },
  };
}

/** @type {Asker} */
export function settle({ id, currency, payment: { refunds } }, { amount_max: most }) {
  const owed = refunds.filter((part) => part.owed > 0);
  /** @type {[string | number, string][]} */
  const options = owed.map((part) => [part.refund_id, `Refund ${part.refund_id}: ${money(part.owed, currency)} (${part.tender})`]);
  return {
    title: `Settle a refund for order ${id}`,
    effect: "Record money that you have paid back elsewhere. The same reference counts once.",
    fields: [
      amountField("Amount", "amount", currency, { value: most, required: true }),
      reference(),
      owed.length > 1 && select("For", "refund", [["", "Whichever is owed"], ...options]),
    ],
    verb: "Settle refund",
    done: "Refund settled.",
    body: (form) => ({ amount: readAmount(form.amount, currency), reference: form.reference, refund_id: Number(form.refund) || undefined }),
  };
}

/** @type {Asker} */
export function chargeback({ id, currency, payment: { receipts } }, { amount_max: most }) {
  const tenders = [...new Set(receipts.map(({ tender }) => tender))];
  return {
    title: `Record a chargeback on order ${id}`,
    effect: "Record money that the buyer's bank has taken back. Use the provider's id of the dispute as the reference.",
    fields: [
      amountField("Amount", "amount", currency, { value: tenders.length > 1 ? undefined : most, required: true }),
      reference(),
      tenders.length > 1 && select("Paid by", "tender", tenders.map((tender) => [tender, tender])),
    ],
    verb: "Record the chargeback",
    done: "Chargeback recorded.",
    grave: true,
    body: (form) => ({ amount: readAmount(form.amount, currency), reference: form.reference, tender: form.tender }),
  };
}

/** @type {Asker} */
export function decline({ id }) {
  return {
    title: `Record that the payment of order ${id} was declined?`,
    effect: "The order is cancelled, and its stock goes back on sale.",
    fields: input("Reason (optional)", "reason"),
    verb: "Record the decline",
    done: "Decline recorded.",
    grave: true,
    body: ({ reason }) => ({ reason }),
  };
}

/** @type {Asker} */
export function retry({ id }) {
  return {
    title: `Try another card for order ${id}`,
    effect: "Enter the gateway's token for a card that the buyer has agreed to use, and never the card's number.",
    fields: [input("Card token", "token", { required: true }), input("Gateway's customer (optional)", "customer")],
    verb: "Try the card",
    done: "The card is being tried.",
    body({ token, customer }) {
      if (/^[\d\s-]+$/.test(token)) throw new RangeError("that looks like a card's number, which must not be stored");
      return { token, customer };
    },
  };
}

/** @type {Asker} */
export function sandbox({ id }) {
  return {
    title: `Answer the challenge of order ${id}`,
    effect: "The sandbox has no bank, so you answer for the buyer.",
    fields: select("The buyer", "outcome", [["authenticate", "Passes"], ["fail", "Fails"]]),
    verb: "Answer",
    done: "Challenge answered.",
    body: ({ outcome }) => ({ outcome }),
  };
}

/** @param {"approve" | "reject"} decision @returns {Asker} */
export function review(decision) {
  const approves = decision === "approve";
  return ({ id }) => ({
    title: `${approves ? "Approve" : "Reject"} order ${id}?`,
    effect: approves ? "It goes on to payment." : "It is cancelled as fraud, and its stock goes back on sale.",
    fields: input("Note (optional, and kept for good)", "note"),
    verb: approves ? "Approve" : "Reject",
    done: approves ? "Order approved." : "Order rejected.",
    grave: !approves,
    body: ({ note }) => ({ decision, note }),
  });
}
