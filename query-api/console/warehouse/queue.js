// The orders to pack at one location, oldest first, and the box that a scanner dispatches them from.

/** @import { Order, OrderPage, Params, Visit } from "../types.js" */
import { ask } from "../actions/ask.js";
import { dispatch } from "../actions/shipments.js";
import { get, path } from "../api.js";
import { confirmCommand } from "../command.js";
import { notice } from "../dialog.js";
import { h, patch } from "../dom.js";
import { link, orderLink } from "../links.js";
import { keepFresh } from "../live.js";
import { buttons, choices, empty, field, heading, paged, table } from "../parts.js";
import { locations } from "../session.js";
import { count, since, units } from "../words.js";

/** @type {[string, Params][]} */
const QUEUES = [["Ready", {}], ["Waiting for stock", { waiting_for: "restock" }]];

/** @param {Visit} visit */
export function showQueue(visit) {
  const { params } = visit;
  const hasSeveral = locations().length > 1;
  // Orders with no stocked line are held nowhere, so only the queue of every location has them.
  const location = hasSeveral && !params.all ? params.location ?? locations()[0] : undefined;
  /** @type {[string, Params][]} */
  const places = locations().map((name) => [name, { location: name }]);
  /** @type {Set<string>} */
  const ticked = new Set();
  /** @type {OrderPage} */
  let page;

  const scan = h("input", { autocomplete: "off", autocapitalize: "off", spellcheck: "false" });
  const send = (/** @type {string} */ id) => ask(id, "dispatch", dispatch(location, () => scan.focus({ preventScroll: true })));
  let opening = "";
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    const id = scan.value.trim().replace(/^#/, "");
    scan.value = "";
    if (id && opening) notice(h("p", {}, `“${id}” was scanned before order ${opening} had opened, so it was not used.`));
    if (!id || opening) return;
    opening = id;
    await send(id);
    opening = "";
  };
  const results = h("div", {}, empty("Loading…"));
  visit.root.replaceChildren(heading("Packing"),
    h("div", { class: "buttons" },
      hasSeveral && choices("Locations", [...places, ["Everywhere", { all: "true" }]], { location, all: params.all }),
      choices("Queues", QUEUES), h("a", { href: link("orders", { waiting_for: "return" }) }, "Returns to expect")),
    h("form", { class: "card scan", onsubmit, hidden: Boolean(params.view) },
      field("Scan or type an order number", scan), h("button", { class: "primary" }, "Dispatch it")),
    results);
  // On a phone this would cover the queue with a keyboard.
  if (matchMedia("(pointer: fine)").matches) scan.focus({ preventScroll: true });

  /** @param {string} label @param {string[]} ids */
  const box = (label, ids) => h("label", { class: "check" }, h("input", {
    type: "checkbox", "aria-label": label, checked: ids.every((id) => ticked.has(id)),
    onchange(event) {
      for (const id of ids) ticked[event.target.checked ? "add" : "delete"](id);
      draw();
    },
  }));
  const here = (/** @type {Order} */ { allocations }) => allocations.filter((held) => !location || held.location === location);

  function draw() {
    const all = page.items.map(({ id }) => id);
    const chosen = all.filter((id) => ticked.has(id));
    const printout = (/** @type {string} */ name) => () => (window.location.hash = link(`packing/${name}`, { location, orders: chosen.join() }));
    const forChosen = (/** @type {string} */ label, /** @type {() => unknown} */ onclick) =>
      h("button", { type: "button", disabled: chosen.length === 0, onclick }, label);
    patch(results, h("section", { class: "card", "aria-label": "Queue" },
      all.length > 0 && h("header", {},
        h("b", {}, `${page.totals?.complete ? "" : "Over "}${count(page.totals?.orders ?? 0, "order")}, the oldest first`),
        !params.view && buttons(forChosen("Start picking", () => startPicking(chosen, location)),
          forChosen("Pick list", printout("list")), forChosen("Packing slips", printout("slips")))),
      paged(page, (orders) => table(orders, ({ id }) => id, [
        { title: box("Every order on this page", all), cell: ({ id }) => box(`Order ${id}`, [id]) },
        {
          title: "Order",
          cell: ({ id, picking_since }) =>
            [h("a", { href: orderLink(id), class: "id" }, id), picking_since && h("small", { class: "warn" }, "Being picked")],
        },
        { title: "To pack", cell: (order) => [units(here(order)), h("small", {}, order.waiting_since && `for ${since(order.waiting_since)}`)] },
        { title: "Delivery", minor: true, cell: ({ delivery }) => delivery?.method },
        !params.view && {
          title: "Parcel",
          numeric: true,
          cell: ({ id }) => h("button", { type: "button", "aria-label": `Dispatch ${id}`, onclick: () => send(id) }, "Dispatch"),
        },
      ]), "Nothing is waiting here.")));
  }

  keepFresh({ ...visit, root: results }, async () => {
    const { waiting_for = "warehouse", view, after } = params;
    page = await get("orders", { waiting_for, location, view, after, sort: "oldest", limit: 50, totals: "true" });
    draw();
  });
}

/** @param {string[]} ids @param {string | undefined} location */
function startPicking(ids, location) {
  const from = window.location.hash;
  confirmCommand({
    title: `Start picking ${count(ids.length, "order")}`,
    effect: "Until its first parcel leaves or picking is stopped, an order cannot be cancelled, edited or sent to another address.",
    verb: "Start picking",
    done: "Picking started.",
    requests: () => ids.map((id) => ({ route: path`shipments/${id}/accept`, body: {}, label: id })),
    after(recorded) {
      const orders = recorded.map(({ label }) => label).join();
      if (window.location.hash === from) window.location.hash = link("packing/list", { location, orders });
    },
  });
}
