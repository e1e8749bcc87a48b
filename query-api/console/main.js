// Shows the page that the address names, inside the frame that every page shares.

/** @import { Visit } from "./types.js" */
import { apiKey } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { changeKey } from "./key.js";
import { amended, here, link } from "./links.js";
import { keepFresh } from "./live.js";
import { showOperations } from "./operations/operations.js";
import { showCustomer } from "./orders/customer.js";
import { showOrders } from "./orders/list.js";
import { showOrder } from "./orders/order.js";
import { showSearch } from "./orders/search.js";
import { showOverview } from "./owner/overview.js";
import { showReport } from "./owner/reports.js";
import { empty, heading } from "./parts.js";
import { followScroll } from "./scroll.js";
import { may, openSession, session } from "./session.js";
import { showPrintout } from "./warehouse/printouts.js";
import { showQueue } from "./warehouse/queue.js";
import { showSku } from "./warehouse/sku.js";
import { showStock } from "./warehouse/stock.js";
import { minute } from "./words.js";

/**
 * One with `needs` is in the menu of a key that may call that operation.
 * @type {{route: string, title: string, needs?: string, show: (visit: Visit) => void}[]}
 */
const SECTIONS = [
  { route: "", title: "Overview", needs: "getSummary", show: showOverview },
  { route: "orders", title: "Orders", needs: "getHistory", show: (visit) => (visit.id ? showOrder : showOrders)(visit) },
  { route: "packing", title: "Packing", needs: "dispatchParcel", show: (visit) => (visit.id ? showPrintout : showQueue)(visit) },
  { route: "stock", title: "Stock", needs: "listStock", show: (visit) => (visit.id ? showSku : showStock)(visit) },
  { route: "reports", title: "Reports", needs: "getTax", show: showReport },
  { route: "operations", title: "Operations", needs: "getStatus", show: showOperations },
  { route: "search", title: "Search", show: showSearch },
  { route: "customers", title: "Customer", show: showCustomer },
];

/** Where a key that has no overview starts: at the first of these that it may call. */
const HOMES = {
  dispatchParcel: "#/packing",
  listNotes: "#/orders",
  reviewOrder: "#/orders?waiting_for=review",
  settleRefund: "#/orders?unpaid=true",
  listStock: "#/stock",
};

const main = byId("main");
const wanted = /** @type {HTMLInputElement} */ (byId("wanted"));
let leaving = new AbortController();

function visit() {
  leaving.abort();
  leaving = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();

  const { section, id, params } = here();
  const page = SECTIONS.find(({ route }) => route === section);
  document.title = `${id || page?.title || "Not found"} · Ciranda`;
  for (const part of ["stale", "problems", "frozen"]) patch(byId(part));
  // Each visit has its own root, so a late answer to the last one draws where nobody looks.
  const root = h("div", { class: "page" }, h("p", { class: "empty", "data-key": "loading" }, "Loading…"));
  main.replaceChildren(root);
  const { signal } = leaving;
  const restoreScroll = followScroll(signal);
  keepFresh({ root, signal }, async () => {
    await openSession(params.view).finally(() => signal.aborted || drawFrame(section, params.view));
    if (signal.aborted) return true;
    const home = !section && !may("getSummary") && Object.entries(HOMES).find(([operation]) => may(operation));
    if (home) location.replace(home[1]);
    else if (page) page.show({ root, id, params, signal, drawn: restoreScroll });
    else patch(root, heading("Not found"), empty("There is no such page. ", h("a", { href: "#/" }, "Go to the first page")));
    return true;
  });
}

/** @param {string} section @param {string | undefined} view */
function drawFrame(section, view) {
  patch(byId("sections"), SECTIONS.map(({ route, title, needs }) =>
    needs && may(needs) && h("a", { href: link(route), "aria-current": route === section && "page" }, title)));
  patch(byId("frozen"), view && h("section", { class: "banner", "aria-label": "Frozen set" }, h("p", {},
    "Orders, stock and sales are those of the frozen set ", h("strong", {}, view),
    session.frozenAt && `, as of ${minute(session.frozenAt)}`, ". ",
    h("a", { href: amended({ view: null, after: null, trail: null }) }, "Back to the live shop"))));
  byId("find").hidden = !may("getHistory");
  wanted.placeholder = `Order, ${may("getContact") ? "e-mail, " : ""}customer, tracking, SKU`;
  byId("forget").hidden = apiKey.get() === null || !session.me;
  byId("forget").title = `Signed in as ${session.me?.name}`;
}

byId("skip").onclick = () => main.focus();
byId("forget").onclick = changeKey;
byId("find").onsubmit = (event) => {
  event.preventDefault();
  const q = wanted.value.trim();
  location.hash = q ? link("search", { q }) : link("orders");
  wanted.value = "";
};
document.addEventListener("keydown", (event) => {
  const typing = event.target instanceof Element && event.target.closest("input:not([type=range], [type=checkbox]), select, dialog");
  if (event.key !== "/" || typing || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  wanted.focus();
});
window.addEventListener("hashchange", () => {
  main.focus({ preventScroll: true });
  visit();
});
visit();
