// Who an order is for: the contact, the notes about them, and their other orders.

/** @import { Contact, Listing, LogEvent, Note, Offers, Order } from "../types.js" */
import { ask } from "../actions/ask.js";
import { contact as changeContact } from "../actions/changes.js";
import { Problem, get, getAll, path } from "../api.js";
import { confirmCommand } from "../command.js";
import { h } from "../dom.js";
import { customerLink, link, orderLink } from "../links.js";
import { money } from "../money.js";
import { badge, button, card, empty, field } from "../parts.js";
import { may } from "../session.js";
import { minute } from "../words.js";

const OTHERS_SHOWN = 5;

/** @typedef {{contact: Contact | "erased" | null, others: Listing<Order> | null, all: string}} Buyer */

/** A guest's other orders are found by their address. @param {Order} order @param {string | undefined} view @returns {Promise<Buyer>} */
export async function readBuyer({ id, customer_id }, view) {
  const contact = may("getContact") ? await readContact(id) : null;
  const email = contact !== "erased" && contact?.email;
  const filter = customer_id ? { customer_id } : email && { email };
  const others = filter ? await get("orders", { ...filter, view, limit: OTHERS_SHOWN + 1 }) : null;
  return { contact, others, all: customer_id ? customerLink(customer_id) : link("search", { q: email || "" }) };
}

/** @param {string} id @returns {Promise<Buyer["contact"]>} */
export function readContact(id) {
  return get(path`orders/${id}/contact`).catch((error) => {
    if (error instanceof Problem && [404, 410].includes(error.status)) return error.status === 410 ? "erased" : null;
    throw error;
  });
}

/** @param {string} id @returns {Promise<Note[] | null>} */
export async function readNotes(id) {
  return may("listNotes") ? getAll(path`orders/${id}/notes`) : null;
}

/** @param {(string | undefined)[]} texts */
function block(texts) {
  return h("address", {}, texts.map((text) => text && h("div", {}, h("bdi", {}, text))));
}

/** As on an envelope. @param {Contact} contact */
export function postalAddress({ name, address = {} }) {
  return block([name, ...Object.values(address)]);
}

/** @param {Order} order @param {Buyer} buyer @param {Offers | null} seen Null unless the page shows the present. @param {LogEvent[]} events */
export function buyerCard({ id, customer_id }, { contact }, seen, events) {
  const isBillingKept = events.findLast(({ type }) => type === "OrderContactErased")?.data.billing_kept;
  const canChange = may("getContact") && seen?.actions.some(({ name }) => name === "contact");
  const billing = contact !== "erased" && contact?.billing;
  return card("Buyer", canChange && button("Change", () => ask(id, "contact", changeContact, { seen: seen ?? undefined })),
    h("div", {}, customer_id ? h("a", { href: customerLink(customer_id), class: "id" }, `Customer ${customer_id}`) : "Guest"),
    contact === "erased" ? empty(`The personal data has been erased${isBillingKept ? ", but for the name and address on its invoices" : ""}.`)
      : contact ? [postalAddress(contact), block([contact.email, contact.phone])]
        : empty(may("getContact") ? "The order has no contact." : "This key does not read contacts."),
    billing && h("div", {}, h("small", {}, "Invoiced to"),
      block([billing.company, billing.name, ...Object.values(billing.address ?? {}), billing.tax_id])),
    !seen && contact && h("small", {}, "This is the contact as it is now."));
}

/** @param {string} id @param {Note[] | null} notes @param {Offers | null} seen */
export function notesCard(id, notes, seen) {
  return notes && card("Notes", seen?.actions.some(({ name }) => name === "note") && button("Add a note", () => addNote(id)),
    notes.length === 0 && empty("None."),
    h("ul", { class: "rows" }, notes.map(({ note, text, actor, recorded_at }) => h("li", { "data-key": note },
      h("div", { class: "grows" }, h("p", { class: "written", dir: "auto" }, text), h("small", {}, `${minute(recorded_at)} · ${actor}`))))));
}

/** @param {string} id */
function addNote(id) {
  confirmCommand({
    title: `Add a note to order ${id}`,
    effect: "It is erased with the contact. The buyer sees it if they ask for an export of their data.",
    fields: field("Note", h("textarea", { name: "text", rows: 4, required: true })),
    verb: "Add the note",
    done: "Note added.",
    requests: ({ text }) => [{ route: path`orders/${id}/notes`, body: { text } }],
  });
}

/** @param {Order} order @param {Buyer} buyer */
export function otherOrdersCard({ id }, { others, all }) {
  const shown = others?.items.filter((other) => other.id !== id).slice(0, OTHERS_SHOWN) ?? [];
  return others && card("Other orders", shown.length > 0 && h("a", { href: all }, "All"),
    shown.length === 0 && empty("None."),
    h("ul", { class: "rows" }, shown.map((other) => h("li", { "data-key": other.id },
      h("a", { href: orderLink(other.id), class: "id" }, other.id), badge(other.status), money(other.total, other.currency)))));
}
