// Draws an arrow from each cause to its effect, between wherever the stylesheet has put them.

/** @import { Step } from "./saga.js" */
import { classes, patch, svg } from "../dom.js";

/** @typedef {[x: number, y: number]} Point */
/** @typedef {{left: number, right: number, top: number, bottom: number, x: number, y: number}} Shape */

const CORNER = 10;
const HEAD = 6;
const BESIDE = 14;

/** @param {SVGElement} canvas @param {HTMLElement} rows @param {Step[]} steps @param {number} moment */
export function drawArrows(canvas, rows, steps, moment) {
  const origin = canvas.getBoundingClientRect();
  const shapes = steps.map((_, index) => measure(rows.children[index], origin));
  patch(canvas, steps.map((step, to) => {
    if (!step.cause) return null;
    const from = steps.indexOf(step.cause);
    const blocked = steps.slice(from + 1, to).some(({ lane }) => lane === step.lane);
    const points = route(shapes[from], shapes[to], blocked);
    return svg("g", {
      class: classes("arrow", step.kind, step.moment > moment && "future"),
      "data-from": step.cause.event.type,
      "data-to": step.event.type,
    }, svg("path", { d: rounded(points) }), svg("polygon", { points: head(points) }));
  }));
}

/** A row's dot if it shows one, else its box. @param {Element} row @param {DOMRect} origin @returns {Shape} */
function measure(row, origin) {
  const [dot, box] = [...row.querySelectorAll(".dot, .box")].map((part) => part.getBoundingClientRect());
  const { x, y, width, height } = dot.width ? dot : box;
  const [left, top] = [x - origin.x, y - origin.y];
  return { left, top, right: left + width, bottom: top + height, x: left + width / 2, y: top + height / 2 };
}

/**
 * A row holds one step, so the way along the cause's row is always clear. The way down the
 * effect's lane may be `blocked` by other steps, and then the arrow runs beside the lane.
 * @param {Shape} from @param {Shape} to @param {boolean} blocked @returns {Point[]}
 */
function route(from, to, blocked) {
  const sameLane = Math.abs(from.x - to.x) < 1;
  const rightwards = !sameLane && to.x > from.x;
  const fromLeft = sameLane || rightwards;
  if (sameLane && !blocked) return [[from.x, from.bottom], [to.x, to.top]];
  /** @type {Point} */
  const start = [rightwards ? from.right : from.left, from.y];
  if (!blocked) return [start, [to.x, from.y], [to.x, to.top]];
  const [side, beside] = fromLeft ? [to.left, to.left - BESIDE] : [to.right, to.right + BESIDE];
  // It arrives above the middle, from where the effect's own arrows leave.
  const y = Math.min(to.y, to.top + BESIDE);
  return [start, [beside, from.y], [beside, y], [side, y]];
}

/** @param {Point[]} points */
function rounded(points) {
  const last = points.length - 1;
  return points.map((point, index) => {
    if (index === 0) return `M${point}`;
    if (index === last) return `L${towards(point, points[index - 1], HEAD)}`;
    const [before, after] = [points[index - 1], points[index + 1]];
    const radius = Math.min(CORNER, distance(point, before) / 2, distance(point, after) / 2);
    return `L${towards(point, before, radius)} Q${point} ${towards(point, after, radius)}`;
  }).join(" ");
}

/** @param {Point[]} points */
function head(points) {
  const [before, tip] = points.slice(-2);
  const [x, y] = towards(tip, before, HEAD + 1);
  const [dx, dy] = [(tip[1] - y) * 0.6, (tip[0] - x) * 0.6];
  return `${tip} ${x + dx},${y - dy} ${x - dx},${y + dy}`;
}

/** @param {Point} from @param {Point} to @param {number} length @returns {Point} */
function towards(from, to, length) {
  const share = length / (distance(from, to) || 1);
  return [from[0] + (to[0] - from[0]) * share, from[1] + (to[1] - from[1]) * share];
}

/** @param {Point} a @param {Point} b */
function distance(a, b) {
  return Math.hypot(a[0] - b[0], a[1] - b[1]);
}
