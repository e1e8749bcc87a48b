// Dead letters, retries and the shop's problems, as the console shows them.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { PHONE, act, browse, button, launch, region, sees, submit } from "./browser.js";
import { startReceiver, startShop } from "./shop.js";

const PATIENCE_MS = 60_000;

let browser, receiver, shop;
const visit = (route, steps, options) => browse(browser, `${shop.url}/#/${route}`, steps, options);

before(async () => {
  receiver = await startReceiver();
  shop = await startShop(receiver);
  browser = await launch();
});

after(async () => {
  await browser?.close();
  await shop?.stop();
  receiver?.stop();
});

/** Waits until the one dead letter is about an event of this type. */
async function letterAbout(type) {
  const deadline = Date.now() + PATIENCE_MS;
  while (Date.now() < deadline) {
    const [letter] = (await shop.call("dead-letters")).items;
    if (letter?.event.type === type) return letter;
    await setTimeout(50);
  }
  return assert.fail(`no dead letter is about ${type}`);
}

/** Has the page see `changes` in each answer to a query. */
const amend = (page, pattern, changes) => page.route(pattern, async (route) => {
  const json = await (await route.fetch()).json();
  await route.fulfill({ json: { ...json, ...changes(json) } });
});

test("a discard names its event, so a second person does not discard the next one unseen", async () => {
  receiver.failing.add("order-twice");
  await shop.place("twice", { until: "paid" });
  const first = await letterAbout("OrderCreated");
  await visit("operations", async (page) => {
    const letters = region(page, "Dead letters");
    await button(letters, "Discard").click();
    await sees(page.getByRole("dialog"), "OrderCreated of order twice");
    await shop.call(`dead-letters/${first.id}/discard`, {});
    const second = await letterAbout("OrderPaid");

    const [request] = await Promise.all([page.waitForRequest("**/discard"), submit(page)]);
    assert.deepEqual(request.postDataJSON(), { event_id: first.event.id });
    await sees(page.getByRole("alert"), "Nothing was discarded");
    assert.equal((await letterAbout("OrderPaid")).event.id, second.event.id);

    await button(page, "Go back").click();
    await sees(letters, "could not handle OrderPaid");
    await act(page, "Discard");
    await sees(letters, "None.");
  }, { refusals: ["409"] });
});

test("a retry under way shows, and so do the orders that wait for another attempt", () => visit("operations", async (page) => {
  const letter = {
    id: "webhooks.1", service: "webhooks", order_id: "1", event: { id: "e", type: "OrderPaid" }, error: "refused",
    attempts: 1, waiting: 0, failed_at: "2026-01-01T00:00:00Z", discardable: true, retrying: true,
  };
  await amend(page, "**/v1/dead-letters?*", () => ({ items: [letter] }));
  await amend(page, "**/v1/status", ({ subscribers }) => ({ subscribers: subscribers.map((row) => ({ ...row, retrying: 1200 })) }));
  await sees(region(page, "Dead letters"), "A retry is under way");
  assert.equal(await button(page, "Retry").count(), 0);
  assert.equal(await button(page, "Discard").count(), 1);
  await sees(region(page, "Subscribers"), "1,200 orders retrying");
  await page.unrouteAll({ behavior: "wait" });
}));

test("the shop's problems come first, even if nothing else can be read", () => visit("", async (page) => {
  const problems = region(page, "Problems");
  await region(page, "Subscribers").waitFor();
  assert.equal(await problems.count(), 0);
  await amend(page, "**/v1/status", () => ({
    problems: [
      { code: "clock", severity: "warning", cause: "the log is ahead of the clock", cure: "check the clock" },
      { code: "lost", severity: "fault", cause: "the log has lost 36 events", cure: "restore it" },
    ],
  }));
  const shown = async () => {
    await sees(problems, "Restore it.");
    assert.deepEqual(await problems.locator("b").allTextContents(), ["Fault", "Warning"]);
    assert.equal(await page.getByRole("region").first().getAttribute("aria-label"), "Problems");
  };
  await shown();
  await page.goto(`${shop.url}/#/operations`);
  await region(page, "Frozen sets").waitFor();
  await shown();
  await page.route("**/v1/reports/summary", (route) => route.fulfill({ status: 503, json: { detail: "unreadable" } }));
  await page.goto(`${shop.url}/#/`);
  await sees(page, "Waiting for the shop");
  await shown();
  await page.unrouteAll({ behavior: "wait" });
}, { refusals: ["503"], viewport: PHONE }));
