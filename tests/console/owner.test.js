// Every figure of the overview and the reports, against orders whose sums the test works out itself.

import assert from "node:assert/strict";
import { test } from "node:test";
import { button, downloaded, follow, region, sees } from "./browser.js";
import { suite } from "./suite.js";

// The shop is at noon, so that its day does not end during the test. The browser is a day apart from it.
const OFFSET = 12 - new Date().getUTCHours();
const zone = (hours) => `Etc/GMT${hours > 0 ? "-" : "+"}${Math.abs(hours)}`;
const all = suite({ flags: ["--time-zone", zone(OFFSET)] }, async () => {
  for (let daysAgo = 45; daysAgo >= 7; daysAgo--) await place(`g${daysAgo}`, daysAgo, "GBP", 10_000);
});
const visit = (route, steps) => all.visit("read", route, steps, { timezoneId: zone(OFFSET > 0 ? OFFSET - 13 : OFFSET + 13) });

const DAY_MS = 86_400_000;
const dayOf = (daysAgo) => new Date(Date.now() + OFFSET * 3_600_000 - daysAgo * DAY_MS).toISOString().slice(0, 10);
const place = (id, daysAgo, currency, price, payment = { method: "external", paid: true }) => all.shop.place(id, {
  currency, payment, ordered_at: new Date(Date.now() - daysAgo * DAY_MS), prices_include_tax: true,
  lines: [{ quantity: 1, unit_price: price, tax_rate: currency === "GBP" ? "25" : "10" }],
});

/** Follows a figure, and gives the orders that it leads to and their sum. */
async function behind(page, link) {
  await link.click();
  await region(page, "Results").waitFor();
  const found = [await page.locator(".totals").innerText(), ...await region(page, "Results").locator(".id").allTextContents()];
  await page.goBack();
  await region(page, "Money").waitFor();
  return found;
}

const salesFigures = (page) => region(page, "Sales").locator(".figure strong, dd").allTextContents();

test("the latest thirty days are fetched whole, though they ended a week ago", async () => {
  await all.shop.call("rebuilds", { name: "then", at: (await all.shop.call("status")).head });
  for (const route of ["", "?view=then"]) {
    await visit(route, async (page) => {
      await sees(region(page, "Today"), "No orders yet today.");
      assert.deepEqual(await salesFigures(page), ["£3,000.00", "30", "0", "£3,000.00", "£0.00", "£0.00", "£0.00"]);
      assert.equal(await page.locator(".chart a").count(), 30);
    });
  }
});

