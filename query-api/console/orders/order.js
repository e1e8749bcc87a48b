// One order: its saga, and the order as it stood at any step of it.

/** @import { Buyer } from "./buyer.js" */
/** @import { Step } from "./saga.js" */
/** @import { LogEvent, Note, Offers, Order, Owners, Visit } from "../types.js" */
import { actionButtons } from "../actions/menu.js";
import { get, getAll, getOwners, path } from "../api.js";
import { openDialog } from "../dialog.js";
import { h, patch } from "../dom.js";
import { remember } from "../links.js";
import { keepFresh, refresh } from "../live.js";
import { badge, button, buttons, card, facts, heading } from "../parts.js";
import { phrase, second } from "../words.js";
import { buyerCard, notesCard, otherOrdersCard, readBuyer, readNotes } from "./buyer.js";
import { deliveryCard, disputed, extrasCard, linesCard, paymentCard, standing } from "./details.js";
import { documentsCard } from "./documents.js";
import { createLanes, legend } from "./lanes.js";
import { tell } from "./saga.js";
import { createSlider } from "./slider.js";
import { storyList } from "./story.js";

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
  /** What goes with the last of `steps`. @type {{offers: Offers | null, buyer: Buyer, events: number} | undefined} */
  let latest;
  /** @type {Note[] | null} */
  let notes = null;
  /** The position that the reader has gone back to. */
  let at = /^\d+$/.test(params.at ?? "") ? Number(params.at) : null;
  let linked = params.event;

  const [top, middle] = [h("div", { class: "page" }), h("div", { class: "order" })];
  const lanes = createLanes((step) => showEvent(step, signal), signal);
  const saga = card("Saga", legend(), lanes.element);
  const slider = createSlider((position) => {
    at = position;
    remember({ at });
    draw();
    if (!states.has(moment())) refresh();
  }, () => saga.querySelector("button")?.focus());

  const present = () => steps[steps.length - 1].moment;
  // As in the API, the commit that holds a position counts whole.
  const moment = () => (steps.findLast(({ event }) => at === null || event.position <= at) ?? steps[0]).moment;

  function draw() {
    const seen = moment() === present() ? latest?.offers ?? null : null;
    const order = seen?.order ?? states.get(moment());
    top.ariaBusy = middle.ariaBusy = String(!order);
    if (order && latest) {
      const [{ buyer }, sofar] = [latest, events.filter(({ position }) => position <= moment())];
      const actions = seen ? actionButtons(seen) : h("span", { class: "actions rewound" }, "As it stood then");
      patch(top, heading(`Order ${order.id}`, badge(order.status), disputed(order), actions), standing(order));
      patch(middle,
        h("div", { class: "people" }, buyerCard(order, buyer, seen, events), notesCard(id, notes, seen)),
        h("div", { class: "work" }, linesCard(order), paymentCard(order), deliveryCard(order), card("What happened", null, storyList(sofar, order))),
        h("div", { class: "papers" },
          documentsCard(order, sofar, seen?.actions.some(({ name }) => name === "dispatch") ?? false),
          otherOrdersCard(order, buyer), extrasCard(order)));
    }
    if (!saga.isConnected) root.replaceChildren(top, slider.element, middle, saga);
    slider.show(steps, moment(), order?.status);
    lanes.show(steps, owners, moment(), states.get(present())?.waiting_for ?? null);
  }

  async function readHistory() {
    if (params.view && events.length) return;
    /** @type {Order | null} */
    const frozen = params.view ? await get(route, { view: params.view }) : null;
    const fresh = await getAll(`${route}/history`, { after: events.at(-1)?.position });
    events.push(...fresh.filter(({ position }) => !frozen || position <= frozen.position));
  }

  /** The contact is read after the actions, so it is never older than the revision that they name. */
  async function readLatest() {
    const first = events.find(({ type }) => type === "OrderCreated" || type === "OrderImported")?.data;
    const told = tell(events, owners, (first?.terms ?? first)?.currency);
    const position = told[told.length - 1].moment;
    // `at` answers from the log, so the order agrees with its lanes however late the views are.
    const [order, offers] = await Promise.all([get(route, { at: position }), params.view ? null : get(`${route}/actions`)]);
    latest = { offers, buyer: await readBuyer(order, params.view), events: events.length };
    steps = told;
    states.set(position, order);
  }

  keepFresh(visit, async () => {
    if (!owners.size) owners = await getOwners();
    await readHistory();
    if (latest?.events !== events.length) await readLatest();
    notes = await readNotes(id);
    for (let position = moment(); !states.has(position); position = moment()) {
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
