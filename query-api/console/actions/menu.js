// A button for each action that the server offers. Which are offered is not decided here.

/** @import { Asker } from "./ask.js" */
/** @import { Offers } from "../types.js" */
import { h } from "../dom.js";
import { button, buttons } from "../parts.js";
import { ask } from "./ask.js";
import * as changes from "./changes.js";
import * as payments from "./payments.js";
import * as shipments from "./shipments.js";

/**
 * The action's name, its label and its dialog. One that ends the order's present wait is put first,
 * and the rare ones go under "More".
 * @type {[string, string, Asker, {ends?: string, isRare?: boolean}?][]}
 */
const BUTTONS = [
  ["review", "Approve", payments.review("approve"), { ends: "review" }],
  ["review", "Reject", payments.review("reject")],
  ["confirm", "Confirm payment", payments.confirm, { ends: "payment", isRare: true }],
  ["sandbox", "Answer challenge", payments.sandbox, { ends: "buyer" }],
  ["dispatch", "Dispatch", shipments.dispatch(), { ends: "warehouse" }],
  ["deliver", "Mark delivered", shipments.deliver, { ends: "carrier" }],
  ["settle", "Settle refund", payments.settle, { ends: "refund" }],
  ["edit", "Edit", changes.edit],
  ["return", "Take a return", shipments.takeReturn, { ends: "return" }],
  ["refund", "Refund", payments.refund],
  ["cancel", "Cancel order", changes.cancel],
  ["unaccept", "Stop picking", shipments.unaccept],
  ["accept", "Start picking", shipments.accept, { isRare: true }],
  ["contact", "Change contact", changes.contact, { isRare: true }],
  ["replace", "Send again", changes.replace, { isRare: true }],
  ["return_request", "Expect a return", shipments.requestReturn, { isRare: true }],
  ["close_return_requests", "Stop waiting for return", shipments.closeReturnRequests, { isRare: true }],
  ["reroute", "Reroute", shipments.reroute, { isRare: true }],
  ["fail", "Report missing units", shipments.fail, { isRare: true }],
  ["lose", "Mark lost", shipments.lose, { isRare: true }],
  ["retry", "Try another card", payments.retry, { isRare: true }],
  ["decline", "Record a decline", payments.decline, { isRare: true }],
  ["chargeback", "Record a chargeback", payments.chargeback, { isRare: true }],
  ["erase", "Erase personal data", changes.erase, { isRare: true }],
];
/** With no more actions than this, none is put away. */
const SHOWN_MAX = 5;

/** @param {Offers} seen */
export function actionButtons(seen) {
  const { order, actions } = seen;
  const places = shipments.heldAt(order);
  const offered = BUTTONS.filter(([name]) => actions.some((offer) => offer.name === name)).flatMap(([name, label, asker, look = {}]) =>
    name === "dispatch" && places.length > 1
      ? places.map((place) => ({ name, label: `${label} from ${place}`, asker: shipments.dispatch(place), ...look }))
      : { name, label, asker, ...look });
  const draw = (/** @type {(typeof offered)[0]} */ { name, label, asker, ends }) =>
    button(label, () => ask(order.id, name, asker, { seen }), ends === order.waiting_for ? "primary" : undefined);
  const rare = offered.filter(({ isRare, ends }) => offered.length > SHOWN_MAX && isRare && ends !== order.waiting_for);
  return h("div", { class: "actions" },
    buttons(offered.filter((one) => !rare.includes(one)).map(draw)),
    rare.length > 0 && h("details", { class: "more" }, h("summary", {}, "More"), buttons(rare.map(draw))));
}
