// Every page and every kind of dialog of the demo shop: axe-core in light and dark, the keyboard, and a
// phone's width. With $SCREENSHOTS naming a folder, Chromium also saves a picture of each there.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import axe from "axe-core";
import { DESKTOP, IS_FIREFOX, PHONE, browse, button, dialogOf, fill, launch, open, ready, region } from "./browser.js";

const MARKUP = `<img src=x onerror=alert(1)>"'&amp;${"W".repeat(80)}`;
const LONG_ID = "W".repeat(64);
const text = encodeURIComponent(MARKUP);

/** Each page, with a region that shows its data, and what to open on it. */
const PAGES = {
  overview: ["", "Sales"],
  frozen: ["?view=books", "Sales"],
  orders: ["orders?unpaid=true", "Results"],
  search: ["search?q=c7%40example.com", "With this e-mail address"],
  customer: ["customers/C7", "Results"],
  order: ["orders/961", "Lines", {
    edit: async (page) => {
      await open(page, "Edit");
      await button(page, "Add an item").click();
      await fill(page, { SKU: "JAR", Price: "6.75" });
      await ready(page);
    },
    contact: (page) => open(page, "Change"),
    note: (page) => open(page, "Add a note"),
    invoice: (page) => region(page, "Documents").getByRole("button").first().click(),
    event: (page) => page.getByRole("button", { name: /^Order created/ }).click(),
  }],
  packing: ["packing", "Queue", { dispatch: (page) => open(page, "Dispatch 961").then(() => ready(page)) }],
  list: ["packing/list?orders=961,966,960", "Pick list"],
  slips: [`packing/slips?orders=961,${LONG_ID},965`, "Packing slip 961"],
  stock: ["stock", "Results"],
  sku: ["stock/KETTLE", "Ledger", { count: (page) => open(page, "Count") }],
  register: ["reports/register", "Register"],
  tax: ["reports/tax", "Tax"],
  sales: ["reports/sales", "Sales"],
  payments: ["reports/payments", "Payments"],
  operations: ["operations", "Frozen sets"],
  markup: [`orders/${LONG_ID}`, "Lines", { refund: (page) => open(page, "Refund"), print: (page) => region(page, "Documents").getByRole("button").click() }],
  "markup-search": [`search?q=${text}`, "Of this customer"],
  "markup-sku": [`stock/${text}`, "Ledger"],
};

let demo, url;

before(async () => {
  demo = spawn(process.env.CIRANDA_BINARY, ["demo", "--listen", "127.0.0.1:0"], { stdio: ["ignore", "pipe", "inherit"] });
  const lines = createInterface(demo.stdout);
  url = await new Promise((resolve, reject) => {
    lines.on("line", (line) => line.includes("Open the console") && resolve(/http:[^ ]*\d/.exec(line)[0]));
    lines.on("close", () => reject(new Error("the demo ended early")));
  });
  const call = async (route, body) => {
    const response = await fetch(`${url}/v1/${route}`, body && { method: "POST", body: JSON.stringify(body) });
    assert.ok(response.ok, `${route}: ${await response.text()}`);
  };
  const metadata = { "<b>": MARKUP };
  await call(`stock/${text}/receive`, { quantity: 9 });
  await call("orders", {
    id: LONG_ID, customer_id: MARKUP, currency: "EUR", payment: { method: "external", paid: true }, metadata, delivery: { method: MARKUP },
    lines: [{ sku: MARKUP, name: MARKUP, quantity: 2, unit_price: 10 ** 12, metadata }], contact: { name: MARKUP, address: { city: MARKUP } },
  });
  await call(`orders/${LONG_ID}?until=paid&timeout=60`);
  await call(`orders/${LONG_ID}/notes`, { text: MARKUP });
  await call(`shipments/${LONG_ID}/dispatch`, { carrier: MARKUP, tracking: MARKUP, lines: [{ line: 1, quantity: 1 }] });
  await call("rebuilds", { name: "books", as_of: new Date() });
  await call("orders?view=books&timeout=60");
});

after(async () => {
  demo.kill();
  await once(demo, "exit");
});

