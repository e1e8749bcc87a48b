// Receiving, counting, moving and expecting stock.

/** @import { Listing, Stock } from "../types.js" */
import { get, path } from "../api.js";
import { confirmCommand } from "../command.js";
import { notice } from "../dialog.js";
import { h } from "../dom.js";
import { countField } from "../fields.js";
import { orderLink } from "../links.js";
import { parseCount } from "../numbers.js";
import { input, select } from "../parts.js";
import { locations } from "../session.js";
import { count, number } from "../words.js";

const LAST_LOCATION = "ciranda.location";
/** A receipt of this many, or a count that is this far from the record, may be a slip of the hand. */
const UNLIKELY_UNITS = 1000;

/** @param {string} text */
const warning = (text) => h("p", { class: "warn" }, h("b", {}, text));

/** Someone who works at one location chooses it once. @param {string} label @param {string} name @param {string} [chosen] */
function locationField(label, name, chosen = sessionStorage.getItem(LAST_LOCATION) ?? undefined) {
  return locations().length > 1 && select(label, name, locations().map((place) => [place, place]), chosen);
}

/** @param {{body: object}[]} recorded */
function rememberLocation([{ body }]) {
  sessionStorage.setItem(LAST_LOCATION, Reflect.get(body, "location") ?? "");
}

/** @param {Stock} stock @param {string | undefined} location */
function shelfAt(stock, location = locations()[0]) {
  return stock.locations.find((shelf) => shelf.location === location) ?? { on_hand: 0, reserved: 0, available: 0 };
}

/** @param {string} sku @param {string | undefined} location */
async function shelfNow(sku, location) {
  return shelfAt(await get(path`stock/${sku}`), location);
}

/** @param {string} text */
function atLeastOne(text) {
  const quantity = parseCount(text);
  if (quantity === 0) throw new RangeError("enter at least one unit");
  return quantity;
}

/** @param {string} [known] */
export function receive(known) {
  confirmCommand({
    title: known ? `Receive ${known}` : "Receive stock",
    effect: "These units are added to the shelf, and go first to any orders that wait for them.",
    fields: [
      !known && input("SKU", "sku", { required: true, autocapitalize: "off" }),
      countField("Quantity", "quantity"),
      locationField("Location", "location"),
    ],
    verb: "Receive",
    done: "Stock received.",
    requests: ({ sku = known ?? "", quantity, location }) =>
      [{ route: path`stock/${sku}/receive`, body: { quantity: atLeastOne(quantity), location } }],
    async check({ sku = known ?? "", quantity }) {
      /** @type {Listing<Stock>} */
      const { items } = await get("stock", { prefix: sku, limit: 10 });
      const alike = items.map((stock) => stock.sku);
      return [
        !alike.includes(sku) && warning(`${sku} would be a new SKU.${alike.length ? ` Did you mean ${alike.join(" or ")}?` : ""}`),
        parseCount(quantity) >= UNLIKELY_UNITS && warning("That is a large delivery."),
        h("p", {}, `${count(parseCount(quantity), "unit")} of ${sku} will be added.`),
      ];
    },
    after: rememberLocation,
  });
}

/** @param {Stock} stock */
export function countShelf(stock) {
  const { sku } = stock;
  confirmCommand({
    title: `Count ${sku}`,
    effect: "Count all that is on the shelf, reserved or not. It replaces what is on record there, unless that has changed meanwhile.",
    fields: [
      countField("On the shelf", "counted"),
      locationField("Location", "location"),
      input("Reason (optional)", "reason"),
      input("Counted at (your time; empty for now)", "moment", { type: "datetime-local", step: 1 }),
    ],
    verb: "Record the count",
    done: "Count recorded.",
    requests({ counted, reason, location, moment }) {
      const when = moment ? { as_of: new Date(moment) } : { expected_on_hand: shelfAt(stock, location).on_hand };
      return [{ route: path`stock/${sku}/count`, body: { on_hand: parseCount(counted), reason, location, ...when } }];
    },
    async check({ counted, location, moment }) {
      const [found, { on_hand, reserved }] = [parseCount(counted), await shelfNow(sku, location)];
      const seen = shelfAt(stock, location).on_hand;
      if (!moment && on_hand !== seen) {
        throw new RangeError(`the record has gone from ${number(seen)} to ${number(on_hand)} meanwhile. Say when you counted, or go back and count again`);
      }
      const gap = Math.abs(found - on_hand);
      return [
        (gap >= UNLIKELY_UNITS || (gap >= 10 && Math.min(found, on_hand) * 5 < gap)) && warning("That is far from what is on record."),
        found < reserved && warning(`That is fewer than the ${number(reserved)} that orders have reserved.`),
        h("p", {}, `On hand: ${number(on_hand)} → ${number(found)}`),
      ];
    },
    after(recorded) {
      rememberLocation(recorded);
      const { short, orders } = recorded[0].answer;
      if (!short) return;
      notice(h("p", {}, h("b", {}, sku), ` is short by ${count(short, "unit")}. These orders hold it: `,
        orders.map((/** @type {string} */ id, /** @type {number} */ index) => [index > 0 && ", ", h("a", { href: orderLink(id) }, id)])));
    },
  });
}

/** @param {Stock} stock */
export function move(stock) {
  const start = stock.locations.find(({ available }) => available > 0)?.location;
  confirmCommand({
    title: `Move ${stock.sku}`,
    effect: "Only units that no order has reserved can move.",
    fields: [
      countField("Quantity", "quantity"),
      locationField("From", "from", start),
      locationField("To", "to", locations().find((place) => place !== start)),
    ],
    verb: "Move",
    done: "Stock moved.",
    requests: ({ quantity, from, to }) => [{ route: path`stock/${stock.sku}/move`, body: { from, to, quantity: atLeastOne(quantity) } }],
    async check({ from, quantity }) {
      const { available } = await shelfNow(stock.sku, from);
      const text = `${from} has ${count(available, "unit")} available.`;
      return parseCount(quantity) > available ? warning(text) : h("p", {}, text);
    },
  });
}

/** @param {Stock} stock */
export function expect({ sku, expected, backordered }) {
  confirmCommand({
    title: `Expect ${sku}`,
    effect: "Enter all that is on its way, and not only the latest order. That many can be backordered.",
    fields: countField("On its way", "quantity", { required: true, value: expected }),
    verb: "Expect",
    done: "Expected stock recorded.",
    requests: ({ quantity }) => [{ route: path`stock/${sku}/expect`, body: { quantity: parseCount(quantity) } }],
    check: async ({ quantity }) => [
      parseCount(quantity) < backordered && warning(`That is fewer than the ${number(backordered)} that are backordered.`),
      h("p", {}, `Expected: ${number(expected)} → ${number(parseCount(quantity))}`),
    ],
  });
}
