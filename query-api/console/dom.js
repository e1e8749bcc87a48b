// Builds and updates elements. Strings only ever become text nodes, so no data can become markup.

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

const HANDLERS = ["onclick", "oninput", "onchange", "onsubmit", "onkeydown"];

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Children} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} [attributes] @param {Children} children */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** One of the elements of index.html. @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {(string | false | null | undefined)[]} names */
export function classes(...names) {
  return names.filter(Boolean).join(" ");
}

/**
 * Makes `parent` hold `children`, changing only what differs, so that a live page keeps its focus,
 * selection and scroll. An element is reused only for one with the same `data-key`: otherwise a
 * focused button could silently become another row's.
 * @param {Element} parent
 * @param {Children} children
 */
export function patch(parent, ...children) {
  const wanted = nodes(children);
  const keys = new Set(wanted.map(identity));
  for (const old of [...parent.childNodes]) if (!keys.has(identity(old))) old.remove();
  let old = parent.firstChild;
  for (const next of wanted) {
    if (old && identity(old) === identity(next)) {
      update(old, next);
      old = old.nextSibling;
    } else {
      parent.insertBefore(next, old);
    }
  }
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/** @param {Node} node */
function identity(node) {
  return `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;
}

/** @param {Node} old @param {Node} next */
function update(old, next) {
  if (old === next) return;
  if (!(old instanceof Element && next instanceof Element)) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    // Whether a <details> is open is the reader's choice.
    if (name !== "open" && !next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  // Once a box has been clicked, its attribute no longer decides whether it is ticked.
  if (old instanceof HTMLInputElement) old.checked = next.hasAttribute("checked");
  for (const name of HANDLERS) Reflect.set(old, name, Reflect.get(next, name));
  patch(old, [...next.childNodes]);
}

/**
 * @template {Element} E
 * @param {E} element @param {Attributes} attributes @param {Children} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  for (const node of nodes(children)) element.append(node);
  return element;
}

/** @param {Children} children @returns {Node[]} */
function nodes(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return nodes(child);
    if (child === false || child == null || child === "") return [];
    return child instanceof Node ? child : document.createTextNode(String(child));
  });
}
