// What most files of tests start with: a shop that has a key for each scope, and a browser.

import { after, before } from "node:test";
import { browse, launch } from "./browser.js";
import { keyOf, startProxy, startShop } from "./shop.js";

/** `settings` may be a function that gives those of `startShop`. `fill` is given the shop before any test runs. */
export function suite(settings = {}, fill = async () => {}) {
  const all = {
    /** Opens a page with the key of one scope. */
    visit: (scope, route, steps, options) => browse(all.browser, `${all.proxy.url}/#/${route}`, steps, { key: keyOf(scope), ...options })
      .finally(() => (all.proxy.meddle = (_, forward) => forward())),
  };
  before(async () => {
    all.shop = await startShop({ keys: true, ...(typeof settings === "function" ? await settings() : settings) });
    [all.proxy, all.browser] = [await startProxy(all.shop), await launch()];
    await fill(all.shop);
    await all.shop.idle();
  });
  after(async () => {
    await all.browser?.close();
    all.proxy?.stop();
    await all.shop?.stop();
  });
  return all;
}

/** Waits until an order's page shows all that has happened to it, so that an action is not refused as stale. */
export async function caughtUp(page, shop, id) {
  await shop.idle();
  const { items } = await shop.call(`orders/${id}/history?limit=1000`);
  await page.locator(`.lanes li[data-key="${items.findLast(({ type }) => type !== "NumberTaken").id}"]`).waitFor({ state: "attached" });
}
