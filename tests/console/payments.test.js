// All that the `fraud` and `payments` keys do, and the two actions on cards that only `admin` has here.

import assert from "node:assert/strict";
import { test } from "node:test";
import { act, button, dialogOf, fill, follow, hasFact, hasStatus, open, region, sees, submit } from "./browser.js";
import { caughtUp, suite } from "./suite.js";

const all = suite();
const DEAR = { lines: [{ sku: "RUG", quantity: 1, unit_price: 90_000 }] };
const UNPAID = { payment: { method: "external" } };

test("the fraud key opens on the held orders, and approves and rejects them", async () => {
  for (const id of ["good", "bad"]) await all.shop.place(id, DEAR);
  await all.shop.idle();
  await all.visit("fraud", "", async (page) => {
    await follow(page, "good");
    await sees(region(page, "What happened"), "held for review: over the limit");
    assert.deepEqual(await page.locator(".actions button").allTextContents(), ["Approve", "Reject"]);
    await act(page, "Approve", { Note: "Known to us" }, "To charge to the card £900.00");
    await hasStatus(page, "Paid");
    await sees(region(page, "What happened"), /approved on review \(Known to us\).*· fraud/);
    await page.goBack();
    await follow(page, "bad");
    await act(page, "Reject", {}, "will be cancelled");
    await hasStatus(page, "Cancelled");
  });
});

test("money is confirmed, settled and charged back, and a reference that is used again says so", async () => {
  const { shop } = all;
  await shop.place("transfer", { ...UNPAID, currency: "HUF" });
  await shop.idle();
  await all.visit("payments", "", async (page) => {
    const twice = async (name, fields, ...shows) => {
      await act(page, name, fields, ...shows);
      await caughtUp(page, shop, "transfer");
      await open(page, name);
      await fill(page, fields);
      await sees(dialogOf(page), "is on record already");
      await fill(page, { Amount: "0.01" });
      await sees(dialogOf(page), /already recorded, with an amount of HUF\s\d+\.\d\d\.$/);
      assert.equal(await dialogOf(page).locator("button.primary").getAttribute("aria-disabled"), "true");
      await button(page, "Go back").click();
    };
    await follow(page, "transfer");
    await twice("Confirm payment", { Amount: "50", Reference: "in-1" }, "is more than the HUF 37.50 that is due", "To pay back elsewhere HUF 12.50");
    await twice("Settle refund", { Amount: "4", Reference: "out-1" }, "Owed to the buyer HUF 12.50 → HUF 8.50");
    await act(page, "Record a chargeback", { Amount: "5", Reference: "du-1" }, "Charged back HUF 0.00 → HUF 5.00");
    await sees(region(page, "What happened"), /bank took back HUF\s5.00/);
    await sees(page.locator(".heading"), /HUF\s5.00 charged back/);
    const { paid, refunded, charged_back } = (await shop.order("transfer")).payment;
    assert.deepEqual([paid, refunded, charged_back], [5000, 400, 500]);
  });
});

test("a transfer is confirmed for an order that is held or has expired, and another is declined", async () => {
  const { shop } = all;
  await shop.place("held", { ...DEAR, ...UNPAID });
  await shop.place("expired", { payment: { method: "external", expires_at: new Date(0) }, until: "cancelled" });
  await shop.place("refused", UNPAID);
  await shop.idle();
  await all.visit("payments", "orders/held", async (page) => {
    await act(page, "Confirm payment", { Reference: "early" });
    await hasFact(page, "Paid", "£900.00");
    await page.evaluate(() => (window.location.hash = "#/orders/expired"));
    await hasStatus(page, "Cancelled");
    await act(page, "Confirm payment", { Amount: "37.50", Reference: "late" }, "To pay back elsewhere £37.50");
    await hasFact(page, "Refund due", "£37.50");
    await page.evaluate(() => (window.location.hash = "#/orders/refused"));
    await act(page, "Record a decline", { Reason: "Bounced" });
    await hasStatus(page, "Cancelled");
  });
});

test("a challenge is answered, and another card is tried", async () => {
  await all.shop.place("challenged", { payment: { method: "card", token: "pm_card_authenticationRequired", interactive: true } });
  await all.shop.idle();
  await all.visit("admin", "orders/challenged", async (page) => {
    await sees(region(page, "Payment"), "yet to answer their bank");
    await act(page, "Answer challenge", { "The buyer": ["fail"] });
    await caughtUp(page, all.shop, "challenged");
    await open(page, "Try another card");
    await fill(page, { "Card token": "4242 4242 4242 4242" });
    await sees(dialogOf(page), "looks like a card's number");
    await submit(page, { "Card token": "pm_card_visa" }, "To charge to the card £37.50");
    await hasStatus(page, "Paid");
  });
});
