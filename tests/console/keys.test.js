// Signing in, and what each key is shown. Any page that is refused with 403 fails its test.

import assert from "node:assert/strict";
import { test } from "node:test";
import { browse, button, hasStatus, sees } from "./browser.js";
import { keyOf } from "./shop.js";
import { suite } from "./suite.js";

const all = suite();

/** Each scope's first page, its menu, and the actions that it has on a paid order. */
const SHOWN = {
  admin: ["Overview", "Overview Orders Packing Stock Reports Operations", /^Dispatch,Edit,Refund,Cancel order,/],
  read: ["Overview", "Overview Orders Stock Reports Operations", /^$/],
  warehouse: ["Packing", "Orders Packing Stock", /^Dispatch,Start picking,Report missing units$/],
  support: ["Orders", "Orders Stock", /^Edit,Refund,Cancel order,Change contact,Send again$/],
  payments: ["Orders", "Orders", /^Record a chargeback$/],
  fraud: ["Orders", "Orders", /^$/],
  storefront: ["Stock", "Stock"],
};

test("each key opens on its own work, and is offered only what it can do", async () => {
  await all.shop.place("1", { contact: { name: "A. Buyer" } });
  await all.shop.idle();
  await browse(all.browser, all.shop.url, async (page) => {
    const enter = async (secret) => {
      await page.getByLabel("API key").fill(secret);
      await button(page, "Open the console").click();
    };
    await enter("wrong");
    await sees(page, "does not know that key");
    for (const [scope, [first, menu, actions]] of Object.entries(SHOWN)) {
      await enter(keyOf(scope));
      await page.getByRole("heading", { name: first, level: 1 }).waitFor();
      const sections = page.getByRole("navigation", { name: "Sections" }).getByRole("link");
      assert.equal((await sections.allTextContents()).join(" "), menu);
      for (const name of menu.split(" ")) {
        await sections.getByText(name).click();
        await page.getByRole("heading", { name, level: 1 }).waitFor();
        await page.getByRole("main").getByRole("region").first().waitFor();
      }
      if (actions) {
        await page.getByRole("searchbox").fill("1");
        await page.keyboard.press("Enter");
        await hasStatus(page, "Paid");
        assert.match((await page.locator(".actions button").allTextContents()).join(), actions, scope);
        assert.equal(await page.getByText("A. Buyer").count(), Number(["admin", "warehouse", "support"].includes(scope)), scope);
      }
      assert.equal(await page.evaluate(() => window.localStorage.length + document.cookie.length), 0);
      await button(page, "Sign out").click();
      await sees(page, "This shop needs a key");
    }
  }, { refusals: [401] });
});

test("a link to a page that the key cannot read says so", () => all.visit("warehouse", "reports", async (page) => {
  await sees(page.getByRole("alert"), /Your key is not allowed.*read/);
  await button(page, "Use another key").waitFor();
}, { refusals: [403] }));
