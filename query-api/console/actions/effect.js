// What an action would do to an order's money, from the server's preview of it.

/** @import { Order, Preview } from "../types.js" */
import { h } from "../dom.js";
import { money } from "../money.js";
import { STATUSES, phrase } from "../words.js";

/** Throws a RangeError if it would come to nothing. @param {Order} before @param {Preview} preview */
export function effectOf(before, { events, order: after }) {
  const amount = (/** @type {number} */ sum) => money(sum, after.currency);
  const of = (/** @type {string} */ type) => events.filter((event) => event.type === type).map(({ data }) => data);
  const [refused, short] = [of("EditRefused")[0], of("StockRejected")[0] && after.cancellation];
  if (refused || short) throw new RangeError(`${phrase((refused ?? short).reason)}. ${(refused ?? short).detail ?? ""}`.trim());
  if (!events.length) throw new RangeError("this is on record already, so sending it would change nothing");

  const isNew = after.id !== before.id;
  /** @type {[string, string][]} */
  const rows = [];
  /** @param {string} term @param {(order: Order) => number} figure */
  const change = (term, figure) => {
    const [from, to] = [isNew ? 0 : figure(before), figure(after)];
    if (from !== to) rows.push([term, isNew ? amount(to) : `${amount(from)} → ${amount(to)}`]);
  };
  change("Total", (order) => order.total);
  change("Paid", (order) => order.payment.paid);
  change("Due from the buyer", (order) => order.payment.due);
  change("Charged back", (order) => order.payment.charged_back);
  for (const refund of of("RefundRequested")) {
    for (const part of refund.parts ?? [refund]) {
      const term = part.method === "card" ? "Back to the card" : `To pay back elsewhere${part.tender ? ` (${part.tender})` : ""}`;
      if (part.amount > 0) rows.push([term, amount(part.amount)]);
    }
  }
  if (!of("RefundRequested").length) change("Owed to the buyer", (order) => order.payment.refund_due);
  for (const charge of [...of("CaptureRequested"), ...of("ChargeRequested"), ...of("PaymentRequested").filter(({ method }) => method === "card")]) {
    rows.push([charge.capture === "on_dispatch" ? "To hold on the card" : "To charge to the card", amount(charge.amount)]);
  }
  if (of("VoidRequested").length && before.payment.authorised) rows.push(["Hold to release", amount(before.payment.authorised)]);

  return [
    rows.length
      ? h("dl", { class: "effect" }, rows.map(([term, value]) => h("div", {}, h("dt", {}, term), h("dd", {}, value))))
      : h("p", {}, "No money moves."),
    (isNew || after.status !== before.status) &&
      h("p", {}, `The ${isNew ? "new " : ""}order will be ${STATUSES[after.status].toLowerCase()}.`),
  ];
}
