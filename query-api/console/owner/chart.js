// Sales as bars. Coordinates are percentages, so the chart fits any width unstretched.

/** @import { Period } from "./period.js" */
/** @import { Figures } from "./sales.js" */
import { h, svg } from "../dom.js";
import { money, roughMoney } from "../money.js";
import { count } from "../words.js";

const LABELS_MAX = 4;

/** @typedef {Period & Figures & {label: string, href: string}} Bar */

/** @param {Bar[]} bars @param {string} currency */
export function chart(bars, currency) {
  const most = Math.max(100, ...bars.map((bar) => bar.paid));
  const step = roundUp(most / 6);
  const lines = Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
  const height = (/** @type {number} */ amount) => (100 * Math.max(0, amount)) / lines[lines.length - 1];
  const x = (/** @type {number} */ index) => `${(100 * index) / bars.length}%`;
  const part = (/** @type {number} */ index, /** @type {string} */ look, /** @type {number} */ top, /** @type {number} */ size) =>
    svg("rect", { class: look, x: x(index + 0.14), width: x(0.72), rx: 2, y: `${100 - height(top)}%`, height: `${height(size)}%` });
  const labelEvery = Math.ceil(bars.length / LABELS_MAX);

  // The table below says the same to a keyboard and a screen reader.
  return h("div", { class: "chart", "aria-hidden": "true" }, svg("svg", {},
    lines.map((amount) => [
      svg("line", { x1: 0, x2: "100%", y1: `${100 - height(amount)}%`, y2: `${100 - height(amount)}%` }),
      svg("text", { x: -8, y: `${100 - height(amount)}%`, dy: 4, "text-anchor": "end" }, roughMoney(amount, currency)),
    ]),
    bars.map((bar, index) => [
      index % labelEvery === 0 && svg("text", { x: x(index + 0.5), y: "100%", dy: 18, "text-anchor": "middle" }, bar.label),
      bar.orders > 0 && svg("a", { href: bar.href, tabindex: -1 },
        svg("title", {}, `${bar.label}: ${count(bar.orders, "order")}, ${money(bar.paid, currency)} paid, ${money(bar.kept, currency)} kept`),
        part(index, "kept", bar.kept, bar.kept), part(index, "lost", bar.paid, bar.paid - Math.max(0, bar.kept))),
    ])));
}

export function legend() {
  const entry = (/** @type {string} */ look, /** @type {string} */ text) => h("li", {}, h("span", { class: `swatch ${look}` }), text);
  return h("ul", { class: "legend", "aria-hidden": "true" }, entry("kept", "Kept"), entry("lost", "Refunded, owed or charged back"));
}

/** The next of 1, 2, 5, 10, 20 and so on. @param {number} amount */
function roundUp(amount) {
  const power = 10 ** Math.floor(Math.log10(amount));
  return power * ([1, 2, 5].find((factor) => factor * power >= amount) ?? 10);
}
