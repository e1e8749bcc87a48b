// Fields for amounts and counts. Each says back what it has understood.

/** @import { Attributes } from "./dom.js" */
/** @import { Line, Order, Units } from "./types.js" */
import { h, patch } from "./dom.js";
import { money, parseAmount, plain } from "./money.js";
import { parseCount } from "./numbers.js";
import { field } from "./parts.js";
import { count, lineName, number } from "./words.js";

/** @typedef {Record<string, string>} Form What is typed in a dialog, without the fields that are empty. */

/** @param {string} label @param {string} name @param {Attributes} attributes @param {(text: string) => string} say */
function echoing(label, name, attributes, say) {
  const echo = h("small", { "aria-hidden": "true" });
  const oninput = () => {
    try {
      patch(echo, control.value.trim() && say(control.value));
    } catch {
      // The dialog says what is wrong with it.
      patch(echo);
    }
  };
  const control = h("input", { name, autocomplete: "off", oninput, ...attributes });
  oninput();
  return field(label, control, echo);
}

/** @param {string} label @param {string} name @param {string} currency @param {{value?: number, required?: boolean}} [options] */
export function amountField(label, name, currency, { value, required } = {}) {
  const attributes = { inputmode: "decimal", required, value: value ? plain(value, currency) : null };
  return echoing(`${label} (${currency})`, name, attributes, (text) => money(parseAmount(text, currency), currency));
}

/** @param {string} label @param {string} name @param {Attributes} [attributes] */
export function countField(label, name, attributes = { required: true }) {
  return echoing(label, name, { inputmode: "numeric", ...attributes }, (text) => count(parseCount(text), "unit"));
}

/** @param {string} text @param {string} currency */
export function readAmount(text, currency) {
  const amount = parseAmount(text, currency);
  if (amount === 0) throw new RangeError("the amount must be more than zero");
  return amount;
}

/**
 * A count for each of some lines of an order, with what those units were sold for.
 * @param {string} legend @param {Order} order @param {Units[]} most @param {boolean} [filled]
 */
export function unitFields(legend, { lines, currency }, most, filled = false) {
  return most.length > 0 && h("fieldset", { class: "units" }, h("legend", {}, `${legend} (${count(most.length, "line")})`),
    most.map(({ line, quantity }) => {
      const ordered = lines[line - 1];
      const attributes = { inputmode: "numeric", value: filled && quantity, placeholder: 0 };
      return echoing(`${lineName(ordered)} (up to ${number(quantity)})`, `line-${line}`, attributes, (text) =>
        `${number(parseCount(text))} for ${money(worth(ordered, parseCount(text)), currency)}`);
    }));
}

/** @param {Line} line @param {number} quantity */
function worth(line, quantity) {
  return Math.round(line.total * (quantity / line.quantity));
}

/** The units that were typed into `unitFields`. @param {Form} form @param {Order} order @param {Units[]} most */
export function readUnits(form, order, most) {
  return most.flatMap(({ line, quantity: limit }) => {
    const quantity = parseCount(form[`line-${line}`] ?? "0");
    if (quantity > limit) throw new RangeError(`enter ${number(limit)} at most for ${lineName(order.lines[line - 1])}`);
    return quantity ? { line, quantity } : [];
  });
}

/** As `readUnits`, where some are needed. @param {Form} form @param {Order} order @param {Units[]} most */
export function requireUnits(form, order, most) {
  const chosen = readUnits(form, order, most);
  if (!chosen.length) throw new RangeError("enter at least one unit");
  return chosen;
}
