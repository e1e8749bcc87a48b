// Keeps a page current by polling. A stream would hold one of the browser's six connections to
// the shop for each open tab, and support staff open many.

/** @import { Visit } from "./types.js" */
import { Problem } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { askForKey } from "./key.js";
import { explain, failure } from "./problems.js";

const SOONEST_MS = 125;
const USUAL_MS = 2000;

const nudges = new EventTarget();
document.addEventListener("visibilitychange", refresh);

/** Looks again now, and a few times soon after, while the services react to a command. */
export function refresh() {
  nudges.dispatchEvent(new Event("nudge"));
}

/**
 * Runs `draw` until the reader leaves. Through an outage, what was drawn stays, marked as stale.
 * @param {Pick<Visit, "root" | "signal"> & Partial<Visit>} visit
 * @param {() => Promise<boolean | void>} draw It answers true if there is no need to look again.
 */
export async function keepFresh({ root, signal, drawn: onFirstDraw }, draw) {
  let [pause, drawn] = [USUAL_MS, false];
  let wake = () => {};
  const hurry = () => {
    pause = SOONEST_MS;
    wake();
  };
  nudges.addEventListener("nudge", hurry, { signal });
  while (!signal.aborted) {
    let stale = "";
    try {
      const isFinal = (!drawn || !document.hidden) && await draw();
      if (!drawn) onFirstDraw?.();
      if (isFinal) return;
      drawn = true;
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof Problem && error.status === 401) return askForKey(root);
      const mayPass = error instanceof Problem && error.mayPass;
      if (drawn && mayPass) stale = `${explain(error)} This page may be out of date. Trying again…`;
      else patch(root, failure(error));
      if (!(error instanceof Problem)) throw error;
      if (!mayPass) return;
    }
    if (signal.aborted) return;
    patch(byId("stale"), stale && h("p", { class: "banner warn" }, stale));
    await new Promise((resolve) => {
      wake = () => resolve(null);
      setTimeout(resolve, pause);
    });
    pause = Math.min(pause * 2, USUAL_MS);
  }
}
