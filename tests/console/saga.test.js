// An order's lanes and its slider.

import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, arrowsSeen, button, dialogOf, focused, hasFact, hasStatus, press, ready, region, sees } from "./browser.js";
import { caughtUp, suite } from "./suite.js";

const DECLINED = { payment: { method: "card", token: "pm_card_visa_chargeDeclined" }, until: "cancelled" };
const DEAR = { lines: [{ sku: "RUG", quantity: 1, unit_price: 90_000 }] };
const DECLINE_ARROWS = [
  "Order created > Stock reserved",
  "Stock reserved > Fraud cleared",
  "Fraud cleared > Payment requested",
  "Payment requested > Payment failed",
  "Payment failed > Stock released",
  "Stock released > Order cancelled",
];

const all = suite({}, (shop) => shop.place("declined", DECLINED));
const visit = (...args) => all.visit("admin", ...args);

test("a declined order's lanes lead from each cause to its effect", () => visit("", async (page) => {
  await region(page, "Sales").locator(".chart").waitFor();
  await page.getByRole("link", { name: /^Cancelled/ }).click();
  await page.getByRole("link", { name: "declined", exact: true }).click();
  await hasStatus(page, "Cancelled");
  assert.deepEqual(await arrowsSeen(page), DECLINE_ARROWS);
  assert.deepEqual(await page.locator("li.failure .box b").allTextContents(), ["Payment failed"]);
  assert.deepEqual(await page.locator("li.compensation .box b").allTextContents(), ["Stock released", "Order cancelled"]);
  const failed = page.getByRole("button", { name: /^Payment failed/ });
  const [box, lane] = [await failed.boundingBox(), await page.locator('.lane[data-lane="payment"]').boundingBox()];
  assert.ok(box.x > lane.x && box.x + box.width < lane.x + lane.width, "it sits in its service's lane");

  await failed.click();
  const { items } = await all.shop.call("orders/declined/history");
  const raw = async () => JSON.parse(await page.getByRole("dialog").locator("pre").textContent());
  assert.deepEqual(await raw(), items.find(({ type }) => type === "PaymentFailed"));
  await page.reload();
  assert.equal((await raw()).type, "PaymentFailed", "the link names the open event");
}));

test("the slider drags the order back to before the decline", () => visit("orders/declined", async (page) => {
  await hasStatus(page, "Cancelled");
  const { x, y, width, height } = await page.getByRole("slider").boundingBox();
  await page.mouse.move(x + width - 10, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + width / 2, y + height / 2, { steps: 8 });
  await page.mouse.up();
  for (const then of [() => page.reload(), () => button(page, "Latest").click()]) {
    await hasStatus(page, "Pending");
    await hasFact(page, "Waiting for", "Payment");
    await sees(page, "Step 4 of 7: Payment requested");
    assert.deepEqual(await page.locator("li.future b").allTextContents(), ["Payment failed", "Stock released", "Order cancelled"]);
    assert.equal(await region(page, "What happened").getByText("was cancelled").count(), 0);
    assert.equal(await button(page, "Cancel order").count(), 0, "the past cannot be acted on");
    await then();
  }
  await hasStatus(page, "Cancelled");
}));

test("a phone shows the same arrows", () => visit("orders/declined", async (page) => {
  await hasStatus(page, "Cancelled");
  assert.deepEqual(await arrowsSeen(page), DECLINE_ARROWS);
}, { viewport: PHONE }));

test("the keyboard alone finds an order, acts on it and walks its saga", async () => {
  await all.shop.place("typed", DEAR);
  await all.shop.idle();
  await visit("", async (page) => {
    await region(page, "Sales").waitFor();
    await press(page, "/", ..."typed", "Enter");
    await button(page, "Approve").waitFor();
    await press(page, "Tab", "Enter");
    await dialogOf(page).waitFor();
    await press(page, ..."fine", "Enter");
    await ready(page);
    await press(page, "Enter");
    await sees(page, "Order approved.");
    await caughtUp(page, all.shop, "typed");
    await hasStatus(page, "Paid");
    await press(page, "/", ..."declined", "Enter");
    await hasStatus(page, "Cancelled");
    while (!(await page.getByRole("slider").evaluate((slider) => slider === document.activeElement))) await press(page, "Tab");
    await press(page, "Home", "ArrowRight");
    await hasFact(page, "Waiting for", "Screening");
    await focused(page.getByRole("slider"));
    await press(page, "End", "Tab", "Enter", "ArrowDown", "Enter");
    await sees(dialogOf(page), '"StockReserved"');
    await press(page, "Escape");
    await page.waitForResponse(/history/);
    await focused(page.getByRole("button", { name: /^Stock reserved/ }));
  });
});

test("the console starts, and shows an order, though its first requests are lost", () => visit("stock", async (page) => {
  const lost = new Set(["GET /v1/me", "GET /console/lanes.json"]);
  await region(page, "Results").waitFor();
  all.proxy.meddle = (request, forward) => (lost.delete(request) ? null : forward());
  await page.evaluate(() => window.history.replaceState(null, "", "#/orders/declined"));
  await page.reload();
  await hasStatus(page, "Cancelled");
  assert.deepEqual([await arrowsSeen(page), lost.size], [DECLINE_ARROWS, 0]);
}));
