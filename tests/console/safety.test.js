// Slips of the hand, colleagues who act first, lost answers and outages.

import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, act, button, dialogOf, fill, follow, hasFact, hasStatus, open, press, ready, region, sees, submit } from "./browser.js";
import { eventually, keyOf } from "./shop.js";
import { caughtUp, suite } from "./suite.js";

const all = suite();
const place = (id, changes) => all.shop.place(id, changes).then(all.shop.idle);
const refunds = async (id) => (await all.shop.order(id)).payment.refunds.map(({ amount }) => amount);
const isRefund = (request) => request.endsWith("/refund");

test("a colleague's change is noticed while a dialog is open", async () => {
  await place("shared", { contact: { name: "Old" } });
  await all.visit("warehouse", "orders/shared", async (page) => {
    await open(page, "Dispatch");
    await fill(page, { Tracking: "T1" });
    await all.shop.call("orders/shared/contact", { name: "New" });
    await sees(dialogOf(page), "The contact was changed.");
    await button(page, "Start again with the new figures").click();
    assert.equal(await dialogOf(page).getByLabel("Tracking").inputValue(), "T1");
    await all.shop.call("orders/shared/cancel", {}).then(all.shop.idle);
    await button(page, "Start again with the new figures").click();
    await sees(page.getByRole("log"), "has been cancelled");
    assert.deepEqual((await all.shop.order("shared")).parcels, []);
  });
});

test("the server refuses an action if a colleague is quicker than the page can notice", async () => {
  await place("race");
  await all.visit("support", "orders/race", async (page) => {
    all.proxy.meddle = async (request, forward) => {
      if (isRefund(request)) await all.shop.call("payments/race/refund", { amount: 100 });
      return forward();
    };
    await open(page, "Refund");
    await submit(page, { Amount: "5" });
    await sees(dialogOf(page), "so nothing was recorded");
    await sees(dialogOf(page), "A refund of £1.00 was decided.");
    assert.deepEqual(await refunds("race"), [100]);
  });
});

test("an Enter that is held down, or that ends a scan, confirms nothing", async () => {
  await place("held");
  await all.visit("admin", "orders/held", async (page) => {
    const sent = [];
    all.proxy.meddle = (request, forward) => {
      if (/^POST.*(cancel|dispatch|accept)$/.test(request)) sent.push(request);
      return forward();
    };
    await button(page, "Cancel order").focus();
    await page.keyboard.down("Enter");
    await dialogOf(page).waitFor();
    for (let repeats = 0; repeats < 3; repeats++) {
      await ready(page);
      await page.keyboard.down("Enter");
    }
    await page.keyboard.up("Enter");
    await ready(page);
    await press(page, "Escape");

    await open(page, "Dispatch");
    for (const code of ["LT1", "LT2"]) {
      await ready(page);
      await page.keyboard.type(`${code}\n`);
    }
    await ready(page);
    assert.deepEqual([await dialogOf(page).getByLabel("Tracking").inputValue(), sent], ["LT1", []]);
  });
});

test("an amount is read as the page writes numbers, and said back", async () => {
  await place("dinars", { currency: "KWD", payment: { method: "external" }, lines: [{ quantity: 1, unit_price: 10_005 }] });
  await all.visit("payments", "orders/dinars", async (page) => {
    await open(page, "Confirm payment");
    assert.equal(await dialogOf(page).getByLabel("Amount").inputValue(), "10,005");
    await fill(page, { Amount: "10.005", Reference: "r" });
    await sees(dialogOf(page), /^10\.005,000\sKWD is more than the 10,005\sKWD that is due/);
    await submit(page, { Amount: "10,005" }, "10,005 KWD");
    await hasStatus(page, "Paid");
    assert.equal((await all.shop.order("dinars")).payment.paid, 10_005);
  }, { locale: "de-DE" });
});

test("a lost answer is neither success nor failure, and sending again acts once", async () => {
  await place("lost");
  await all.visit("support", "orders/lost", async (page) => {
    const loseOne = (after) => {
      all.proxy.meddle = async (request, forward) => {
        if (!isRefund(request)) return forward();
        all.proxy.meddle = (_, onwards) => onwards();
        return after(forward);
      };
    };
    loseOne((forward) => forward().then(() => null));
    await open(page, "Refund");
    await submit(page, { Amount: "1" });
    await sees(page.getByRole("alert"), "not known whether this was recorded");
    assert.ok(await dialogOf(page).getByLabel("Amount").isDisabled());
    loseOne(() => Response.json({ code: "overloaded" }, { status: 429 }));
    await submit(page);
    await sees(page.getByRole("alert"), "not known whether this was recorded");
    await submit(page);
    await sees(page, "Refund requested.");
    await caughtUp(page, all.shop, "lost");

    // This one never arrives, and its dialog is closed.
    loseOne(() => Response.json({}, { status: 503 }));
    await open(page, "Refund");
    await submit(page, { Amount: "2" });
    await sees(page.getByRole("alert"), "not known");
    await press(page, "Escape");
    await follow(page, "Orders");
    await sees(page.getByRole("log"), "Refund order lost: No answer came");
    assert.deepEqual(await refunds("lost"), [100]);
    await button(page, "Send again").click();
    await sees(page.getByRole("log"), "Refund order lost: Refund requested.");
    assert.deepEqual(await refunds("lost"), [100, 200]);
  }, { refusals: [429, 503] });
});

