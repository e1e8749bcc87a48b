// The order saga on Restate: reserve on a keyed stock object, charge, ask for shipment.
// It is offered both as a service and as a workflow, so that the faster can be measured.

import http2 from "node:http2";
import process from "node:process";
import * as restate from "@restatedev/restate-sdk";

async function adjust(ctx, change) {
  const available = ((await ctx.get("available")) ?? 0) + change;
  if (available < 0) throw new restate.TerminalError("out of stock");
  ctx.set("available", available);
  return available;
}

const stock = restate.object({
  name: "stock",
  handlers: {
    receive: (ctx, { quantity }) => adjust(ctx, quantity),
    reserve: (ctx, { quantity }) => adjust(ctx, -quantity),
  },
});

// Like Ciranda's sandbox gateway, it answers at once and calls nothing.
function charge({ id, payment }) {
  if (payment.token !== "pm_card_visa") throw new restate.TerminalError("declined");
  return `charge-${id}`;
}

async function fulfil(ctx, order) {
  const reserved = [];
  try {
    for (const { sku, quantity } of order.lines) {
      await ctx.objectClient(stock, sku).reserve({ quantity });
      reserved.push({ sku, quantity });
    }
    await ctx.run("charge", () => charge(order));
    await ctx.run("request shipment", () => `shipment-${order.id}`);
  } catch (error) {
    if (!(error instanceof restate.TerminalError)) throw error;
    for (const { sku, quantity } of reserved) ctx.objectSendClient(stock, sku).receive({ quantity });
    return { id: order.id, status: "cancelled" };
  }
  return { id: order.id, status: "paid" };
}

const checkout = restate.service({ name: "checkout", handlers: { place: (ctx, order) => fulfil(ctx, order) } });
const workflow = restate.workflow({ name: "order", handlers: { run: (ctx, order) => fulfil(ctx, order) } });

const handler = restate.createEndpointHandler({ services: [stock, checkout, workflow] });
const server = http2.createServer(handler).listen(0, "127.0.0.1", () => {
  process.stdout.write(`listening on http://127.0.0.1:${server.address().port}\n`);
});
