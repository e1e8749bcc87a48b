// A real browser's EventSource, which gives up for good at any status but 200.

import assert from "node:assert/strict";
import { test } from "node:test";
import { browse, launch } from "./browser.js";
import { startShop } from "./shop.js";

const FOLLOWERS_MAX = 256;

test("an EventSource that finds no room keeps trying, and then misses nothing", async (t) => {
  const [shop, browser, others] = [await startShop(), await launch(), new AbortController()];
  t.after(() => browser.close().then(shop.stop));
  const follow = () => fetch(`${shop.url}/v1/events`, { headers: { Accept: "text/event-stream" }, signal: others.signal });
  const followers = await Promise.all(Array.from({ length: FOLLOWERS_MAX }, follow));
  assert.ok(followers.every(({ ok }) => ok));

  await browse(browser, shop.url, async (page) => {
    const feed = await page.evaluateHandle(() => new Promise((resolve) => {
      const [source, streams] = [new window.EventSource("/v1/events"), []];
      source.onmessage = ({ data }) => streams.push(JSON.parse(data).stream);
      source.onerror = () => resolve({ source, streams });
    }));
    assert.ok(await feed.evaluate(({ source }) => source.readyState !== source.CLOSED));
    await shop.call("stock/A/receive", { quantity: 1 });
    others.abort();
    await shop.call("stock/B/receive", { quantity: 1 });
    await page.waitForFunction(({ streams }) => streams.length >= 2, feed);
    assert.deepEqual(await feed.evaluate(({ streams }) => streams), ["stock-A", "stock-B"]);
  });
});