test("what is in doubt is sent again only with the key that sent it", async () => {
  await all.shop.call("stock/DOUBT/receive", { quantity: 7 }).then(all.shop.idle);
  await all.visit("warehouse", "stock/DOUBT", async (page) => {
    const sendAgainAs = async (scope) => {
      await button(page, "Sign out").click();
      await page.getByLabel("API key").fill(keyOf(scope));
      await button(page, "Open the console").click();
      await button(page, "Sign out").waitFor();
      await button(page, "Send again").click();
    };
    all.proxy.meddle = (request, forward) => forward().then((answer) => (request.endsWith("/receive") ? null : answer));
    await open(page, "Receive");
    await submit(page, { Quantity: "100" });
    await sees(page.getByRole("alert"), "not known");
    await press(page, "Escape");
    all.proxy.meddle = (_, forward) => forward();
    await sendAgainAs("admin");
    await sees(page.getByRole("log"), "only the key that sent it");
    await sendAgainAs("warehouse");
    await sees(page.getByRole("log"), "Stock received.");
    assert.equal((await all.shop.idle().then(() => all.shop.call("stock/DOUBT"))).on_hand, 107);
  }, { refusals: [401] });
});

test("a slip follows a change of address, and the dispatch warns of it and of a scan that went astray", async () => {
  await place("moved", { contact: { name: "Old Home" } });
  await place("next");
  await all.visit("warehouse", "packing/slips?orders=moved", async (page) => {
    await sees(page, "Old Home");
    await all.shop.call("orders/moved/contact", { name: "New Home" });
    await sees(page, "New Home");
    await follow(page, "Back to the queue");
    let release;
    const released = new Promise((resolve) => (release = resolve));
    all.proxy.meddle = (request, forward) => (request.endsWith("/actions") ? released.then(forward) : forward());
    await page.getByLabel("Scan or type").pressSequentially("moved\nLT9\n");
    await sees(page.getByRole("log"), "“LT9” was scanned before order moved had opened");
    release();
    await sees(dialogOf(page), "Check that the label is newer.");
    await page.keyboard.type("next\n");
    await sees(dialogOf(page), "That is an order's number");
  });
});

test("a dialog that is closed during a slow save still says what happened", async () => {
  await place("slow");
  await all.visit("support", "orders/slow", async (page) => {
    let release;
    const released = new Promise((resolve) => (release = resolve));
    all.proxy.meddle = (request, forward) => (isRefund(request) ? released.then(forward) : forward());
    await open(page, "Refund");
    await submit(page, { Amount: "3" });
    await button(page, "Close").click();
    await sees(page.getByRole("log"), "sent, and not answered yet");
    release();
    await sees(page.getByRole("log"), "Refund order slow: Refund requested.");
    await hasFact(page, "Refunded", "£3.00");
  });
});

test("an outage stays in sight, sends nothing, and ends by itself", async () => {
  await place("outage");
  await all.visit("support", "orders/outage", async (page) => {
    await hasStatus(page, "Paid");
    all.proxy.meddle = () => null;
    const banner = page.getByText("may be out of date");
    await banner.waitFor();
    for (const top of [0, 99_999]) {
      await page.evaluate((y) => window.scrollTo(0, y), top);
      const { y, height } = await banner.boundingBox();
      assert.ok(y >= 0 && y + height <= PHONE.height + 1, `${y}`);
    }
    await open(page, "Cancel order");
    await sees(dialogOf(page), "Nothing has been sent");
    all.proxy.meddle = (_, forward) => forward();
    await submit(page);
    await hasStatus(page, "Cancelled");
    await banner.waitFor({ state: "detached" });
  }, { viewport: PHONE });
});

test("a list pages both ways, and is found again where it was left", async () => {
  const ids = Array.from({ length: 110 }, (_, n) => `p${n}`);
  for (const id of ids) await all.shop.place(id, { customer_id: "many", lines: [{ quantity: 1, unit_price: 100 }] });
  await all.shop.idle();
  await all.visit("support", "orders", async (page) => {
    const startsWith = (id) => region(page, "Results").locator("tbody tr:first-child", { hasText: new RegExp(`^${id}P`) }).waitFor();
    await page.getByText("Filters").click();
    await page.getByLabel("Customer").fill("many");
    await button(page, "Apply").click();
    await sees(page, "110 orders · Paid: £110.00");
    for (const [link, first] of [["Next", "p59"], ["Next", "p9"], ["Previous", "p59"], ["Previous", "p109"]]) {
      await follow(page, link);
      await startsWith(first);
    }
    await page.getByRole("link", { name: "p65", exact: true }).scrollIntoViewIfNeeded();
    const offset = await page.evaluate(() => window.scrollY);
    await follow(page, "p65");
    await act(page, "Add a note", { Note: "Seen" });
    await page.goBack();
    await eventually("the list is where it was", async () => offset > 0 && (await page.evaluate(() => window.scrollY)) === offset);
    await page.evaluate(() => (window.location.hash = "#/orders/missing"));
    await sees(page.getByRole("alert"), "Not found");
  });
});
