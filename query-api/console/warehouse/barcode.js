// Code 128, set B, which any scanner reads and which has every character of an order's number.

import { svg } from "../dom.js";

/** For each symbol, the widths of its bars and spaces in turn, as ISO/IEC 15417 gives them. */
const SYMBOLS = `
  212222 222122 222221 121223 121322 131222 122213 122312 132212 221213 221312 231212 112232 122132 122231 113222 123122 123221
  223211 221132 221231 213212 223112 312131 311222 321122 321221 312212 322112 322211 212123 212321 232121 111323 131123 131321
  112313 132113 132311 211313 231113 231311 112133 112331 132131 113123 113321 133121 313121 211331 231131 213113 213311 213131
  311123 311321 331121 312113 312311 332111 314111 221411 431111 111224 111422 121124 121421 141122 141221 112214 112412 122114
  122411 142112 142211 241211 221114 413111 241112 134111 111242 121142 121241 114212 124112 124211 411212 421112 421211 212141
  214121 412121 111143 111341 131141 114113 114311 411113 411311 113141 114131 311141 411131 211412 211214 211232 2331112
`.trim().split(/\s+/);
const [START_B, STOP, QUIET_ZONE] = [104, 106, 10];
const PIXELS_PER_MODULE = 2;

/** @param {string} text Printable ASCII. */
export function barcode(text) {
  const values = Array.from(text, (character) => character.charCodeAt(0) - 32);
  const checksum = values.reduce((sum, value, index) => sum + value * (index + 1), START_B) % 103;
  const widths = Array.from([START_B, ...values, checksum, STOP].map((value) => SYMBOLS[value]).join(""), Number);
  let [x, bars] = [QUIET_ZONE, ""];
  for (const [index, width] of widths.entries()) {
    if (index % 2 === 0) bars += `M${x} 0h${width}v1h-${width}z`;
    x += width;
  }
  const length = x + QUIET_ZONE;
  return svg("svg", {
    class: "barcode", role: "img", "aria-label": `Barcode of ${text}`,
    width: length * PIXELS_PER_MODULE, viewBox: `0 0 ${length} 1`, preserveAspectRatio: "none",
  }, svg("path", { d: bars }));
}
