// All that the `warehouse` key does. It is all done at a phone's width.

import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, act, button, dialogOf, fill, focused, follow, hasStatus, open, press, ready, region, sees, submit } from "./browser.js";
import { caughtUp, suite } from "./suite.js";

const all = suite({ flags: ["--locations", "north,south"] });
const visit = (route, steps, options) => all.visit("warehouse", route, steps, { viewport: PHONE, ...options });
const line = (sku, quantity) => ({ sku, name: "T-shirt", quantity, unit_price: 1000 });
const queued = (page) => region(page, "Queue").locator("td .id").allTextContents();
const goTo = (page, route) => page.evaluate((hash) => (window.location.hash = hash), `#/${route}`);

test("a location's queue is picked, printed, and dispatched order after order with a scanner", async () => {
  const { shop } = all;
  await shop.call("stock/TEE-S/receive", { quantity: 5, location: "south" });
  for (const id of ["a1", "a2", "a3"]) await shop.place(id, { lines: [line("TEE-M", 2), line("TEE-S", 1)], contact: { name: `Buyer ${id}` }, until: "paid" });
  await shop.place("b1", { lines: [line("TEE-S", 1)], locations: ["south"] });
  await shop.idle();
  await visit("", async (page) => {
    await sees(page, "3 orders, the oldest first");
    assert.deepEqual(await queued(page), ["a1", "a2", "a3"]);
    await page.getByLabel("Every order on this page").check();
    await open(page, "Start picking");
    await shop.call("orders/a3/cancel", {}).then(shop.idle);
    await submit(page);
    await sees(page.getByRole("log"), /some were not recorded. a3: .*has been cancelled/);
    await button(page, "Dismiss").click();
    await region(page, "Pick list").getByRole("row", { name: "TEE-M T-shirt 4 a1 × 2, a2 × 2" }).waitFor();
    await follow(page, "Packing slips");
    await sees(region(page, "Packing slip a2"), "Buyer a2");
    await page.getByRole("img", { name: "Barcode of a1" }).waitFor();
    await page.evaluate(() => (window.print = () => (window.printed = true)));
    await button(page, "Print").click();
    assert.ok(await page.evaluate(() => window.printed));
    await follow(page, "Back to the queue");
    await sees(region(page, "Queue"), "Being picked");

    const box = page.getByLabel("Scan or type");
    await box.focus();
    await press(page, ..."a2", "Enter");
    await dialogOf(page).waitFor();
    await press(page, "Escape");
    for (const [id, carrier] of [["a1", "Post"], ["a2"]]) {
      await page.locator("dialog").waitFor({ state: "detached" });
      await focused(box);
      await press(page, ...id, "Enter");
      await dialogOf(page).waitFor();
      await press(page, ...`LT-${id}`, ...(carrier ? ["Tab", ...carrier] : []), "Enter");
      await ready(page);
      assert.deepEqual((await shop.order(id)).parcels, [], "a scanner's Enter sends nothing");
      await press(page, "Enter");
      await sees(page, `Order ${id} dispatched.`);
      const [parcel] = (await shop.order(id)).parcels;
      assert.deepEqual([parcel.tracking, parcel.carrier], [`LT-${id}`, "Post"]);
    }
    await page.locator("dialog").waitFor({ state: "detached" });
    await press(page, ..."a3", "Enter");
    await sees(page.getByRole("log"), /Order a3: .*has been cancelled. Nothing was sent/);
    await sees(page, "Nothing is waiting here.");
    await follow(page, "south");
    await sees(page, "1 order, the oldest first");
    await button(page, "Dismiss").click();
    await act(page, "Dispatch b1", {}, "from south");
    assert.deepEqual((await shop.order("b1")).parcels[0].locations, ["south"]);
  });
});

