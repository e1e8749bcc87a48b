// The console in Chromium, against the binary. Each test has orders of its own in a shared shop.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { PHONE, act, arrowsSeen, browse, button, hasFact, hasStatus, launch, region, sees, submit } from "./browser.js";
import { startReceiver, startShop } from "./shop.js";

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

let browser, receiver, shop;
const visit = (route, steps, options) => browse(browser, `${shop.url}/#/${route}`, steps, options);

before(async () => {
  receiver = await startReceiver();
  shop = await startShop(receiver);
  browser = await launch();
  await shop.place("declined", DECLINED);
});

after(async () => {
  await browser?.close();
  await shop?.stop();
  receiver?.stop();
});

test("a declined order's lanes lead from each cause to its effect", () => visit("", async (page) => {
  await region(page, "Sales per day").locator(".chart").waitFor();
  await page.getByRole("link", { name: /^Cancelled/ }).click();
  await page.getByRole("link", { name: "declined", exact: true }).click();
  await hasStatus(page, "Cancelled");
  assert.deepEqual(await arrowsSeen(page), DECLINE_ARROWS);
  assert.deepEqual(await page.locator("li.failure .box b").allTextContents(), ["Payment failed"]);
  assert.deepEqual(await page.locator("li.compensation .box b").allTextContents(), ["Stock released", "Order cancelled"]);
  const failed = page.getByRole("button", { name: /^Payment failed/ });
  const [box, lane] = [await failed.boundingBox(), await page.locator(".lane.payment").boundingBox()];
  assert.ok(box.x > lane.x && box.x + box.width < lane.x + lane.width, "it sits in its service's lane");

  await failed.click();
  const { items } = await shop.call("orders/declined/history");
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
    assert.equal(await button(page, "Cancel order").count(), 0, "the past cannot be acted on");
    await then();
  }
  await hasStatus(page, "Cancelled");
}));

test("a held order is approved, dispatched, returned and refunded", async () => {
  await shop.place("held", { lines: [{ sku: "VASE", quantity: 3, unit_price: 30_000 }] });
  await visit("orders/held", async (page) => {
    await act(page, "Approve", { Note: "Known to us" });
    await hasStatus(page, "Paid");
    await act(page, "Dispatch", { Tracking: "T-1", VASE: "2" });
    await hasStatus(page, "Part shipped");
    await act(page, "Dispatch");
    await hasStatus(page, "Shipped");
    await act(page, "Mark delivered");
    await sees(region(page, "Delivery"), "Arrived");
    await act(page, "Return", { VASE: "1" });
    await sees(page, "1 returned");

    await button(page, "Refund").click();
    await submit(page, { Amount: "1,234" });
    await sees(page.getByRole("alert"), "no thousands separator");
    await submit(page, { Amount: "901" });
    await sees(page.getByRole("alert"), "£900.00 at most");
    await submit(page, { Amount: "19.99" });
    await hasFact(page, "Refunded", "£19.99");
    await button(page, "Refund").click();
    await page.getByText("Or refund units").click();
    await submit(page, { VASE: "3" });
    await sees(page.getByRole("alert"), "can still be refunded");
    await submit(page, { VASE: "1" });
    await hasFact(page, "Refunded", "£319.99");
    assert.equal(await page.locator(".lanes .compensation").count(), 0, "a refund that was asked for undoes nothing");
  }, { refusals: ["409"] });
});

test("an unpaid order is confirmed, cancelled and settled, and a held one rejected", async () => {
  await shop.place("unpaid", { currency: "HUF", payment: { method: "external", paid: false } });
  await shop.place("suspect", DEAR);
  await visit("orders/unpaid", async (page) => {
    await act(page, "Confirm payment", { Reference: "in-1" });
    await hasStatus(page, "Paid");
    await act(page, "Cancel order", { Reason: "Changed their mind" });
    await hasStatus(page, "Cancelled");
    await hasFact(page, "Refund due", "HUF 37.50");
    await act(page, "Settle refund", { Reference: "out-1" });
    await hasFact(page, "Refunded", "HUF 37.50");
    await page.getByRole("button", { name: /^Payment refunded.*Compensation/ }).waitFor();
    await page.goto(`${shop.url}/#/orders/suspect`);
    await act(page, "Reject");
    await hasStatus(page, "Cancelled");
  });
});

test("a dead letter appears by itself, and is retried", () => visit("", async (page) => {
  const letters = region(page, "Dead letters");
  await sees(letters, "None.");
  receiver.failing.add("order-unlucky");
  await shop.place("unlucky", { until: "paid" });
  await letters.getByRole("link", { name: "unlucky" }).waitFor();
  await sees(region(page, "Subscribers"), "1 dead letter");
  receiver.failing.clear();
  await act(page, "Retry");
  await sees(letters, "None.");
  assert.deepEqual((await shop.call("dead-letters")).items, []);
}));

