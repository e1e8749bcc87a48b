// Sends commands, and keeps track of what is known of each: recorded, refused, or neither yet.

import { Problem, apiKey, newIdempotencyKey, post } from "./api.js";

/**
 * @typedef {object} Request
 * @property {string} route
 * @property {object} body
 * @property {number} [revision] The order's, as its sender saw it.
 * @property {string} [label] Tells it from the others that are sent with it.
 */

/** @typedef {Request & {key: string, sender: string | null, state: "unsent" | "recorded" | "refused" | "unknown", answer?: any, error?: unknown}} Delivery */

/** Those that may have been recorded, and whose outcome nobody has learnt. @type {Set<Delivery>} */
const unsettled = new Set();
window.addEventListener("beforeunload", (event) => {
  if (unsettled.size > 0) event.preventDefault();
});

/** @param {Request[]} requests @returns {Delivery[]} */
export function prepare(requests) {
  return requests.map((request) => ({ ...request, key: newIdempotencyKey(), sender: apiKey.get(), state: "unsent" }));
}

/** An idempotency key belongs to one API key, so under another a second sending would act twice. @param {Delivery[]} deliveries */
export function canSend(deliveries) {
  return deliveries.every(({ sender }) => sender === apiKey.get());
}

/** Sends each that has no outcome yet. Its key keeps a second sending from acting twice. @param {Delivery[]} deliveries */
export async function deliver(deliveries) {
  for (const delivery of deliveries.filter(({ state }) => state === "unsent" || state === "unknown")) {
    if (!canSend(deliveries)) return;
    const { route, body, revision, key } = delivery;
    unsettled.add(delivery);
    try {
      const headers = { "Idempotency-Key": key, ...(revision !== undefined && { "Expected-Revision": String(revision) }) };
      Object.assign(delivery, { answer: await post(route, body, headers), state: "recorded" });
    } catch (error) {
      Object.assign(delivery, { error, state: isInDoubt(delivery, error) ? "unknown" : "refused" });
    }
    // The rest would only wait for the same time-out, one after another.
    if (delivery.state === "unknown") return;
    unsettled.delete(delivery);
  }
}

/** @param {Delivery[]} deliveries */
export function abandon(deliveries) {
  for (const delivery of deliveries) unsettled.delete(delivery);
}

/** @param {Delivery} delivery @param {unknown} error */
function isInDoubt({ state }, error) {
  if (!(error instanceof Problem)) return true;
  // These are given before the key is looked up, so they say nothing of an earlier sending.
  if ([401, 403, 408, 429].includes(error.status)) return state === "unknown";
  return error.mayPass;
}
