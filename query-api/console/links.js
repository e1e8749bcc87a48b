// The address holds all that a page shows, so any page can be shared: `#/orders/1002?at=41`.

/** @import { Params } from "./types.js" */
import { path, query } from "./api.js";

export function here() {
  const [, section = "", id = "", search = ""] =
    /^#\/([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { section, id: decode(id), params: Object.fromEntries(new URLSearchParams(search)) };
}

/** A link that stays inside the frozen set that is open. @param {string} route @param {Params} [params] */
export function link(route, params = {}) {
  return `#/${route}${query({ view: here().params.view, ...params })}`;
}

/** @param {string} id */
export function orderLink(id) {
  return link(path`orders/${id}`);
}

/** @param {string} sku */
export function skuLink(sku) {
  return link(path`stock/${sku}`);
}

/** @param {string} id */
export function customerLink(id) {
  return link(path`customers/${id}`);
}

/** This page, with some parameters changed. @param {Params} changes */
export function amended(changes) {
  const { section, id, params } = here();
  return link(id ? path`${section}/${id}` : section, { ...params, ...changes });
}

/** Notes a change in the address, with no new visit or step in the history. @param {Params} changes */
export function remember(changes) {
  history.replaceState(history.state, "", amended(changes));
}

/** A link cut short in the middle of an escape should find nothing, not throw. @param {string} text */
function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
