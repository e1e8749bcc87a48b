import assert from "node:assert/strict";
import { test } from "node:test";
import { act, browse, button, launch, sees, submit } from "./browser.js";
import { startShop } from "./shop.js";

test("a shop with keys asks for one, and explains what it may not do", async (context) => {
  const keys = "ana:admin:admin-secret-for-tests,bia:warehouse:warehouse-secret-for-tests";
  const locked = await startShop({ env: { CIRANDA_API_KEYS: keys }, key: "admin-secret-for-tests" });
  context.after(locked.stop);
  await locked.place("held", { lines: [{ sku: "RUG", quantity: 1, unit_price: 90_000 }] });
  const browser = await launch();
  context.after(() => browser.close());
  await browse(browser, `${locked.url}/#/orders/held`, async (page) => {
    const enter = async (secret) => {
      await page.getByLabel("API key").fill(secret);
      await button(page, "Open the console").click();
    };
    await enter("wrong");
    await sees(page, "does not know that key");
    await enter("warehouse-secret-for-tests");
    await button(page, "Approve").click();
    await submit(page);
    await sees(page.getByRole("alert"), /Your key is not allowed.*admin/);
    await page.goto(`${locked.url}/#/`);
    await button(page, "Use another key").click();
    await enter("admin-secret-for-tests");
    await page.getByRole("link", { name: /^Pending/ }).click();
    await page.getByRole("link", { name: "held", exact: true }).click();
    await page.reload();
    await act(page, "Approve");
    await page.getByRole("listitem").filter({ hasText: "Fraud cleared" }).getByText("by ana").waitFor();
    assert.equal(await page.evaluate(() => window.localStorage.length + document.cookie.length), 0);
    await button(page, "Forget key").click();
    await sees(page, "This shop needs a key");
  }, { refusals: ["401", "403"] });
});
