// Dead letters, retries, rebuilds, frozen sets and the shop's problems.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { PHONE, act, browse, button, dialogOf, follow, hasStatus, open, ready, region, sees, submit } from "./browser.js";
import { eventually, startReceiver, startShop } from "./shop.js";
import { suite } from "./suite.js";

let receiver;
const all = suite(async () => (receiver = await startReceiver()));
after(() => receiver?.stop());
const visit = (...args) => all.visit("admin", ...args);
const letters = async () => (await all.shop.call("dead-letters")).items;
const letterAbout = (type) => eventually(`a dead letter is about ${type}`, async () => (await letters()).find(({ event }) => event.type === type));

/** Has the page see `changes` in each answer to a query. */
function amend(changes) {
  all.proxy.meddle = async (request, forward) => {
    const [answer, change] = [await forward(), changes[/\/v1\/([^?]*)/.exec(request)?.[1]]];
    const json = change && await answer.json();
    return change ? change(json) : answer;
  };
}

test("a dead letter appears by itself, and is retried", () => visit("", async (page) => {
  await sees(region(page, "Dead letters"), "None.");
  receiver.failing.add("order-unlucky");
  await all.shop.place("unlucky", { until: "paid" });
  await region(page, "Dead letters").getByRole("link", { name: "unlucky" }).waitFor();
  await sees(region(page, "Subscribers"), "1 dead letter");
  receiver.failing.clear();
  await act(page, "Retry");
  await sees(region(page, "Dead letters"), "None.");
  assert.deepEqual(await letters(), []);
}));

test("a discard names its event, so a second person does not discard the next one unseen", async () => {
  receiver.failing.add("order-twice");
  await all.shop.place("twice", { until: "paid" });
  const first = await letterAbout("OrderCreated");
  await visit("operations", async (page) => {
    await open(page, "Discard");
    await sees(dialogOf(page), "OrderCreated of order twice");
    await all.shop.call(`dead-letters/${first.id}/discard`, {});
    const second = await letterAbout("OrderPaid");
    await submit(page);
    await sees(page.getByRole("alert"), "Nothing was discarded");
    assert.equal((await letterAbout("OrderPaid")).event.id, second.event.id);

    await button(page, "Go back").click();
    await sees(region(page, "Dead letters"), "could not handle OrderPaid");
    await act(page, "Discard");
    await sees(region(page, "Dead letters"), "None.");
  });
});

test("dead letters are paged and all retried, and a page that is emptied does not say that there are none", async () => {
  for (let n = 0; n < 21; n++) {
    receiver.failing.add(`order-d${n}`);
    await all.shop.place(`d${n}`);
  }
  await eventually("all have failed", async () => (await letters()).length === 21);
  await all.shop.idle();
  receiver.failing.clear();
  await all.visit("read", "operations", async (page) => {
    await region(page, "Dead letters").getByRole("link", { name: "Next" }).waitFor();
    assert.equal(await page.getByRole("main").getByRole("button").count(), 0);
  });
  await visit("operations", async (page) => {
    await follow(page, "Next");
    await page.getByRole("link", { name: "Previous" }).waitFor();
    await act(page, "Retry");
    await sees(region(page, "Dead letters"), "Nothing is on this page.");
    await follow(page, "Previous");
    await act(page, "Retry all");
    await sees(region(page, "Dead letters"), "None.");
  });
});

test("a retry under way shows, and so do the orders that wait for another attempt", () => visit("operations", async (page) => {
  const letter = {
    id: "webhooks.1", service: "webhooks", order_id: "1", event: { id: "e", type: "OrderPaid" }, error: "refused",
    attempts: 1, waiting: 0, failed_at: "2026-01-01T00:00:00Z", discardable: true, retrying: true,
  };
  amend({
    "dead-letters": () => Response.json({ items: [letter], next: null }),
    retries: () => Response.json({ items: [{ ...letter, retry_at: "2026-01-02T00:00:00Z" }], next: null }),
    status: (status) => Response.json({ ...status, subscribers: status.subscribers.map((row) => ({ ...row, retrying: 1200 })) }),
  });
  await sees(region(page, "Dead letters"), "A retry is under way");
  assert.deepEqual(await region(page, "Dead letters").getByRole("listitem").getByRole("button").allTextContents(), ["Discard"]);
  await sees(region(page, "Waiting for another attempt"), "next attempt 2 Jan 2026");
  await sees(region(page, "Subscribers"), "1,200 orders retrying");
}));

