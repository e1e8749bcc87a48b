// What every page needs to know: what the key may call, the shop's places and zone, and what "now" is.

/** @import { FrozenSet, Me } from "./types.js" */
import { apiKey, get, getAll } from "./api.js";

export const session = {
  /** @type {Me | null} */
  me: null,
  /** The moment of the frozen set that is open. @type {string | null} */
  frozenAt: null,
  /** The key that `me` describes. @type {string | null} */
  secret: null,
};

/** @param {string | undefined} view */
export async function openSession(view) {
  const secret = apiKey.get();
  if (session.secret !== secret) session.me = null;
  Object.assign(session, { me: session.me ?? await get("me"), secret, frozenAt: null });
  /** @type {FrozenSet[]} */
  const sets = view && may("listFrozenSets") ? await getAll("views") : [];
  session.frozenAt = sets.find(({ name }) => name === view)?.frozen_at ?? null;
}

/** @param {string} operation Its name in `/openapi.json`. */
export function may(operation) {
  return session.me?.operations.includes(operation) ?? false;
}

export function locations() {
  return session.me?.locations ?? [];
}

export function now() {
  return session.frozenAt ? Date.parse(session.frozenAt) : Date.now();
}

/** The shop's day, as `2026-01-31`. */
export function today() {
  const format = new Intl.DateTimeFormat("en", { timeZone: session.me?.time_zone, year: "numeric", month: "2-digit", day: "2-digit" });
  const { year, month, day } = Object.fromEntries(format.formatToParts(now()).map(({ type, value }) => [type, value]));
  return `${year}-${month}-${day}`;
}
