// All that the `support` key does.

import assert from "node:assert/strict";
import { test } from "node:test";
import { act, button, dialogOf, downloaded, fill, follow, hasFact, hasStatus, open, region, sees, submit } from "./browser.js";
import { caughtUp, suite } from "./suite.js";

const all = suite();
const tee = (sku, quantity = 2) => ({ sku, name: "T-shirt", quantity, unit_price: 2400, tax_rate: "20" });
const TEES = { lines: [tee("TEE-S"), tee("TEE-M")], prices_include_tax: true, shipping_fee: 300 };

async function search(page, words) {
  await page.getByRole("searchbox").fill(words);
  await page.keyboard.press("Enter");
}

test("one box finds an order by its number, address, customer, tracking number or SKU", async () => {
  const { shop } = all;
  const buyer = { customer_id: "c/7", contact: { name: "A. Buyer", email: "A.Buyer+shop@example.com" } };
  await shop.place("1001", { ...buyer, lines: [tee("85123A")], until: "paid" });
  await shop.place("1002", { ...buyer, until: "paid" });
  await shop.call("shipments/1002/dispatch", { tracking: "LT42GB" });
  await shop.idle();
  await all.visit("support", "", async (page) => {
    await page.getByRole("heading", { name: "Orders" }).waitFor();
    const found = async (words, group) => {
      await search(page, words);
      await region(page, group).waitFor();
      return region(page, group).locator("td .id").allTextContents();
    };
    assert.deepEqual(await found("a.buyer+SHOP@example.com", "With this e-mail address"), ["1002", "1001"]);
    assert.deepEqual(await found("c/7", "Of this customer"), ["1002", "1001"]);
    assert.deepEqual(await found("85123", "With the SKU 85123A"), ["1001"]);
    await search(page, "nobody at all");
    await sees(page, "Nothing matches");
    await search(page, "lt42gb");
    await hasStatus(page, "Shipped");
    await shop.place("WEB-9", { until: "paid" });
    await search(page, "web-9");
    await page.getByRole("heading", { name: "Order WEB-9" }).waitFor();
    await search(page, "#1001");
    await hasStatus(page, "Paid");
    await sees(region(page, "Buyer"), "A.Buyer+shop@example.com");
    await follow(region(page, "Other orders"), "1002");
    await sees(region(page, "What happened"), "Parcel 1 left with 3 × LAMP-1002 · Paper lantern.");
  });
});

test("an order is noted, readdressed, edited and cancelled, and each dialog shows the money first", async () => {
  const { shop } = all;
  await shop.place("2001", { ...TEES, contact: { name: "Old", address: { city: "Leeds" } } });
  await shop.call("stock/TEE-L/receive", { quantity: 1 });
  await shop.idle();
  await all.visit("support", "orders/2001", async (page) => {
    await act(page, "Add a note", { Note: "Rang twice" });
    await sees(region(page, "Notes"), /Rang twice.*support/);
    await act(page, "Change", { Name: "New", "Street, line 2": "2 Low St" });
    await caughtUp(page, shop, "2001");
    assert.deepEqual(await shop.call("orders/2001/contact"), { name: "New", address: { line2: "2 Low St", city: "Leeds" } });

    await open(page, "Edit");
    await button(page, "Add an item").click();
    await fill(page, { "TEE-M": "2", SKU: "TEE-L", Quantity: "2", Price: "20" });
    await sees(dialogOf(page), "Out of stock. TEE-L: 2 wanted, 1 available");
    await fill(page, { Quantity: "1", "Tax rate": "2000" });
    await sees(dialogOf(page), /^Tax rate of item 1: /);
    await submit(page, { "Tax rate": "20" }, "Total £99.00 → £71.00", "Back to the card £28.00");
    await sees(region(page, "What happened"), "The edit removed 2 × TEE-M · T-shirt, and added 1 × TEE-L.");
    await sees(region(page, "Lines"), /Removed-£48.00Total£71.00/);
    await caughtUp(page, shop, "2001");
    await act(page, "Cancel order", { Reason: "Changed their mind" }, "Back to the card £71.00", "will be cancelled");
    await hasFact(page, "Refunded", "£99.00");
  });
});