test("the shop's problems come first, even if nothing else can be read", () => visit("", async (page) => {
  const problems = region(page, "Problems");
  await region(page, "Subscribers").waitFor();
  assert.equal(await problems.count(), 0);
  const status = (json) => Response.json({
    ...json,
    problems: [
      { code: "clock", severity: "warning", cause: "the log is ahead of the clock", cure: "check the clock" },
      { code: "lost", severity: "fault", cause: "the log has lost 36 events", cure: "restore it" },
    ],
  });
  amend({ status });
  const shown = async () => {
    await sees(problems, "Restore it.");
    assert.deepEqual(await problems.locator("b").allTextContents(), ["Fault", "Warning"]);
    assert.equal(await page.getByRole("region").first().getAttribute("aria-label"), "Problems");
  };
  await shown();
  await follow(page, "Operations");
  await region(page, "Frozen sets").waitFor();
  await shown();
  amend({ status, "reports/summary": () => Response.json({ detail: "unreadable" }, { status: 503 }) });
  await follow(page, "Overview");
  await sees(page, "Waiting for the shop");
  await shown();
}, { refusals: [503], viewport: PHONE }));

/** The page moves until a set is built and its rebuild has ended, and a click could miss. */
async function built(page, name) {
  await region(page, "Frozen sets").locator(`[data-key="${name}"]`).getByText(/^Digest/).waitFor();
  await region(page, "Rebuilds").getByRole("listitem").filter({ hasText: `The set ${name}` }).getByText(/^Done/).waitFor();
}

test("a set is frozen now or at a typed time, keeps its moment, and is dropped", async () => {
  const { shop } = all;
  await shop.place("early", { until: "paid" });
  const second = Math.ceil(Date.now() / 1000) * 1000;
  await eventually("the next second has begun", () => Date.now() > second);
  await visit("operations", async (page) => {
    await open(page, "Freeze a set");
    await dialogOf(page).getByLabel("Name").fill("now");
    await ready(page);
    await shop.place("meanwhile", { until: "paid" });
    await submit(page);
    await built(page, "now");
    const inTokyo = new Date(second + 9 * 3_600_000).toISOString().slice(0, 19).replace(/:00$/, "");
    await act(page, "Freeze a set", { Name: "typed", "As of": inTokyo });
    await shop.call("orders/early/cancel", {});
    const newest = async (view) => (await shop.call(`orders?view=${view}&limit=1&timeout=60`)).items[0].id;
    assert.deepEqual([await newest("now"), await newest("typed")], ["meanwhile", "early"]);

    await built(page, "typed");
    await follow(page, "typed");
    await sees(region(page, "Frozen set"), /frozen set typed, as of \d+ \w+ \d{4}, \d\d:\d\d/);
    await follow(page, /^Paid/);
    await follow(page, "early");
    await hasStatus(page, "Paid");
    assert.equal(await button(page, "Dispatch").count(), 0);
    await follow(page, "Back to the live shop");
    await hasStatus(page, "Cancelled");
    await follow(page, "Operations");
    await act(page, "Drop");
    await region(page, "Frozen sets").getByRole("link", { name: "now" }).waitFor({ state: "detached" });
  }, { timezoneId: "Asia/Tokyo" });
});

test("one click confirms a time that was typed without seconds", () => visit("operations", async (page) => {
  await act(page, "Freeze a set", { Name: "minute", "As of": "2020-02-03T10:11" });
  await sees(region(page, "Frozen sets"), "As of 3 Feb 2020, 10:11");
}));

test("a rebuild is listed with its progress until it ends, and a queued set that is dropped is cancelled", async (t) => {
  const shop = await startShop({ flags: ["--roles", "command-api,query-api"] });
  let projector;
  t.after(() => Promise.resolve(projector?.stop()).then(shop.stop));
  await shop.call("stock/A/receive", { quantity: 1 });
  await browse(all.browser, `${shop.url}/#/operations`, async (page) => {
    const rebuilds = region(page, "Rebuilds");
    await act(page, "Rebuild the views");
    await act(page, "Freeze a set", { Name: "queued" });
    await act(page, "Drop");
    await page.reload();
    await sees(rebuilds, "Cancelled: the set was dropped");
    await sees(rebuilds, "Replaying: position 0 of 1.");
    assert.equal(await page.getByRole("progressbar").evaluate((bar) => bar.position), 0);
    projector = await startShop({ data: shop.data, flags: ["--roles", "projector"] });
    await sees(rebuilds, /^Done.* 0 differences/);
    assert.equal(await page.getByRole("progressbar").count(), 0);
  });
});