/** What is wrong with the page or its open dialog, as it stands. */
async function faultsOf(page, isPhone) {
  // The invoice in its frame is a document of its own, which runs no script.
  const { violations } = await page.evaluate(() => window.axe.run({ iframes: false, resultTypes: ["violations"] }));
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  const layout = await page.evaluate((fingers) => {
    const scope = document.querySelector("dialog") ?? document.documentElement;
    const targets = [...scope.querySelectorAll("button, select, summary, .check, input:not([type=checkbox]), a:not(p a, svg a)")];
    const isSmall = (target) => target.id !== "skip" && target.checkVisibility() && Math.min(target.offsetWidth, target.offsetHeight) < 44;
    const isSplit = (cell) => {
      const range = document.createRange();
      range.selectNodeContents(cell);
      return /^\S+$/.test(cell.innerText) && new Set(Array.from(range.getClientRects(), ({ top }) => top)).size > 1 && !cell.children.length;
    };
    return [
      scope.scrollWidth > scope.clientWidth && "it scrolls sideways",
      [document, ...Array.from(document.querySelectorAll("iframe"), (frame) => frame.contentDocument)]
        .some((one) => one.querySelector("img:not(.brand img)")) && "text has become markup",
      ...[...scope.querySelectorAll("td.numeric")].filter(isSplit).map((cell) => `split over two lines: ${cell.innerText}`),
      ...targets.filter((one) => one.matches("button:not(:has(.mark))") && one.scrollWidth > one.offsetWidth).map((one) => `spills over: ${one.innerText}`),
      ...(fingers ? targets.filter(isSmall).map((target) => `too small: ${target.outerHTML.slice(0, 80)}`) : []),
    ];
  }, isPhone);
  return [...serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`), ...layout.filter(Boolean)];
}

/** Presses Tab once round the page, and gives the controls that never had the focus. */
async function unreached(page) {
  const controls = await page.evaluateHandle(() => {
    const found = [...document.querySelectorAll("a[href]:not(svg a), button:enabled, input, select, summary")].filter((one) => one.checkVisibility());
    const left = new Set(found);
    document.getElementById("skip").focus();
    left.delete(document.activeElement);
    document.addEventListener("focusin", ({ target }) => left.delete(target));
    // A date takes a press for each of its parts.
    return { left, presses: found.length + 4 * found.filter(({ type }) => type === "date").length };
  });
  for (let presses = await controls.evaluate((all) => all.presses); presses > 0 && await controls.evaluate(({ left }) => left.size); presses--) {
    await page.keyboard.press("Tab");
  }
  return controls.evaluate(({ left }) => [...left].map((control) => `not reached: ${control.outerHTML.slice(0, 80)}`));
}

for (const [look, viewport, dark] of [["light", DESKTOP, false], ["dark", DESKTOP, true], ["phone", PHONE, false]]) {
  test(`every page is sound: ${look}`, async (t) => {
    const [browser, faults] = [await launch({ dark }), []];
    t.after(() => browser.close());
    await browse(browser, `${url}/#/nowhere`, async (page) => {
      const check = async (name) => {
        faults.push(...(await faultsOf(page, viewport === PHONE)).map((fault) => `${name}: ${fault}`));
        const [folder, fullPage] = [process.env.SCREENSHOTS, await dialogOf(page).count() === 0];
        if (folder && !IS_FIREFOX) await page.screenshot({ path: `${folder}/${look}-${name}.png`, fullPage, caret: "initial" });
      };
      await page.getByText("There is no such page").waitFor();
      await page.evaluate(`${axe.source};`);
      assert.equal(await page.evaluate(() => window.matchMedia("(prefers-color-scheme: dark)").matches), dark);
      await check("nowhere");
      for (const [name, [route, shown, dialogs = {}]] of Object.entries(PAGES)) {
        await page.evaluate((hash) => new Promise((resolve) => {
          window.addEventListener("hashchange", () => resolve(), { once: true });
          window.location.hash = hash;
        }), `#/${route}`);
        await region(page, shown).waitFor();
        await check(name);
        if (look === "light") faults.push(...(await unreached(page)).map((fault) => `${name}: ${fault}`));
        for (const [kind, show] of Object.entries(dialogs)) {
          await show(page);
          await dialogOf(page).waitFor();
          await check(`${name}-${kind}`);
          await page.keyboard.press("Escape");
          await dialogOf(page).waitFor({ state: "detached" });
        }
      }
    }, { viewport });
    assert.deepEqual(faults, []);
  });
}
