// Opens an action on an order. The server says what it would do, and whether the order has changed.

/** @import { Command } from "../command.js" */
/** @import { Child } from "../dom.js" */
/** @import { Form } from "../fields.js" */
/** @import { LogEvent, Offer, Offers, Order, Preview } from "../types.js" */
import { Problem, get, getAll, path, post } from "../api.js";
import { confirmCommand, typed } from "../command.js";
import { notice, openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { refresh } from "../live.js";
import { storyList } from "../orders/story.js";
import { button, buttons } from "../parts.js";
import { explain } from "../problems.js";
import { effectOf } from "./effect.js";

/** Words that stay true when the order changes, unlike amounts and units. */
const KEPT = ["reason", "note", "reference", "tracking", "carrier"];

/**
 * @typedef {object} Specifics
 * @property {(form: Form) => object} body It may throw a RangeError to refuse the fields.
 * @property {(form: Form) => Child | Promise<Child>} [warning] For what is allowed, and unlikely to be meant.
 */
/** @typedef {Pick<Command, "title" | "effect" | "verb" | "done" | "grave" | "fields" | "after"> & Specifics} Question */
/** @typedef {(order: Order, offer: Offer) => Question | Promise<Question>} Asker */

/** @param {string} id @param {string} action @param {object} body @returns {Promise<Preview>} */
export function preview(id, action, body) {
  return post(path`orders/${id}/preview`, { action, body });
}

/** So that a key which is held down, or a second click, opens no second dialog. */
let isOpening = false;

/**
 * @param {string} id @param {string} name The action's. @param {Asker} asker
 * @param {{seen?: Offers, kept?: Form}} [options] `seen` is what the page shows.
 */
export async function ask(id, name, asker, { seen, kept = {} } = {}) {
  if (isOpening) return;
  isOpening = true;
  const page = location.hash;
  try {
    const offers = seen ?? await get(path`orders/${id}/actions`);
    const offer = offers.actions.find((/** @type {Offer} */ one) => one.name === name);
    // Without an offer, the preview's refusal says why.
    if (!offer) await preview(id, name, {}).catch((error) => Promise.reject(error.status === 422 ? NOT_NOW : error));
    if (!offer) throw NOT_NOW;
    const question = await asker(offers.order, offer);
    if (location.hash === page) open(offers, offer, question, kept, (form) => ask(id, name, asker, { kept: form }));
  } catch (error) {
    notice(h("p", {}, h("b", {}, `Order ${id}`), `: ${explain(error)} Nothing was sent.`));
  } finally {
    isOpening = false;
  }
}

const NOT_NOW = new RangeError("this cannot be done to the order as it now stands");
const CHANGED = new Problem(409, { code: "order_changed" });

/** @param {Offers} seen @param {Offer} offer @param {Question} question @param {Form} kept @param {(kept: Form) => void} reopen */
function open({ order, revision }, offer, question, kept, reopen) {
  const { dialog, form } = confirmCommand({
    ...question,
    order,
    requests: (fields) => [{ route: offer.path.replace("/v1/", ""), body: question.body(fields), revision }],
    async check(fields) {
      const foreseen = await preview(order.id, offer.name, question.body(fields)).catch(async (error) => {
        // A refusal may be the first sign that a colleague has acted.
        const isStale = error.status === 409 && (await get(path`orders/${order.id}/actions`)).revision !== revision;
        throw isStale ? CHANGED : error;
      });
      if (foreseen.revision !== revision) throw CHANGED;
      const warning = await question.warning?.(fields);
      return [warning && h("p", { class: "warn" }, h("b", {}, warning)), effectOf(order, foreseen)];
    },
    onRefusal(error) {
      if (!(error instanceof Problem && error.code === CHANGED.code)) return false;
      const words = typed(form);
      dialog.close();
      showChange(order, () => reopen(words));
      return true;
    },
  });
  for (const name of KEPT) {
    const control = form.elements.namedItem(name);
    if (control instanceof HTMLInputElement && kept[name]) control.value = kept[name];
  }
}

/** @param {Order} order As it was seen. @param {() => void} reopen */
async function showChange(order, reopen) {
  refresh();
  const story = h("div");
  const again = () => {
    dialog.close();
    reopen();
  };
  const dialog = openDialog(`Order ${order.id} has changed`,
    h("p", { role: "alert" }, "It changed while you had this open, so nothing was recorded."), story,
    buttons(button("Close", () => dialog.close()), button("Start again with the new figures", again, "primary")));
  /** @type {LogEvent[]} */
  const since = await getAll(path`orders/${order.id}/history`, { after: order.position }).catch(() => []);
  story.append(storyList(since, order));
}
