// The actions that change what was ordered, or whom it is for.

/** @import { Asker, Question } from "./ask.js" */
/** @import { Form } from "../fields.js" */
/** @import { Contact, Order } from "../types.js" */
import { find, path } from "../api.js";
import { notice } from "../dialog.js";
import { h } from "../dom.js";
import { amountField, countField, readUnits, unitFields } from "../fields.js";
import { orderLink } from "../links.js";
import { parseAmount } from "../money.js";
import { parseCount, readNumber } from "../numbers.js";
import { button, checkbox, input } from "../parts.js";
import { may } from "../session.js";

const ADDRESS = { line1: "Street", line2: "Street, line 2", city: "Town", region: "Region", postal_code: "Postcode", country: "Country" };
const ID_CHARS_MAX = 64;

/** Fields for as many new lines as are wanted, and how to read them. @param {Order} order */
function newLines({ currency, prices_include_tax, lines }) {
  const rows = h("div", { class: "stack" });
  const hasBareTax = lines.some((line) => line.tax > 0 && !line.tax_rate);
  const add = () => {
    const n = rows.children.length + 1;
    rows.append(h("fieldset", { class: "pairs" }, h("legend", {}, `New item ${n}`),
      input("SKU", `sku-${n}`, { autocapitalize: "off" }),
      input("Name", `name-${n}`),
      countField("Quantity", `quantity-${n}`, { value: 1 }),
      amountField(prices_include_tax ? "Price with tax" : "Price before tax", `price-${n}`, currency),
      input("Tax rate (%)", `rate-${n}`, { inputmode: "decimal", value: lines.find((line) => line.tax_rate)?.tax_rate }),
      hasBareTax && amountField("Or the line's tax", `tax-${n}`, currency),
      checkbox("Backorder if out of stock", `backorder-${n}`, false),
      checkbox("Needs no parcel", `download-${n}`, false)));
    rows.lastElementChild?.querySelector("input")?.focus();
  };
  /** A row that names nothing is left out, which is how one is taken away. @param {Form} form */
  const read = (form) => Array.from(rows.children, (_, index) => index + 1)
    .filter((n) => form[`sku-${n}`] || form[`name-${n}`] || form[`price-${n}`])
    .map((n) => {
      if (!form[`price-${n}`]) throw new RangeError(`enter a price for new item ${n}, or 0 if it is free`);
      return {
        sku: form[`sku-${n}`],
        name: form[`name-${n}`],
        quantity: parseCount(form[`quantity-${n}`] ?? ""),
        unit_price: parseAmount(form[`price-${n}`], currency),
        tax_rate: form[`rate-${n}`] && readRate(form[`rate-${n}`]),
        tax: form[`tax-${n}`] && parseAmount(form[`tax-${n}`], currency),
        backorder: Boolean(form[`backorder-${n}`]),
        ships: !form[`download-${n}`],
      };
    });
  return { fields: [rows, h("div", {}, button("Add an item", add))], read };
}

/** No rate reaches a thousand, so either mark is its decimal one. @param {string} text */
function readRate(text) {
  const read = readNumber(text.replace("%", "").replace(",", "."), "en");
  if (!read) throw new RangeError("write the tax rate as a number, such as 20");
  return read.fraction ? `${read.whole}.${read.fraction}` : read.whole;
}

/** @type {Asker} */
export function edit(order, { lines = [] }) {
  const added = newLines(order);
  return {
    title: `Edit order ${order.id}`,
    effect: "What is added and what is removed are netted. To change a price, remove the units and add them again.",
    fields: [unitFields("Units to remove", order, lines), added.fields, input("Reason (optional)", "reason")],
    verb: "Edit the order",
    done: "Edit requested. Its outcome shows under “What happened”.",
    body(form) {
      const [remove, add] = [readUnits(form, order, lines), added.read(form)];
      if (!remove.length && !add.length) throw new RangeError("remove some units, or add an item");
      return { remove, add, reason: form.reason };
    },
  };
}

/** @param {Contact} contact */
function contactFields({ name, email, phone, address = {} }) {
  return h("div", { class: "pairs" },
    input("Name", "name", { value: name }), input("E-mail", "email", { value: email, inputmode: "email" }),
    input("Phone", "phone", { value: phone, inputmode: "tel" }),
    Object.entries(ADDRESS).map(([part, label]) => input(label, part, { value: address[part] })));
}

