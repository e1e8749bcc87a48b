import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";

// The console's folder has no package.json to tell Node that its files are modules.
const source = await readFile(new URL("../../query-api/console/money.js", import.meta.url), "base64");
const { money, parseAmount, plain } = await import(`data:text/javascript;base64,${source}`);

test("typed amounts become minor units exactly", () => {
  const cases = [
    ["19.99", "GBP", 1999], ["1.15", "GBP", 115], [" 4,5 ", "EUR", 450], ["7", "GBP", 700], ["1200", "JPY", 1200],
    ["12.34", "HUF", 1234], ["1.234", "IQD", 1234], ["0.0001", "CLF", 1], ["9999999999999.99", "IDR", 999999999999999],
  ];
  for (const [text, currency, amount] of cases) {
    assert.equal(parseAmount(text, currency), amount, text);
    assert.equal(parseAmount(plain(amount, currency), currency), amount, text);
  }
});

test("an amount that is unclear or out of range is refused", () => {
  for (const text of ["", "0", "-1", "1,234", "1.234", "1,234.50", "1 000", "1e3", "£5", "10000000000000.01"]) {
    assert.throws(() => parseAmount(text, "GBP"), RangeError, text);
  }
  assert.throws(() => parseAmount("1,234", "KWD"), RangeError);
  assert.throws(() => parseAmount("1.5", "JPY"), RangeError);
});

test("money shows ISO 4217's decimals where Intl's differ", () => {
  assert.match(money(1234, "HUF"), /12[.,]34/);
  assert.match(money(1234, "IDR"), /12[.,]34/);
  assert.match(money(5, "IQD"), /0[.,]005/);
});
