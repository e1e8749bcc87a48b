// Reads numbers the way that the page writes them, so `5.000` is five thousand in Brazil and five in Britain.

/**
 * The digits before and after the decimal mark, or null if it is not a number. A point or a comma
 * that cannot be a thousands separator where it stands is taken for the decimal mark.
 * @param {string} text @param {string} [locale]
 */
export function readNumber(text, locale) {
  const format = new Intl.NumberFormat(locale, { useGrouping: "always" });
  const digits = Array.from({ length: 10 }, (_, digit) => format.format(digit));
  const tidy = (/** @type {string} */ written) =>
    Array.from(written.trim(), (sign) => (digits.includes(sign) ? digits.indexOf(sign) : sign)).join("")
      .replace(/\s/g, " ").replace(/’/g, "'");
  const [typed, mark] = [tidy(text), format.formatToParts(0.5).find(({ type }) => type === "decimal")?.value ?? "."];

  const [grouped, fraction = "", extra] = typed.split(mark);
  const whole = grouped.replace(/\D/g, "");
  const isWellGrouped = whole !== "" && (grouped === whole || grouped === tidy(format.format(BigInt(whole))));
  if (isWellGrouped && extra === undefined && /^\d*$/.test(fraction)) return { whole, fraction };
  const other = /^(\d*)[.,](\d+)$/.exec(typed);
  return other && { whole: other[1] || "0", fraction: other[2] };
}

/** Throws a RangeError that says what to type. @param {string} text @param {string} [locale] */
export function parseCount(text, locale) {
  const read = readNumber(text, locale);
  if (!read || read.fraction) throw new RangeError("write a whole number");
  // A barcode that is scanned into the wrong field is far longer than any count.
  if (BigInt(read.whole) > 10n ** 9n) throw new RangeError("that number is too large");
  return Number(read.whole);
}
