// Shows the page that the address names, inside the frame that every page shares.

/** @import { Visit } from "./types.js" */
import { apiKey } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { changeKey } from "./key.js";
import { amended, here, link, orderLink } from "./links.js";
import { showOperations } from "./operations.js";
import { showOrder } from "./order.js";
import { showOrders } from "./orders.js";
import { showOverview } from "./overview.js";
import { empty } from "./parts.js";
import { showStock } from "./stock.js";

/** @type {{route: string, title: string, show: (visit: Visit) => void}[]} */
const SECTIONS = [
  { route: "", title: "Overview", show: showOverview },
  { route: "orders", title: "Orders", show: (visit) => (visit.id ? showOrder : showOrders)(visit) },
  { route: "stock", title: "Stock", show: showStock },
  { route: "operations", title: "Operations", show: showOperations },
];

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
  drawFrame(section, params.view);
  // Each visit has its own root, so a late answer to the last one draws where nobody looks.
  const root = h("div", { class: "page" }, h("p", { class: "empty", "data-key": "loading" }, "Loading…"));
  main.replaceChildren(root);
  if (page) page.show({ root, id, params, signal: leaving.signal });
  else patch(root, empty("There is no such page. ", h("a", { href: "#/" }, "Go to the overview")));
}

/** @param {string} section @param {string | undefined} view */
function drawFrame(section, view) {
  patch(byId("sections"), SECTIONS.map(({ route, title }) =>
    h("a", { href: link(route), "aria-current": route === section && "page" }, title)));
  patch(byId("frozen"), view && h("p", { class: "banner" },
    "Orders, stock and sales are those of the frozen set ", h("strong", {}, view), ". ",
    h("a", { href: amended({ view: null, after: null }) }, "Back to the live shop")));
  patch(byId("stale"));
  patch(byId("problems"));
  byId("forget").hidden = apiKey.get() === null;
}

byId("skip").onclick = () => main.focus();
byId("forget").onclick = changeKey;
byId("find").onsubmit = (event) => {
  event.preventDefault();
  const id = wanted.value.trim().replace(/^#/, "");
  location.hash = id ? orderLink(id) : link("orders");
  wanted.value = "";
};
document.addEventListener("keydown", (event) => {
  const typing = event.target instanceof Element && event.target.closest("input:not([type=range]), select, dialog");
  if (event.key !== "/" || typing || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  wanted.focus();
});
window.addEventListener("hashchange", () => {
  main.focus({ preventScroll: true });
  window.scrollTo(0, 0);
  visit();
});
visit();
