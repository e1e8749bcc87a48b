// The public HTTP API, and the key that opens it.

/** @import { Listing, Owners, Params } from "./types.js" */

const KEY = "ciranda.key";
const PATIENCE_MS = { json: 20_000, blob: 300_000 };

/** An answer other than success. Status 0 means that none came. */
export class Problem extends Error {
  /**
   * @param {number} status
   * @param {{code?: string, detail?: string, amount?: number, errors?: {field: string, message: string}[]}} body
   */
  constructor(status, { code = "unknown", detail = `the server answered ${status}`, amount, errors = [] }) {
    super(detail);
    this.status = status;
    this.code = code;
    this.amount = amount;
    this.errors = errors;
  }

  get mayPass() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export const apiKey = {
  get: () => sessionStorage.getItem(KEY),
  set: (/** @type {string} */ secret) => sessionStorage.setItem(KEY, secret),
  forget: () => sessionStorage.removeItem(KEY),
};

/** A template tag that escapes each value as one segment of a path. */
export function path(/** @type {TemplateStringsArray} */ parts, /** @type {string[]} */ ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** A query string without the empty parameters. @param {Params} params */
export function query(params) {
  const given = Object.entries(params).filter(([, value]) => value != null && value !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text && `?${text}`;
}

/** @param {string} route @param {Params} [params] */
export function get(route, params = {}) {
  return send(`/v1/${route}${query(params)}`, { cache: "no-store" }, {});
}

/** As `get`, but null for what does not exist or has been erased. @param {string} route @param {Params} [params] */
export function find(route, params = {}) {
  return get(route, params).catch((error) => {
    if (error instanceof Problem && [404, 410].includes(error.status) && error.code !== "view_not_found") return null;
    throw error;
  });
}

/** A page to print, or a CSV file. @param {string} route @param {Params} params @param {string} type @returns {Promise<Blob>} */
export function getFile(route, params, type) {
  return send(`/v1/${route}${query(params)}`, { cache: "no-store" }, { Accept: type }, "blob");
}

/** Every page of a list. @param {string} route @param {Params} [params] */
export async function getAll(route, params = {}) {
  const items = [];
  let { after } = params;
  do {
    /** @type {Listing<any>} */
    const page = await get(route, { ...params, after, limit: 1000 });
    items.push(...page.items);
    after = page.next;
  } while (after !== null);
  return items;
}

/** @returns {Promise<Owners>} */
export async function getOwners() {
  return new Map(await send("/console/lanes.json", { cache: "no-store" }, {}));
}

/** @param {string} route @param {object} body @param {Record<string, string>} [headers] */
export function post(route, body, headers = {}) {
  return send(`/v1/${route}`, { method: "POST", body: JSON.stringify(body) }, { "Content-Type": "application/json", ...headers });
}

/** `crypto.randomUUID` is missing on plain HTTP, which a shop's own network may use. */
export function newIdempotencyKey() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return `console-${Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

/**
 * @param {string} url @param {RequestInit} init @param {Record<string, string>} headers @param {"json" | "blob"} form
 * @returns {Promise<any>}
 */
async function send(url, init, headers, form = "json") {
  const secret = apiKey.get();
  if (secret) headers.Authorization = `Bearer ${secret}`;
  const signal = AbortSignal.timeout(PATIENCE_MS[form]);
  const response = await fetch(url, { ...init, headers, signal }).catch(() => null);
  const body = await response?.[response.ok ? form : "json"]().catch(() => null);
  if (response?.ok && body) return body;
  if (!response || response.ok) throw new Problem(0, { code: "unreachable", detail: "the shop did not answer" });
  throw new Problem(response.status, body ?? {});
}
