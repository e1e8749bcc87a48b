// The storefront's server. It alone knows the prices and holds the key, so a browser can neither
// set a price nor call Ciranda. docs/storefront.md walks through it.

import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { json } from "node:stream/consumers";

export const CATALOGUE = [
  { sku: "MUG", name: "Enamel mug", unit_price: 1250, tax_rate: "21" },
  { sku: "LANTERN", name: "Paper lantern", unit_price: 2400, tax_rate: "21" },
  { sku: "SONGBOOK", name: "Songbook", unit_price: 1090, tax_rate: "9" },
];

const FILES = {
  "/": ["index.html", "text/html"],
  "/page.js": ["page.js", "text/javascript"],
  "/page.css": ["page.css", "text/css"],
};
const POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
  "require-trusted-types-for 'script'";
const BODY_BYTES_MAX = 10_000;
const CALL_MS_MAX = 20_000;

// The page makes up a random id for each order, and knowing it is what lets a browser see the order.
// A shop with accounts would check that the order is this customer's.
const ORDER_ROUTE = /^\/orders\/([0-9a-f-]{36})(\/[a-z]+)?$/;

/** Calls Ciranda's API: a command if there is a body, and otherwise a query. */
export function client(origin, key) {
  return (path, { body, headers, signal = AbortSignal.timeout(CALL_MS_MAX) } = {}) =>
    fetch(`${origin}/v1/${path}`, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${key}`, ...headers },
      body: JSON.stringify(body),
      signal,
    });
}

export function storefront(ciranda) {
  // The id makes this safe to send twice: the same order again is a repeat, and is not charged again.
  function place(id, { basket, token }) {
    const lines = CATALOGUE.map((item) => ({ ...item, quantity: basket?.[item.sku] })).filter((line) => line.quantity);
    const payment = { method: "card", token, interactive: true };
    return ciranda("orders", { body: { id, currency: "EUR", prices_include_tax: true, lines, payment } });
  }

  /** Sends the browser the order as it stands after each of its events. */
  async function follow(id, response) {
    const gone = new AbortController();
    response.on("close", () => gone.abort());
    const history = await ciranda(`orders/${id}/history`, { headers: { Accept: "text/event-stream" }, signal: gone.signal });
    if (!history.ok) return relay(history, response);
    response.writeHead(200, { "Content-Type": "text/event-stream", "Cache-Control": "no-store" });
    for await (const line of createInterface(Readable.fromWeb(history.body))) {
      const position = /^id: ?(\d+)/.exec(line)?.[1];
      if (!position) continue;
      const view = await ciranda(`orders/${id}?min_position=${position}`);
      // The browser connects again when the stream ends.
      if (!view.ok) break;
      const { status, waiting_for, cancellation, payment: { challenged, last_error, attempts } } = await view.json();
      const order = { status, waiting_for, challenged, last_error, attempts, reason: cancellation?.reason };
      response.write(`data: ${JSON.stringify(order)}\n\n`);
    }
    response.end();
  }

  async function serve(request, response) {
    if (request.url === "/catalogue") return send(response, 200, CATALOGUE);
    if (Object.hasOwn(FILES, request.url)) {
      const [name, type] = FILES[request.url];
      response.writeHead(200, { "Content-Type": `${type}; charset=utf-8`, "Content-Security-Policy": POLICY });
      return response.end(await readFile(new URL(name, import.meta.url)));
    }
    const [, id, part = ""] = ORDER_ROUTE.exec(request.url) ?? [];
    const body = request.method === "POST" ? await readBody(request) : {};
    if (!body) return send(response, 400, { detail: "send a short JSON object" });

    switch (id && `${request.method} ${part}`) {
      case "POST ":
        return relay(await place(id, body), response);
      case "GET /progress":
        return follow(id, response);
      case "POST /card": {
        // With the key, a second click is the same attempt. Each failed attempt makes way for one more.
        const headers = { "Idempotency-Key": `${id}-after-${Number(body.attempts)}` };
        return relay(await ciranda(`payments/${id}/retry`, { body: { token: body.token }, headers }), response);
      }
      case "GET /challenge":
        return relay(await ciranda(`payments/${id}/action`), response);
      // Only the sandbox has this. With Stripe, the browser answers the buyer's bank directly.
      case "POST /challenge":
        return relay(await ciranda(`payments/${id}/sandbox`, { body: { outcome: body.outcome } }), response);
      default:
        return send(response, 404, { detail: "there is no such page" });
    }
  }

  return createServer((request, response) => serve(request, response).catch(() => {
    if (response.headersSent) response.end();
    else send(response, 503, { detail: "the shop cannot be reached; it is safe to try again" });
  }));
}

/** A form on another site cannot send this media type, so it cannot act for the buyer. */
async function readBody(request) {
  const { "content-type": type, "content-length": length } = request.headers;
  return type === "application/json" && length <= BODY_BYTES_MAX && json(request).catch(() => null);
}

async function relay(answer, response) {
  send(response, answer.status, await answer.json());
}

function send(response, status, body) {
  response.writeHead(status, { "Content-Type": "application/json", "Cache-Control": "no-store" });
  response.end(JSON.stringify(body));
}