test("stock is received once though the answer is lost, and then counted", () => visit("stock", async (page) => {
  await page.route("**/receive", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button(page, "Receive stock").click();
  await submit(page, { SKU: "A/B ü", Quantity: "12" });
  await sees(page.getByRole("alert"), "will not be done twice");
  await submit(page);
  const row = page.getByRole("row", { name: "A/B ü" });
  await act(page, "Receive", { Quantity: "5" }, row);
  await row.getByRole("cell", { name: "17" }).first().waitFor();
  await act(page, "Count", { "On the shelf": "9" }, row);
  await row.getByRole("cell", { name: "9" }).first().waitFor();
  const { items } = await shop.call(`streams/${encodeURIComponent("stock-A/B ü")}`);
  assert.deepEqual(items.map(({ data }) => data.on_hand), [12, 17, 9]);
}, { refusals: ["ERR_FAILED"] }));

test("a rebuild is watched to its end, and a frozen set keeps its moment", async () => {
  await shop.place("frozen", { until: "paid" });
  await visit("operations", async (page) => {
    await act(page, "Rebuild the views");
    await sees(region(page, "Rebuild"), /^Done.* 0 differences/);
    assert.equal(await page.getByRole("progressbar").evaluate((bar) => bar.position), 1);
    await act(page, "Freeze a set", { Name: "year-end" });
    await shop.call("orders/frozen/cancel", {});
    await page.getByRole("link", { name: "year-end" }).click();
    await sees(page, "those of the frozen set year-end");
    await page.getByRole("link", { name: /^Paid/ }).click();
    await page.getByRole("link", { name: "frozen", exact: true }).click();
    await hasStatus(page, "Paid");
    assert.equal(await button(page, "Dispatch").count(), 0);
    await page.getByRole("link", { name: "Back to the live shop" }).click();
    await hasStatus(page, "Cancelled");
    await page.getByRole("link", { name: "Operations" }).click();
    await act(page, "Drop");
    await sees(region(page, "Frozen sets"), "None.");
  });
});

test("hostile text stays text, and no page scrolls sideways on a phone", async () => {
  const markup = `<img src=x onerror=alert(1)>"'&amp;${"W".repeat(80)}`;
  const [id, lines] = ["W".repeat(64), [{ sku: markup, name: markup, quantity: 2, unit_price: 10 ** 12 }]];
  await shop.place(id, { customer_id: markup, currency: "EUR", lines, contact: { name: markup }, until: "paid" });
  await shop.call(`shipments/${id}/dispatch`, { carrier: markup, tracking: markup, lines: [{ line: 1, quantity: 1 }] });
  await shop.call(`orders/${id}/cancel`, { reason: markup });
  await visit("orders/declined", async (page) => {
    const shows = async (text, scope = page) => {
      await scope.getByText(text).filter({ visible: true }).first().waitFor();
      assert.equal(await page.locator("img:not(.brand img)").count(), 0);
      const spill = await page.locator("html, dialog").evaluateAll((all) => all.some((one) => one.scrollWidth > one.clientWidth));
      assert.ok(!spill, `${page.url()} scrolls sideways`);
    };
    await shows("Order cancelled");
    assert.deepEqual(await arrowsSeen(page), DECLINE_ARROWS);
    const pages = [
      ["?currency=EUR", "Sales per day"], ["operations", "Frozen sets"], [`stock?sku=${encodeURIComponent(markup)}`, markup],
      [`orders?customer_id=${encodeURIComponent(markup)}`, id], [`nowhere?view=${encodeURIComponent(markup)}`, "no such page"],
      [`orders/${id}`, "Cancellation requested"],
    ];
    for (const [route, text] of pages) {
      await page.goto(`${shop.url}/#/${route}`);
      await shows(text);
    }
    await shows(markup, region(page, "Lines"));
    for (const name of [/^Order created/, "Show contact", /^Return$/]) {
      await page.getByRole("button", { name }).click();
      await shows("<img src=x", page.getByRole("dialog"));
      await page.keyboard.press("Escape");
    }
  }, { viewport: PHONE });
});

test("the keyboard alone finds an order, walks its saga and acts", async () => {
  await shop.place("typed", DEAR);
  await visit("", async (page) => {
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    const focused = (locator) => locator.and(page.locator(":focus")).waitFor();
    await press("/", ..."typed", "Enter");
    await button(page, "Approve").waitFor();
    await press("Tab", "Enter", ..."fine", "Enter");
    await sees(page, "Order approved.");
    await hasStatus(page, "Paid");
    await press("/", ..."declined", "Enter");
    await hasStatus(page, "Cancelled");
    await press("Tab", "Tab", "Home", "ArrowRight");
    await hasFact(page, "Waiting for", "Screening");
    await focused(page.getByRole("slider"));
    await press("End", "Tab", "ArrowDown", "Enter");
    await sees(page.getByRole("dialog"), '"StockReserved"');
    await press("Escape");
    await page.waitForResponse(/history/);
    await focused(page.getByRole("button", { name: /^Stock reserved/ }));
  });
});

test("filters, a missing order and an outage each explain themselves", () => visit("orders", async (page) => {
  await page.getByLabel("Customer").fill("nobody");
  await button(page, "Search").click();
  await sees(page, "No order matches");
  await page.goto(`${shop.url}/#/orders/missing`);
  await sees(page.getByRole("alert"), "Not found");
  await page.goto(`${shop.url}/#/orders/declined`);
  await hasStatus(page, "Cancelled");
  await page.route("**/v1/**", (route) => route.abort());
  await sees(page, "may be out of date");
  await hasStatus(page, "Cancelled");
  await page.unrouteAll();
  await page.getByText("may be out of date").waitFor({ state: "detached" });
}, { refusals: ["404", "ERR_FAILED"] }));

test("the console starts, and shows an order, though its first request for the lanes is lost", () => visit("", async (page) => {
  await page.route("**/lanes.json", (route) => route.abort(), { times: 1 });
  await page.reload();
  for (const key of ["/", ..."declined", "Enter"]) await page.keyboard.press(key);
  await hasStatus(page, "Cancelled");
  assert.deepEqual(await arrowsSeen(page), DECLINE_ARROWS);
}, { refusals: ["ERR_FAILED"] }));
