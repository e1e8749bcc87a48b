// A real Ciranda in a temporary folder, and a webhook receiver that can be told to fail.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json, text } from "node:stream/consumers";

const CARD = { method: "card", token: "pm_card_visa" };

/** `key` is the secret with which the test itself calls the API. */
export async function startShop({ flags = [], env = {}, key } = {}) {
  const binary = process.env.CIRANDA_BINARY;
  assert.ok(binary, "set CIRANDA_BINARY, or run scripts/test-console");
  const data = await mkdtemp(join(tmpdir(), "ciranda-console-"));
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("CIRANDA_"));
  const usual = ["--data", data, "--listen", "127.0.0.1:0", "--gateway", "sandbox", "--review-over", "GBP:50000"];
  const child = spawn(binary, ["serve", ...usual, ...flags], { env: { ...Object.fromEntries(inherited), ...env } });
  const [exited, log] = [once(child, "exit"), text(child.stderr)];
  const [first] = await Promise.race([once(createInterface(child.stdout), "line"), exited]);
  const url = /^listening on (\S+)/.exec(first)?.[1] ?? assert.fail(`the shop did not start: ${first} ${await log}`);

  async function call(route, body) {
    const response = await fetch(`${url}/v1/${route}`, {
      method: body ? "POST" : "GET",
      headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) },
      body: JSON.stringify(body),
    });
    const answer = await response.json();
    assert.ok(response.ok, `${route}: ${JSON.stringify(answer)}`);
    return answer;
  }

  /** Stocks and places an order, and waits for its status if `until` names one. */
  async function place(id, { until, ...changes } = {}) {
    const lines = [{ sku: `LAMP-${id}`, name: "Paper lantern", quantity: 3, unit_price: 1250 }];
    const order = { id, customer_id: `c-${id}`, currency: "GBP", lines, payment: CARD, ...changes };
    for (const { sku } of order.lines) await call(`stock/${encodeURIComponent(sku)}/receive`, { quantity: 10 });
    await call("orders", order);
    if (until) assert.equal((await call(`orders/${id}?until=${until}&timeout=60`)).status, until);
  }

  async function stop() {
    child.kill();
    await exited;
    await rm(data, { recursive: true, force: true });
  }

  return { url, call, place, stop };
}

/** It answers 500 to the events of any stream in `failing`. */
export async function startReceiver() {
  const failing = new Set();
  const server = createServer(async (request, response) => {
    const event = await json(request).catch(() => null);
    response.writeHead(failing.has(event?.stream) ? 500 : 204).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    failing,
    flags: ["--retry-attempts", "1", "--webhook-url", `http://127.0.0.1:${server.address().port}/`],
    env: { CIRANDA_WEBHOOK_SECRET: `whsec_${randomBytes(32).toString("base64")}` },
    stop: () => server.close().closeAllConnections(),
  };
}
