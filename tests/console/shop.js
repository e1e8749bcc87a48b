// A real Ciranda in a temporary folder, and a proxy and a webhook receiver that can be told to fail.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { buffer, json, text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

const CARD = { method: "card", token: "pm_card_visa" };

const PATIENCE_MS = 60_000;

/** A shop with `keys` has one for each scope. Its name is the scope's, and this gives its secret. */
export const keyOf = (scope) => `${scope}-secret-for-tests`;
const KEYS = ["admin", "read", "storefront", "warehouse", "support", "payments", "fraud"].map((scope) => `${scope}:${scope}:${keyOf(scope)}`);

/** Asks until the answer is truthy, and gives it. */
export async function eventually(what, ask) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await setTimeout(25)) {
    const answer = await ask();
    if (answer) return answer;
  }
  return assert.fail(`it never happened that ${what}`);
}

/** With `data`, it is another process of a shop that is running. */
export async function startShop({ flags = [], env: variables = {}, keys = false, data: shared } = {}) {
  const [key, env] = [keys && keyOf("admin"), { ...variables, ...(keys && { CIRANDA_API_KEYS: KEYS.join() }) }];
  const binary = process.env.CIRANDA_BINARY;
  assert.ok(binary, "set CIRANDA_BINARY, or run scripts/test-console");
  const data = shared ?? await mkdtemp(join(tmpdir(), "ciranda-console-"));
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
    for (const { sku } of order.lines.filter((line) => line.sku && !line.backorder)) await call(`stock/${encodeURIComponent(sku)}/receive`, { quantity: 10 });
    await call("orders", order);
    if (until) assert.equal((await call(`orders/${id}?until=${until}&timeout=60`)).status, until);
  }

  /** Waits until every service has reacted to all that has been sent. */
  const idle = () => eventually("the shop is idle", async () => (await call("status")).idle);

  /** An order's view, once the shop is idle. */
  const order = (id) => idle().then(() => call(`orders/${id}`));

  async function stop() {
    child.kill();
    await exited;
    if (!shared) await rm(data, { recursive: true, force: true });
  }

  return { url, call, place, idle, order, data, stop };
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

/**
 * Stands between the browser and the shop. For each request `meddle` is given its method and path, and
 * `forward`, which sends it on. It gives the answer to pass back, or nothing to break off.
 */
export async function startProxy(shop) {
  const proxy = { meddle: (_, forward) => forward(), stop: () => server.close().closeAllConnections() };
  const server = createServer(async (request, response) => {
    const body = request.method === "POST" ? await buffer(request) : undefined;
    const headers = Object.entries(request.headers).filter(([name]) => name !== "connection");
    const forward = () => fetch(shop.url + request.url, { method: request.method, headers, body });
    const answer = await Promise.resolve(proxy.meddle(`${request.method} ${request.url}`, forward)).catch(() => null);
    // It breaks off in the middle, because a browser repeats by itself a request that gets no byte back.
    if (!answer) return void response.writeHead(200, { "Content-Length": 9, Connection: "close" }).end("{");
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(Buffer.from(await answer.arrayBuffer()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(proxy, { url: `http://127.0.0.1:${server.address().port}` });
}