test("one order is picked, rerouted, short-shipped, lost, delivered and returned", async () => {
  const { shop } = all;
  await shop.call("stock/CUP/receive", { quantity: 9, location: "south" });
  await shop.place("c1", { lines: [line("CUP", 4)] });
  await shop.idle();
  await visit("orders/c1", async (page) => {
    const step = async (...args) => act(page, ...args).then(() => caughtUp(page, shop, "c1"));
    await step("Start picking");
    await step("Stop picking");
    await step("Reroute");
    await sees(region(page, "Lines"), "4 at south");
    await step("Report missing units", { CUP: "1", Reason: "Broken" }, "Back to the card £10.00");
    await step("Dispatch", { CUP: "2" }, "CUP · T-shirt (up to 3)", "2 for £20.00");
    await hasStatus(page, "Part shipped");
    await step("Dispatch");
    await step("Mark lost", { Parcel: ["2"] });
    await step("Mark delivered", { Parcel: ["1"] });
    await step("Take a return", { CUP: "1", At: ["north"] }, "No money moves");
    const { parcels, lines: [cups] } = await shop.order("c1");
    assert.deepEqual([cups.removed, cups.shipped, cups.returned], [1, 3, 1]);
    assert.deepEqual(parcels.map((parcel) => [Boolean(parcel.delivered_at), Boolean(parcel.lost_at)]), [[true, false], [false, true]]);
  });
});

test("stock is received, moved, counted and expected, and shows what is low or backordered", async () => {
  const { shop } = all;
  await visit("stock", async (page) => {
    await act(page, "Receive stock", { SKU: "A/B ü", Quantity: "12" }, "A/B ü would be a new SKU.");
    await follow(page, "A/B ü");
    await open(page, "Move");
    await submit(page, { Quantity: "13" });
    await sees(page.getByRole("alert"), /Nothing was recorded.*“north” has 12/);
    await submit(page, { Quantity: "5" });
    await region(page, "Balances").getByRole("row", { name: "south 5 0 5" }).waitFor();
    await act(page, "Expect", { "On its way": "20" }, "0 → 20");
    await shop.place("d1", { lines: [{ ...line("A/B ü", 15), backorder: true }], until: "paid" });
    await sees(region(page, "Ledger"), "Backordered");
    await act(page, "Count", { "On the shelf": "4", Location: ["south"] }, "fewer than the 5 that orders have reserved");
    await sees(page.getByRole("log"), "is short by 1 unit. These orders hold it: d1");
    await button(page, "Dismiss").click();
    await region(page, "Ledger").getByRole("row", { name: /^Counted at south.*warehouse/ }).waitFor();

    await goTo(page, "stock");
    for (const [tab, skus] of [["Backordered", ["A/B ü"]], ["All", ["A/B ü", "CUP", "TEE-M", "TEE-S"]], ["Low", ["A/B ü"]]]) {
      await follow(page, tab);
      await page.locator(".choices [aria-current]", { hasText: tab }).waitFor();
      await region(page, "Results").waitFor();
      assert.deepEqual(await region(page, "Results").locator(".id").allTextContents(), skus, tab);
    }
    await open(page, "Receive stock");
    await page.keyboard.type("tee-m\n1");
    await sees(dialogOf(page), "tee-m would be a new SKU. Did you mean TEE-M?");
    await fill(page, { Quantity: "5012345678900" });
    await sees(dialogOf(page), "too large");
    await button(page, "Go back").click();
    await goTo(page, "packing?waiting_for=restock");
    await act(page, "Dispatch d1", {}, "up to 7");
  });
});

test("a count is read as the page writes numbers, and can be dated", async () => {
  const { shop } = all;
  await shop.call("stock/NAIL/receive", { quantity: 5 });
  await visit("stock?sku=nail", async (page) => {
    await act(page, "Count", { "On the shelf": "5.000" }, "5.000 units", "far from what is on record");
    await region(page, "Results").getByRole("cell", { name: "5.000" }).first().waitFor();
    await open(page, "Count");
    all.proxy.meddle = async (request, forward) => {
      if (!request.endsWith("/count")) return forward();
      all.proxy.meddle = (_, onwards) => onwards();
      return shop.call("stock/NAIL/receive", { quantity: 1 }).then(forward);
    };
    await submit(page, { "On the shelf": "4.999" });
    await sees(page.getByRole("alert"), "Nothing was recorded. The stock has changed");
    await sees(dialogOf(page), "has gone from 5.000 to 5.001");
    await submit(page, { "Counted at": "2020-01-01T10:00:01" });
    await sees(page.getByRole("alert"), "has been counted since");
    assert.equal((await shop.idle().then(() => shop.call("stock/NAIL"))).on_hand, 5001);
  }, { locale: "pt-BR" });
});