test("each figure is right in two currencies, and leads to the orders behind it", async () => {
  const { shop } = all;
  const onAccount = (days) => ({ method: "external", due_at: new Date(Date.now() + days * DAY_MS) });
  await place("e40", 40, "EUR", 11_000);
  await place("e8", 8, "EUR", 2200, { method: "card", token: "pm_card_visa" }).then(shop.idle);
  await place("late", 9, "EUR", 5500, onAccount(-1));
  await place("later", 3, "GBP", 7000, onAccount(20));
  await place("e0", 0, "EUR", 3300);
  await place("g0", 0, "GBP", 1500);
  await shop.idle();
  await shop.call("payments/e8/refund", { amount: 1100 });
  await shop.call("orders/g8/cancel", {});
  await shop.call("orders/g44/cancel", {});
  await shop.call("payments/g10/chargeback", { amount: 2500, reference: "du" });
  await shop.idle();

  await visit("", async (page) => {
    const [money, sales] = [region(page, "Money"), region(page, "Sales")];
    const figure = (term) => sales.locator(`[data-key="${term}"] a`);
    await sees(page, "45 orders");
    const today = region(page, "Today").getByRole("link");
    assert.deepEqual((await today.allTextContents()).sort(), ["£15.00 kept from 1 order", "€33.00 kept from 1 order"]);
    assert.deepEqual(await behind(page, today.filter({ hasText: "€" })), ["1 order · Paid: €33.00", "e0"]);

    const open = await money.getByRole("listitem").allTextContents();
    assert.deepEqual(open, ["Owed to buyers£200.00", "Due from buyers€55.00£70.00", "Overdue€55.00", "Charged back in disputes£25.00"]);
    const expected = [
      ["2 orders · Owed: £200.00", "g8", "g44"], ["1 order · Due: €55.00", "late"], ["1 order · Due: £70.00", "later"],
      ["1 order · Overdue: €55.00", "late"], ["1 order · Charged back: £25.00", "g10"],
    ];
    for (const [index, orders] of expected.entries()) assert.deepEqual(await behind(page, money.getByRole("link").nth(index)), orders);

    const tiles = page.getByRole("navigation", { name: "Orders by status" }).getByRole("link");
    assert.deepEqual(await tiles.locator("strong").allTextContents(), ["0", "2", "41", "0", "0", "0", "2"]);
    assert.deepEqual((await behind(page, tiles.nth(1))).slice(1), ["later", "late"]);
    assert.deepEqual(await region(page, "Waiting for").getByRole("listitem").allTextContents(), ["Warehouse43", "Refund2"]);
    assert.deepEqual((await behind(page, region(page, "Waiting for").getByRole("link", { name: "Refund" }))).slice(1), ["g8", "g44"]);

    // Days 29 to 7 have one order of £100 each.
    assert.deepEqual(await salesFigures(page), ["£2,190.00", "25", "1", "£2,315.00", "£0.00", "£100.00", "£25.00"]);
    assert.equal((await behind(page, figure("Paid")))[0], "25 orders · Paid: £2,315.00 · Kept: £2,190.00");
    for (const [term, id] of [["Cancelled", "g8"], ["Owed back", "g8"], ["Charged back", "g10"]]) {
      assert.deepEqual((await behind(page, figure(term))).slice(1), [id], term);
    }
    assert.deepEqual(await behind(page, page.locator(`.chart a[href*="from=${dayOf(9)}"] .kept`)), ["1 order · Paid: £100.00", "g9"]);
    await follow(sales, "EUR");
    await sees(sales, "€44.00");
    assert.deepEqual(await salesFigures(page), ["€44.00", "3", "0", "€55.00", "€11.00", "€0.00", "€0.00"]);
    assert.deepEqual(await behind(page, figure("Refunded")), ["1 order · Refunded: €11.00", "e8"]);

    await page.getByLabel("From").fill(dayOf(200));
    await page.getByLabel("To", { exact: true }).fill(dayOf(9));
    await button(page, "Show").click();
    await sees(sales, "€110.00");
    await follow(sales, "GBP");
    await sees(sales, "£3,575.00");
    assert.deepEqual(await salesFigures(page), ["£3,575.00", "37", "1", "£3,700.00", "£0.00", "£100.00", "£25.00"]);
  });
});

test("stuck orders are counted, the oldest first", () => visit("?stuck_for=1ms", async (page) => {
  const stuck = region(page, "Stuck orders");
  await sees(stuck, "45 orders, the oldest first");
  assert.deepEqual(await stuck.locator("td .id").allTextContents(), ["g45", "g44", "g43", "g42", "g41"]);
  assert.deepEqual((await behind(page, stuck.getByRole("link", { name: /oldest first/ }))).slice(1, 3), ["g45", "g44"]);
  await follow(stuck, "1 day");
  await sees(stuck, "No order has waited 1 day");
}));

test("the tax report leads to the register and that to its orders, and each report is saved as CSV", () => visit("reports/tax", async (page) => {
  // In euros, 110 + 22 + 55 + 33 were invoiced, and 11 credited.
  await region(page, "Tax").getByRole("row", { name: "10% in EUR €190.00 €19.00" }).waitFor();
  assert.match(await downloaded(all.browser, page, "Download CSV"), /EUR,10,190\.00,19\.00/);
  await follow(page, "€19.00");
  await sees(page, "at 10% in EUR");
  assert.deepEqual(await region(page, "Register").locator("td:nth-child(4)").allTextContents(), ["€10.00", "€2.00", "€5.00", "€3.00", "-€1.00"]);
  assert.equal(new Set((await downloaded(all.browser, page, "Download CSV")).match(/^invoice,INV,\d+/gm)).size, 45);
  await follow(page, "Payments");
  await region(page, "Payments").getByRole("row", { name: /card €22.00 €11.00 €0.00/ }).waitFor();
  assert.match(await downloaded(all.browser, page, "Download CSV"), /EUR,card,22\.00,11\.00/);
  await follow(page, "Sales");
  await region(page, "Sales").waitFor();
  await follow(page, "Today");
  await page.locator(".choices [aria-current]", { hasText: "Today" }).waitFor();
  assert.match(await downloaded(all.browser, page, "Download CSV"), new RegExp(`^${dayOf(0)},GBP,1,0,15\\.00`, "m"));
  await follow(page, "€33.00");
  await region(page, "Results").getByRole("link", { name: "e0" }).waitFor();
}));
