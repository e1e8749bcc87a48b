// Amounts are integers in a currency's minor unit. They are converted as digits, never as floats.

import { readNumber } from "./numbers.js";

// ISO 4217's exceptions to two decimals. Intl follows custom instead, and differs for HUF or IQD.
const UNUSUAL = /** @type {const} */ ([
  [0, "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF"],
  [3, "BHD IQD JOD KWD LYD OMR TND"],
  [4, "CLF UYW"],
]);
const AMOUNT_MAX = 10n ** 15n;

/** @type {Map<string, Intl.NumberFormat>} */
const formats = new Map();

/** @param {string} currency */
export function decimals(currency) {
  return UNUSUAL.find(([, codes]) => codes.split(" ").includes(currency))?.[0] ?? 2;
}

/** @param {number} amount @param {string} currency */
function decimal(amount, currency) {
  const places = decimals(currency);
  const digits = BigInt(Math.abs(amount)).toString().padStart(places + 1, "0");
  const number = places ? `${digits.slice(0, -places)}.${digits.slice(-places)}` : digits;
  return /** @type {`${number}`} */ (amount < 0 ? `-${number}` : number);
}

/** An amount as the reader would type it: `19.25` or `19,25`. @param {number} amount @param {string} currency */
export function plain(amount, currency) {
  const format = new Intl.NumberFormat(undefined, { minimumFractionDigits: decimals(currency), useGrouping: false });
  return format.format(decimal(amount, currency));
}

/** An amount in the reader's locale: `£19.25`. @param {number} amount @param {string} currency */
export function money(amount, currency) {
  let format = formats.get(currency);
  if (!format) {
    const places = decimals(currency);
    const digits = { minimumFractionDigits: places, maximumFractionDigits: places };
    format = new Intl.NumberFormat(undefined, { style: "currency", currency, ...digits });
    formats.set(currency, format);
  }
  return format.format(decimal(amount, currency));
}

/** @param {Record<"paid" | "refunded" | "owed" | "charged_back", number>} sums */
export function keptOf({ paid, refunded, owed, charged_back }) {
  return paid - refunded - owed - charged_back;
}

/** For a chart's axis: `£1.5K`. @param {number} amount @param {string} currency */
export function roughMoney(amount, currency) {
  const compact = /** @type {const} */ ({ notation: "compact", maximumSignificantDigits: 3 });
  const format = new Intl.NumberFormat(undefined, { style: "currency", currency, ...compact });
  return format.format(amount / 10 ** decimals(currency));
}

/**
 * Reads a typed amount. Throws a RangeError that says what to type.
 * @param {string} text @param {string} currency @param {string} [locale]
 */
export function parseAmount(text, currency, locale) {
  const [places, read] = [decimals(currency), readNumber(text, locale)];
  if (!read || read.fraction.length > places) {
    throw new RangeError(`write the amount like ${plain(1250 * 10 ** places, currency)}`);
  }
  const amount = BigInt(read.whole + read.fraction.padEnd(places, "0"));
  if (amount > AMOUNT_MAX) throw new RangeError("the amount is too large");
  return Number(amount);
}
