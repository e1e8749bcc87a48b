// The saga as lanes: a column for each service and a row for each step, with time running down.
// On a narrow screen the same elements become dots on thin lanes, with their labels beside them.

/** @import { Step } from "./saga.js" */
/** @import { Owners } from "../types.js" */
import { drawArrows } from "./arrows.js";
import { classes, h, patch, svg } from "../dom.js";
import { AWAITED } from "./saga.js";
import { duration, phrase, second } from "../words.js";

const KINDS = { step: "", hold: "Needs a person", failure: "Failure", compensation: "Compensation" };
const MARKS = { step: "", hold: "!", failure: "✕", compensation: "↺" };

/** @param {(step: Step) => void} open @param {AbortSignal} signal */
export function createLanes(open, signal) {
  const heads = h("div", { class: "heads", "aria-hidden": "true" });
  const rows = h("ol", { "aria-label": "Steps", onkeydown: moveFocus });
  const arrows = svg("svg", { class: "arrows", "aria-hidden": "true" });
  const element = h("div", { class: "lanes" }, heads, arrows, rows);
  let redraw = () => {};
  const sizes = new ResizeObserver(() => redraw());
  sizes.observe(element);
  signal.addEventListener("abort", () => sizes.disconnect());

  /**
   * @param {Step[]} steps
   * @param {Owners} owners
   * @param {number} moment Steps after this position have not happened yet.
   * @param {string | null} wait What the order waits for after the last step.
   */
  function show(steps, owners, moment, wait) {
    const services = [...new Set(owners.values())].filter((service) => service !== null);
    const busy = new Set([...steps.map((step) => step.lane), wait && AWAITED[wait]]);
    const lanes = busy.has("other") ? [...services, "other"] : services;
    const widths = lanes.map((service) => (busy.has(service) ? "minmax(0, 1fr)" : "var(--idle-lane)"));
    element.style.setProperty("--wide-lanes", widths.join(" "));
    element.style.setProperty("--lanes", String(lanes.length));
    patch(heads, lanes.map((service) =>
      h("div", { class: classes("lane", !busy.has(service) && "idle"), "data-lane": service }, h("span", {}, phrase(service)))));
    const rewound = steps.some((step) => step.moment > moment);
    const latest = steps.findLast((step) => step.moment <= moment);
    patch(rows,
      steps.map((step, index) => h("li", {
        "data-lane": step.lane,
        class: classes(step.kind, step.moment > moment && "future", rewound && step === latest && "latest"),
        "data-key": step.event.id,
      }, when(step, steps[index - 1]), h("i", { class: "dot" }), box(step, open))),
      wait && h("li", { class: classes("awaited", rewound && "future"), "data-lane": AWAITED[wait] },
        h("i", { class: "dot" }), h("span", { class: "box" }, `Waiting for ${wait}`)));
    for (const part of /** @type {NodeListOf<HTMLElement>} */ (element.querySelectorAll("[data-lane]"))) {
      // The first column holds the time.
      part.style.setProperty("--lane", String(lanes.indexOf(part.dataset.lane ?? "") + 2));
    }
    redraw = () => drawArrows(arrows, rows, steps, moment);
    redraw();
  }

  return { element, show };
}

export function legend() {
  return h("ul", { class: "legend" },
    h("li", {}, h("i", {}, "→"), "Cause to effect"),
    h("li", { class: "failure" }, h("i", {}, MARKS.failure), KINDS.failure),
    h("li", { class: "compensation" }, h("i", {}, MARKS.compensation), KINDS.compensation));
}

/** @param {Step} step @param {Step | undefined} previous */
function when({ event }, previous) {
  const gap = previous && Date.parse(event.recorded_at) - Date.parse(previous.event.recorded_at);
  return h("span", { class: "when", title: second(event.recorded_at) },
    gap === undefined ? "Start" : `+${duration(gap)}`,
    !event.caused_by && h("small", {}, `by ${event.actor}`));
}

/** @param {Step} step @param {(step: Step) => void} open */
function box(step, open) {
  const { title, detail, kind, service, cause } = step;
  // What the lanes, marks and arrows say to the eye.
  const label = [title, detail, KINDS[kind], `${phrase(service)} service`, cause && `Caused by: ${cause.title}`];
  return h("button", { type: "button", class: "box", "aria-label": label.filter(Boolean).join(". "), onclick: () => open(step) },
    MARKS[kind] && h("i", { class: "mark" }, MARKS[kind]), h("b", {}, title), " ", detail && h("small", {}, detail));
}

/** @param {KeyboardEvent} event */
function moveFocus(event) {
  const row = /** @type {Element} */ (event.target).closest("li");
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector("button")?.focus();
}