test("goods are expected back, returned, refunded and sent again, and the documents are printed", async () => {
  const { shop } = all;
  await shop.place("3001", { ...TEES, contact: { name: "A. Buyer" }, until: "paid" });
  await shop.call("shipments/3001/dispatch", {});
  await shop.idle();
  await all.visit("support", "orders/3001", async (page) => {
    const step = async (...args) => act(page, ...args).then(() => caughtUp(page, shop, "3001"));
    await step("Expect a return", { "TEE-S": "2" }, "No money moves");
    await step("Take a return", { "TEE-S": "1", "Refund them": true }, "1 for £24.00", "Back to the card £24.00");
    await step("Stop waiting for return");
    await step("Refund", { "TEE-M": "1", "Refund the shipping": true }, "TEE-S · T-shirt (up to 1)", "TEE-M · T-shirt (up to 2)", "card £27.00");
    await sees(region(page, "Lines"), "1 refunded");
    await open(page, "Refund");
    await fill(page, { "Or an amount": "48.01" });
    await sees(dialogOf(page), "Only £48.00 can still be refunded.");
    await submit(page, { "Or an amount": "40" }, "Back to the card £40.00");
    await hasFact(page, "Refunded", "£91.00");
    await caughtUp(page, shop, "3001");
    await open(page, "Refund");
    await fill(page, { "TEE-M": "1" });
    await sees(dialogOf(page), "Only £8.00 can still be refunded.");
    await button(page, "Go back").click();

    await region(page, "Documents").getByRole("button").first().click();
    const sheet = page.frameLocator("iframe");
    await sees(sheet, "A. Buyer");
    assert.equal(await sheet.locator(".parties").evaluate((parties) => window.getComputedStyle(parties).display), "grid");
    await page.evaluate(() => (document.querySelector("iframe").contentWindow.print = () => (window.printed = true)));
    await button(page, "Print").click();
    assert.ok(await page.evaluate(() => window.printed));
    await button(page, "Close").click();

    await act(page, "Send again", { "TEE-M": "1" }, "1 for £0.00", "No money moves", "The new order will be paid");
    await page.getByRole("heading", { name: "Order 3001-R1" }).waitFor();
    await sees(region(page, "Buyer"), "A. Buyer");
    const { customer_id, replaces, total } = await shop.order("3001-R1");
    assert.deepEqual([customer_id, replaces, total], ["c-3001", "3001", 0]);
  });
});

test("a refund of all that was paid for goods still to send says to cancel instead", async () => {
  await all.shop.place("4001");
  await all.shop.idle();
  await all.visit("support", "orders/4001", async (page) => {
    await open(page, "Refund");
    await fill(page, { Amount: "37.50" });
    await sees(dialogOf(page).getByRole("status"), "cancel the order instead");
    await submit(page, { Amount: "5" }, "will still be sent");
    await hasFact(page, "Refunded", "£5.00");
  });
});

test("support exports a customer, and only the owner erases one", async () => {
  const { shop } = all;
  for (const id of ["5001", "5002", "5003"]) await shop.place(id, { customer_id: "leaving", contact: { name: "Gone Soon" }, until: "paid" });
  for (const id of ["5001", "5002"]) await shop.call(`shipments/${id}/dispatch`, {});
  await shop.idle();
  await all.visit("support", "orders/5001", async (page) => {
    await follow(page, "Customer leaving");
    const { orders } = JSON.parse(await downloaded(all.browser, page, "Export their data"));
    assert.deepEqual(orders.map(({ order, contact }) => [order.id, contact.name]), ["5001", "5002", "5003"].map((id) => [id, "Gone Soon"]));
    assert.equal(await button(page, "Erase their data").count(), 0);
  });
  await all.visit("admin", "orders/5001", async (page) => {
    await act(page, "Erase personal data");
    await sees(region(page, "Buyer"), "has been erased, but for the name and address on its invoices");
    await sees(region(page, "What happened"), "but for the buyer on the invoice");
    await follow(page, "Customer leaving");
    await act(page, "Erase their data", { Keep: false });
    await sees(page.getByRole("log"), /still need their personal data.*5003$/);
    const { orders } = await shop.call("customers/leaving/export");
    assert.deepEqual(orders.map(({ buyer }) => buyer?.name), [undefined, undefined, "Gone Soon"]);
  });
});

test("an erased order is sent again only to a contact that is typed, or with a warning", async () => {
  const { shop } = all;
  await shop.place("6001", { ...TEES, contact: { name: "Erased" }, until: "paid" });
  await shop.call("shipments/6001/dispatch", {}).then(shop.idle);
  await shop.call("orders/6001/contact/erase", {}).then(shop.idle);
  await all.visit("support", "orders/6001", async (page) => {
    await open(page, "Send again");
    await fill(page, { "TEE-M": "1" });
    await sees(dialogOf(page), "will have no name or address");
    assert.equal(await dialogOf(page).getByLabel("paid for elsewhere").count(), 0);
    await submit(page, { Name: "Back Again" });
    await sees(region(page, "Buyer"), "Back Again");
  });
});
