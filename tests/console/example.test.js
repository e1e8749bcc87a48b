import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { client } from "../../examples/shop/server.js";
import { PHONE, browse, button, launch, sees } from "./browser.js";

test("the example shop sells through a decline and a challenge, and charges once", async (context) => {
  const env = { ...process.env, PORT: "0" };
  const started = spawn(process.execPath, ["examples/shop/start.js"], { env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(started, "exit");
  context.after(() => started.kill() && exited);
  const lines = createInterface(started.stdout)[Symbol.asyncIterator]();
  const [shop] = /http\S+/.exec((await lines.next()).value);
  const [, origin, key] = /(http\S+)\/, with the key (\S+)/.exec((await lines.next()).value);
  const browser = await launch();
  context.after(() => browser.close());

  await browse(browser, shop, async (page) => {
    const payWith = async (label) => {
      await page.getByLabel("Test card").selectOption({ label });
      await button(page, "Pay").click();
    };
    await payWith("Is approved");
    await sees(page.getByRole("alert"), "the basket is empty");
    await page.getByLabel("Enamel mug").fill("2");
    await page.getByLabel("Songbook").fill("1");
    await sees(page, "€35.90");
    await payWith("Is declined");
    await sees(page.getByRole("status"), "card_declined");
    await payWith("Asks for 3-D Secure");
    await button(page.getByRole("dialog"), "No").click();
    await sees(page.getByRole("status"), "authentication_failure");
    await payWith("Asks for 3-D Secure");
    await page.getByRole("dialog").waitFor();
    await page.reload();
    await button(page.getByRole("dialog"), "Yes, it is me").click();
    await sees(page.getByRole("status"), "Your order has arrived.");

    await page.getByRole("link", { name: "Start another order" }).click();
    await page.getByLabel("Paper lantern").fill("21");
    await payWith("Is approved");
    await sees(page.getByRole("status"), "we do not have that many");
  }, { viewport: PHONE });

  const { items: [short, sold], items } = await (await client(origin, key)("orders")).json();
  assert.deepEqual([items.length, short.payment.paid], [2, 0]);
  assert.deepEqual([sold.payment.attempts, sold.payment.receipts.map(({ amount }) => amount)], [3, [3590]]);
});