/** @param {Form} form */
function typedContact(form) {
  const parts = Object.keys(ADDRESS).filter((part) => form[part]).map((part) => [part, form[part]]);
  return { name: form.name, email: form.email, phone: form.phone, address: parts.length ? Object.fromEntries(parts) : undefined };
}

/** @param {Order} order @returns {Promise<Question>} */
export async function replace(order) {
  const { id, customer_id, currency, prices_include_tax, delivery, replacements } = order;
  const ordered = order.lines.map(({ line, quantity, removed }) => ({ line, quantity: quantity - removed })).filter((it) => it.quantity);
  const hasContact = !may("getContact") || Boolean(await find(path`orders/${id}/contact`));
  const isAddressed = (/** @type {Form} */ form) => Object.values(typedContact(form)).some(Boolean);
  const atNoCharge = { ...order, lines: order.lines.map((line) => ({ ...line, total: 0 })) };
  const [added, suffix] = [newLines(order), `-R${replacements.length + 1}`];
  return {
    title: `Send order ${id} again`,
    effect: `${hasContact ? "A new order goes to the same contact." : "This order has no contact to copy, so say where the new one goes."}
      For an exchange, add the other item and take the return separately.`,
    fields: [
      unitFields("Units to send again for free", atNoCharge, ordered),
      added.fields,
      !hasContact && contactFields({}),
      may("confirmPayment") && checkbox("Any new items have been paid for elsewhere", "paid", false),
      input("Number of the new order", "id", { required: true, value: id.slice(0, ID_CHARS_MAX - suffix.length) + suffix }),
    ],
    verb: "Place the order",
    done: "Replacement placed.",
    body(form) {
      const free = readUnits(form, order, ordered).map(({ line, quantity }) => {
        const { sku, name, ships, metadata } = order.lines[line - 1];
        return { sku, name, ships, metadata, quantity, unit_price: 0 };
      });
      const lines = [...free, ...added.read(form)];
      if (!lines.length) throw new RangeError("enter some units, or add an item");
      const payment = { method: "external", paid: Boolean(form.paid) };
      const contact = isAddressed(form) ? typedContact(form) : undefined;
      return { id: form.id, replaces: id, customer_id, currency, prices_include_tax, delivery, lines, payment, contact };
    },
    warning: (form) => !hasContact && !isAddressed(form) && "The new order will have no name or address.",
    after([{ answer }]) {
      if (location.hash.startsWith(orderLink(id))) location.hash = orderLink(answer.id);
    },
  };
}

/** @type {Asker} */
export const cancel = ({ id }) => ({
  title: `Cancel order ${id}?`,
  effect: "Whatever has not left goes back on sale, and what was paid for it goes back to the buyer.",
  fields: input("Reason (optional)", "reason"),
  verb: "Cancel order",
  done: "Cancellation requested.",
  grave: true,
  body: ({ reason }) => ({ reason }),
});

/** @param {Order} order @returns {Promise<Question>} */
export async function contact({ id }) {
  return {
    title: `Change the contact of order ${id}`,
    effect: "Parcels and mail go to the new one. An invoice that has been issued keeps the old one.",
    fields: contactFields(await find(path`orders/${id}/contact`) ?? {}),
    verb: "Change the contact",
    done: "Contact changed.",
    body: typedContact,
  };
}

export const ERASURE = {
  effect: "The contact, the cards and the notes are overwritten, and cannot be brought back. The figures stay.",
  fields: () => checkbox("Keep the buyer's name and address on invoices", "keep_billing", true),
  body: (/** @type {Form} */ form) => ({ keep_billing: Boolean(form.keep_billing) }),
};

/** @param {string[]} ids */
export function stillOpen(ids) {
  return h("p", {}, "These orders still need their personal data, so erase again once they have ended: ",
    ids.map((id, index) => [index > 0 && ", ", h("a", { href: orderLink(id) }, id)]));
}

/** @type {Asker} */
export const erase = ({ id }) => ({
  ...ERASURE,
  title: `Erase the personal data of order ${id}?`,
  fields: ERASURE.fields(),
  verb: "Erase",
  done: "Erasure recorded.",
  grave: true,
  after([{ answer }]) {
    if (answer.still_open) notice(stillOpen(answer.still_open));
  },
});
