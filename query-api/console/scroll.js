// Brings the reader back to where they were on a page. The browser cannot, because a page's data
// arrives after the browser has tried.

const REMEMBERED_MAX = 100;

/** By the id of an entry in the browser's history. @type {Map<number, number>} */
const offsets = new Map();
history.scrollRestoration = "manual";

/**
 * Starts a visit at the top. Gives what to call once its page is drawn.
 * @param {AbortSignal} signal
 */
export function followScroll(signal) {
  if (!history.state) history.replaceState(Math.random(), "");
  const [entry, offset] = [history.state, offsets.get(history.state)];
  window.scrollTo(0, 0);
  // The signal aborts before the page is replaced, so this is still its offset.
  signal.addEventListener("abort", () => {
    offsets.delete(entry);
    offsets.set(entry, window.scrollY);
    for (const oldest of [...offsets.keys()].slice(0, -REMEMBERED_MAX)) offsets.delete(oldest);
  });
  return () => {
    if (offset && !signal.aborted) window.scrollTo(0, offset);
  };
}
