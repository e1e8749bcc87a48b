// Starts Ciranda with the sandbox gateway in a temporary folder, and the example shop in front of it.
//
//     node examples/shop/start.js
//
// It builds Ciranda from this checkout, unless CIRANDA_BINARY names a binary. PORT is the shop's port.

import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";
import { CATALOGUE, client, storefront } from "./server.js";

const BUILD = ["cargo", "run", "--profile", "quick", "--no-default-features", "--"];
const WAREHOUSE_PACE_MS = 2_000;

const [shopKey, staffKey] = [randomBytes(24).toString("hex"), randomBytes(24).toString("hex")];
const data = mkdtempSync(join(tmpdir(), "ciranda-shop-"));
const [program, ...start] = process.env.CIRANDA_BINARY ? [resolve(process.env.CIRANDA_BINARY)] : BUILD;
// Settings that are meant for a real shop must not reach this one.
const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("CIRANDA_"));
const flags = ["--data", data, "--listen", "127.0.0.1:0", "--gateway", "sandbox", "--log-level", "warn"];
const ciranda = spawn(program, [...start, "serve", ...flags], {
  cwd: new URL("../..", import.meta.url),
  env: { ...Object.fromEntries(inherited), CIRANDA_API_KEYS: `web:storefront+read:${shopKey},staff:admin:${staffKey}` },
  stdio: ["ignore", "pipe", "inherit"],
});
ciranda.on("exit", (code) => process.exit(code ?? 0));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => ciranda.kill());
process.on("exit", () => {
  ciranda.kill();
  rmSync(data, { recursive: true, force: true });
});

const [listening] = await once(createInterface(ciranda.stdout), "line");
const origin = listening.replace("listening on ", "");
const staff = client(origin, staffKey);
for (const { sku } of CATALOGUE) await staff(`stock/${sku}/receive`, { body: { quantity: 20 } });

const shop = storefront(client(origin, shopKey)).listen(process.env.PORT ?? 3000, "127.0.0.1");
await once(shop, "listening");
console.log(`The shop is at http://127.0.0.1:${shop.address().port}/`);
console.log(`Ciranda's console is at ${origin}/, with the key ${staffKey}`);

// Plays the warehouse and the carrier, so that an order can be watched to its end.
while (!ciranda.killed) {
  for (const [wait, step] of [["warehouse", "dispatch"], ["carrier", "deliver"]]) {
    await pause(WAREHOUSE_PACE_MS);
    // Ciranda may be stopping, and then there is nothing to do.
    const { items = [] } = await staff(`orders?waiting_for=${wait}`).then((list) => list.json(), () => ({}));
    await Promise.allSettled(items.map(({ id }) => staff(`shipments/${id}/${step}`, { body: {} })));
  }
}
