// The slider that moves an order through time, with one stop for each commit.

/** @import { Step } from "./saga.js" */
import { h, patch } from "../dom.js";
import { button, buttons } from "../parts.js";
import { STATUSES, second } from "../words.js";

/** @param {(position: number | null) => void} move Null is the present. @param {() => void} showLanes */
export function createSlider(move, showLanes) {
  const range = h("input", { type: "range", min: 0, step: 1, "aria-label": "Moment in the order's history" });
  const ticks = h("div", { class: "ticks", "aria-hidden": "true" });
  const caption = h("p");
  const toLatest = () => {
    move(null);
    range.focus();
  };
  const back = h("button", { type: "button", onclick: toLatest }, "Latest");
  const element = h("div", { class: "slider" }, caption, h("div", { class: "track" }, ticks, range),
    buttons(back, button("Lanes", showLanes)));

  /** @param {Step[]} steps @param {number} moment @param {string | undefined} status The order's, once known. */
  function show(steps, moment, status) {
    const stops = [...new Map(steps.map((step) => [step.moment, step])).values()];
    const [index, last] = [stops.findIndex((stop) => stop.moment === moment), stops.length - 1];
    const { title, event } = stops[index];
    const text = `Step ${index + 1} of ${stops.length}: ${title}`;
    Object.assign(range, { max: last, value: index, ariaValueText: text });
    range.oninput = () => move(range.valueAsNumber === last ? null : stops[range.valueAsNumber].moment);
    back.disabled = index === last;
    patch(ticks, stops.map((stop) => h("i", { class: stop.moment > moment ? `${stop.kind} future` : stop.kind })));
    patch(caption, h("b", {}, text), h("small", {}, second(event.recorded_at), status && ` · ${STATUSES[status]}`));
  }

  return { element, show };
}
