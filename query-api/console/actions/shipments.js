// The actions on an order's goods: picking, parcels and returns.

/** @import { Asker } from "./ask.js" */
/** @import { LogEvent, Order, Parcel, Units } from "../types.js" */
import { get, getAll, path } from "../api.js";
import { h } from "../dom.js";
import { requireUnits, unitFields } from "../fields.js";
import { checkbox, input, select } from "../parts.js";
import { locations } from "../session.js";
import { minute } from "../words.js";
import { preview } from "./ask.js";

const CARRIER = "ciranda.carrier";

/** @param {Order} order */
export function heldAt({ allocations }) {
  return [...new Set(allocations.map(({ location }) => location))];
}

/**
 * The order, and the units that a parcel from this location would hold. It throws if none can leave.
 * @param {string} id @param {string | undefined} location
 * @returns {Promise<{order: Order, lines: Units[]}>}
 */
export async function nextParcel(id, location) {
  const { order } = await preview(id, "dispatch", { location });
  return { order, lines: order.parcels.at(-1)?.lines ?? [] };
}

/** What a slip that is printed already may not say. @param {LogEvent[]} history @param {string[]} places */
function cautions(history, places) {
  const changed = history.findLast(({ type }) => type === "OrderContactChanged");
  return [
    changed && `The contact was changed on ${minute(changed.recorded_at)}. Check that the label is newer.`,
    places.length > 1 && `These units are at ${places.join(" and ")}, and this records one parcel.`,
  ];
}

/** @param {string} [location] @param {() => void} [after] @returns {Asker} */
export function dispatch(location, after) {
  return async (order) => {
    const [{ lines }, history] = await Promise.all([nextParcel(order.id, location), getAll(path`orders/${order.id}/history`)]);
    return {
      title: `Dispatch order ${order.id}${location ? ` from ${location}` : ""}`,
      effect: "Record what is leaving. Anything held back can follow in another parcel.",
      fields: [
        cautions(history, location ? [] : heldAt(order)).map((text) => text && h("p", { class: "warn" }, h("b", {}, text))),
        input("Tracking number (optional)", "tracking", { autocapitalize: "off" }),
        input("Carrier (optional)", "carrier", { value: sessionStorage.getItem(CARRIER) }),
        unitFields("Units in the parcel", order, lines, true),
      ],
      verb: "Dispatch",
      done: `Order ${order.id} dispatched.`,
      body: (form) => ({ tracking: form.tracking, carrier: form.carrier, location, lines: requireUnits(form, order, lines) }),
      warning: async ({ tracking }) => tracking && await get(path`orders/${tracking}`).then(() => true, () => false) &&
        "That is an order's number, and not a tracking number.",
      after([{ body }]) {
        sessionStorage.setItem(CARRIER, Reflect.get(body, "carrier") ?? "");
        after?.();
      },
    };
  };
}

/** @type {Asker} */
export const accept = ({ id }) => ({
  title: `Start picking order ${id}?`,
  effect: "Until a parcel leaves or picking is stopped, it cannot be cancelled, edited or sent to another address.",
  verb: "Start picking",
  done: "Picking started.",
  body: () => ({}),
});

/** @type {Asker} */
export const unaccept = ({ id }) => ({
  title: `Stop picking order ${id}?`,
  effect: "It can then be cancelled, edited or sent to another address again.",
  verb: "Stop picking",
  done: "Picking stopped.",
  body: () => ({}),
});

/** @type {Asker} */
export function reroute(order) {
  const from = heldAt(order);
  return {
    title: `Send order ${order.id} from elsewhere`,
    effect: "Its units go back on sale at one location, and are held at the other. No stock moves.",
    fields: [
      select("Held at", "from", from.map((name) => [name, name])),
      select("Hold instead at", "to", locations().map((name) => [name, name]), locations().find((name) => name !== from[0])),
    ],
    verb: "Reroute",
    done: "Order rerouted.",
    body: (form) => ({ from: form.from, to: form.to }),
  };
}

/** @type {Asker} */
export function fail(order, { lines = [] }) {
  return {
    title: `Report units of order ${order.id} as missing`,
    effect: "They come off the order, and the rest can still leave. They go back on sale, so count the shelf if they are not on it.",
    fields: [unitFields("Units that cannot be shipped", order, lines), input("Reason", "reason", { required: true })],
    verb: "Report them",
    done: "Units taken off the order.",
    grave: true,
    body: (form) => ({ reason: form.reason, lines: requireUnits(form, order, lines) }),
  };
}

/** @param {Parcel[]} parcels */
function parcelField(parcels) {
  return select("Parcel", "parcel", parcels.map(({ parcel, tracking }) => [parcel, `Parcel ${parcel}${tracking ? ` (${tracking})` : ""}`]));
}

/** @type {Asker} */
export const deliver = ({ id, parcels }) => ({
  title: `Mark a parcel of order ${id} delivered`,
  effect: "The order is delivered once everything has left and every parcel has arrived.",
  fields: parcelField(parcels.filter((parcel) => !parcel.delivered_at)),
  verb: "Mark delivered",
  done: "Delivery recorded.",
  body: ({ parcel }) => ({ parcel: Number(parcel) }),
});

/** @type {Asker} */
export const lose = ({ id, parcels }) => ({
  title: `Give up on a parcel of order ${id}`,
  effect: "The order stops waiting for it. Refund it or send it again separately.",
  fields: [parcelField(parcels.filter((parcel) => !parcel.delivered_at && !parcel.lost_at)), input("Reason (optional)", "reason")],
  verb: "Mark lost",
  done: "Loss recorded.",
  grave: true,
  body: ({ parcel, reason }) => ({ parcel: Number(parcel), reason }),
});

/** @type {Asker} */
export function requestReturn(order, { lines = [] }) {
  return {
    title: `Expect a return for order ${order.id}`,
    effect: "The order waits for these units to come back.",
    fields: [unitFields("Units on their way back", order, lines), input("Reason (optional)", "reason")],
    verb: "Expect the return",
    done: "The return is expected.",
    body: (form) => ({ lines: requireUnits(form, order, lines), reason: form.reason }),
  };
}

/** @type {Asker} */
export const closeReturnRequests = ({ id }) => ({
  title: `Stop waiting for the return of order ${id}?`,
  effect: "If the units come after all, the return can still be recorded.",
  verb: "Stop waiting",
  done: "The return is no longer expected.",
  body: () => ({}),
});

/** @type {Asker} */
export function takeReturn(order, { lines = [] }) {
  /** @type {[string, string][]} */
  const places = locations().map((name) => [name, name]);
  return {
    title: `Take a return for order ${order.id}`,
    effect: "Record what has come back. Record damaged units as a return of their own, which is not put on sale.",
    fields: [
      unitFields("Units that have come back", order, lines),
      checkbox("Put them back on sale", "restock", true),
      places.length > 1 && select("At", "location", [["", "Where they left from"], ...places]),
      checkbox("Refund them", "refund", false),
      input("Reason (optional)", "reason"),
    ],
    verb: "Record the return",
    done: "Return recorded.",
    body: (form) => ({
      lines: requireUnits(form, order, lines).map((units) => ({ ...units, restock: Boolean(form.restock) })),
      location: form.location,
      refund: Boolean(form.refund),
      reason: form.reason,
    }),
  };
}
