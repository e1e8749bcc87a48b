// Reading and writing numbers. It runs in the browser, since each has its own tables of locales.

import assert from "node:assert/strict";
import { test } from "node:test";
import { suite } from "./suite.js";

const all = suite();

/** Calls a function of one of the console's modules. One that throws gives the name of its error. */
const call = (page, file, name, ...args) => page.evaluate(async ([url, wanted, given]) => {
  try {
    return (await import(url))[wanted](...given);
  } catch (error) {
    return error.name;
  }
}, [`/console/${file}.js`, name, args]);

test("typed amounts and counts are read exactly, in the reader's way", () => all.visit("read", "stock", async (page) => {
  const amounts = [
    ["19.99", "GBP", "en-GB", 1999], ["1.15", "GBP", "en-GB", 115], [" 4,5 ", "EUR", "en-GB", 450], ["1,234.50", "GBP", "en-GB", 123_450],
    ["1,234", "GBP", "en-GB", 123_400], [".5", "GBP", "en-GB", 50], ["1200", "JPY", "ja", 1200], ["12.34", "HUF", "en-GB", 1234],
    ["0.0001", "CLF", "en-GB", 1], ["9999999999999.99", "IDR", "en-GB", 999_999_999_999_999], ["10,005", "KWD", "de-DE", 10_005],
    ["10.005", "KWD", "de-DE", 10_005_000], ["0.500", "KWD", "de-DE", 500], ["19.99", "EUR", "de-DE", 1999], ["1 234,5", "EUR", "fr-FR", 123_450],
    ["1'234.50", "CHF", "de-CH", 123_450], ["1,00,000", "INR", "en-IN", 10_000_000], ["1.234", "EUR", "es-ES", 123_400], ["١٢٫٥", "EGP", "ar-EG", 1250],
    ...["", "-1", "1.234", "12,34,5", "1.2.3", "1 000", "1e3", "£5", "10000000000000.01"].map((text) => [text, "GBP", "en-GB", "RangeError"]),
    ["1.5", "JPY", "en-GB", "RangeError"], ["1,234.50", "EUR", "de-DE", "RangeError"],
  ];
  for (const [text, currency, locale, amount] of amounts) assert.equal(await call(page, "money", "parseAmount", text, currency, locale), amount, text);
  const counts = [["5.000", "pt-BR", 5000], ["5,000", "en-GB", 5000], ["5.000", "en-GB", "RangeError"], ["5,0", "pt-BR", "RangeError"]];
  for (const [text, locale, count] of counts) assert.equal(await call(page, "numbers", "parseCount", text, locale), count, text);
}));

test("money shows ISO 4217's decimals where Intl's differ", () => all.visit("read", "stock", async (page) => {
  for (const [amount, currency, figure] of [[1234, "HUF", /12\.34/], [1234, "IDR", /12\.34/], [5, "IQD", /0\.005/]]) {
    assert.match(await call(page, "money", "money", amount, currency), figure);
  }
}));
