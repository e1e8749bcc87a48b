// An order's invoices and credit notes, and printing one.

/** @import { LogEvent, Order } from "../types.js" */
import { heldAt } from "../actions/shipments.js";
import { getFile, path } from "../api.js";
import { notice, openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { link } from "../links.js";
import { money } from "../money.js";
import { button, buttons, card } from "../parts.js";
import { explain } from "../problems.js";
import { may } from "../session.js";

/** @param {Order} order @param {LogEvent[]} events @param {boolean} canPack */
export function documentsCard(order, events, canPack) {
  const [{ id, currency }, places] = [order, heldAt(order)];
  const issued = events.filter(({ type }) => type === "InvoiceIssued" || type === "CreditNoteIssued");
  const slip = canPack && (places.length > 1 ? places : [undefined]).map((location) =>
    h("a", { href: link("packing/slips", { orders: id, location }) }, location ? `Slip for ${location}` : "Packing slip"));
  return (issued.length > 0 || slip) && card("Documents", slip, h("ul", { class: "rows" }, issued.map(({ data }) => {
    const { series, number } = data.invoice ?? data.credit_note;
    const [name, kind] = [`${series}-${number}`, data.invoice ? "Invoice" : "Credit note"];
    return h("li", { "data-key": name }, h("div", {}, `${kind} ${name}`, h("small", {}, money(data.amount, currency))),
      may("getInvoice") && h("button", { type: "button", "aria-label": `Open ${name}`, onclick: () => show(id, name, kind) }, "Open"));
  })));
}

/** The page is the server's own, and runs no script. @param {string} id @param {string} name @param {string} kind */
async function show(id, name, kind) {
  try {
    const src = URL.createObjectURL(await getFile(path`orders/${id}/invoice`, { document: name }, "text/html"));
    const frame = h("iframe", { src, title: `${kind} ${name}`, sandbox: "allow-same-origin allow-modals" });
    const dialog = openDialog(`${kind} ${name}`,
      buttons(button("Close", () => dialog.close()), button("Print", () => frame.contentWindow?.print(), "primary")), frame);
    dialog.classList.add("wide");
    dialog.addEventListener("close", () => URL.revokeObjectURL(src));
  } catch (error) {
    notice(h("p", {}, h("b", {}, name), ` cannot be shown. ${explain(error)}`));
  }
}
