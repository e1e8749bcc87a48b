// One order: its saga, and the order as it stood at any step of it.

/** @import { Step } from "./saga.js" */
/** @import { LogEvent, Order, Owners, Visit } from "./types.js" */
import { actionsFor } from "./actions.js";
import { get, getAll, getOwners, path } from "./api.js";
import { details, standing } from "./details.js";
import { openDialog } from "./dialog.js";
import { h, patch } from "./dom.js";
import { createLanes, legend } from "./lanes.js";
import { remember } from "./links.js";
import { keepFresh, refresh } from "./live.js";
import { badge, button, buttons, card, facts, heading } from "./parts.js";
import { tell } from "./saga.js";
import { createSlider } from "./slider.js";
import { phrase, second } from "./words.js";

/** @param {Visit} visit */
export function showOrder(visit) {
  const { root, id, params, signal } = visit;
  const route = path`orders/${id}`;
  /** @type {LogEvent[]} */
  const events = [];
  /** @type {Step[]} */
  let steps = [];
  /** @type {Owners} */
  let owners = new Map();
  /** The order at each moment seen so far. The past never changes. @type {Map<number, Order>} */
  const states = new Map();
  /** The position that the reader has gone back to. */
  let at = /^\d+$/.test(params.at ?? "") ? Number(params.at) : null;
  let linked = params.event;

  const [top, bottom] = [h("div", { class: "page" }), h("div")];
  const lanes = createLanes((step) => showEvent(step, signal), signal);
  const slider = createSlider((position) => {
    at = position;
    remember({ at });
    draw();
    if (!states.has(moment())) refresh();
  });
  const saga = card("Saga", legend(), slider.element, lanes.element);

  const present = () => steps[steps.length - 1].moment;
  // As in the API, the commit that holds a position counts whole.
  const moment = () => (steps.findLast(({ event }) => at === null || event.position <= at) ?? steps[0]).moment;

  function draw() {
    const [order, past] = [states.get(moment()), moment() !== present()];
    top.ariaBusy = bottom.ariaBusy = String(!order);
    if (order) {
      const actions = past || params.view ? h("span", { class: "rewound" }, "As it stood then") : actionsFor(order);
      patch(top, heading(`Order ${order.id}`, badge(order.status), buttons(actions)), standing(order));
      patch(bottom, details(order));
    }
    if (!saga.isConnected) root.replaceChildren(top, saga, bottom);
    slider.show(steps, moment(), order?.status);
    lanes.show(steps, owners, moment(), states.get(present())?.waiting_for ?? null);
  }

  async function readHistory() {
    if (params.view && events.length) return;
    /** @type {Order | null} */
    const frozen = params.view ? await get(route, { view: params.view }) : null;
    const fresh = await getAll(`${route}/history`, { after: events.at(-1)?.position });
    events.push(...fresh.filter(({ position }) => !frozen || position <= frozen.position));
    steps = tell(events, owners, events.find(({ type }) => type === "OrderCreated")?.data.currency);
  }

  keepFresh(visit, async () => {
    if (!owners.size) owners = await getOwners();
    await readHistory();
    // `at` answers from the log, so the order agrees with its lanes however late the views are.
    const unread = () => [present(), moment()].find((position) => !states.has(position));
    for (let position = unread(); position !== undefined; position = unread()) {
      states.set(position, await get(route, { at: position }));
    }
    if (signal.aborted) return;
    draw();
    const step = steps.find(({ event }) => String(event.position) === linked);
    if (step) showEvent(step, signal);
    linked = "";
  });
}

/** @param {Step} step @param {AbortSignal} signal */
function showEvent({ event, title, service, cause, bookkeeping }, signal) {
  const raw = (/** @type {LogEvent} */ shown) => h("pre", { tabindex: 0 }, JSON.stringify(shown, null, 2));
  const dialog = openDialog(title,
    facts([
      ["Service", phrase(service)],
      ["Recorded", second(event.recorded_at)],
      cause ? ["Caused by", cause.title] : ["By", event.actor],
    ]),
    raw(event),
    bookkeeping.map((other) => h("details", {}, h("summary", {}, `${other.type}, in the same commit`), raw(other))),
    buttons(button("Close", () => dialog.close())));
  dialog.classList.add("wide");
  remember({ event: event.position });
  dialog.addEventListener("close", () => remember({ event: null }), { signal });
}
