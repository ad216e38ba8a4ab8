// Builds and updates elements. Everything enters the page through here, so that strings become text
// nodes and are never parsed as markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | readonly Leaf[] | readonly (Leaf | readonly Leaf[])[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * Creates an HTML element.
 * @param {string} selector A tag and its classes, such as `p.muted`.
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function h(selector, attributes = {}, ...children) {
  const [tag = "", ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, attributes, children);
}

/**
 * Creates an SVG element.
 * @param {string} selector
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function svg(selector, attributes = {}, ...children) {
  const [tag = "", ...classes] = selector.split(".");
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(element, classes, attributes, children);
}

/**
 * @param {string} label
 * @param {() => void} onClick
 */
export function button(label, onClick) {
  const element = h("button", { type: "button" }, label);
  element.addEventListener("click", onClick);
  return element;
}

/** @param {string} selector */
export function required(selector) {
  const element = document.querySelector(selector);
  if (!(element instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return element;
}

/**
 * Makes `parent` hold `children`, keeping the nodes that are there, and with them the focus, the
 * selection and what the user has unfolded. Nodes are matched by `data-key`, or else by position.
 * Listeners are not carried over.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, ...children) {
  const unused = new Map([...parent.childNodes].map((node, index) => [keyOf(node, index), node]));
  const nodes = toNodes(children).map((wanted, index) => {
    const present = unused.get(keyOf(wanted, index));
    unused.delete(keyOf(wanted, index));
    if (present) update(present, wanted);
    return present ?? wanted;
  });
  for (const node of unused.values()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (next && node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {Node} present
 * @param {Node} wanted
 */
function update(present, wanted) {
  if (present.isEqualNode(wanted)) return;
  if (!(present instanceof Element && wanted instanceof Element)) {
    present.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of new Set([...present.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === present.getAttribute(name)) continue;
    if (value === null) present.removeAttribute(name);
    else present.setAttribute(name, value);
  }
  patch(present, [...wanted.childNodes]);
}

/**
 * @param {Node} node
 * @param {number} position
 */
function keyOf(node, position) {
  const key = node instanceof Element ? node.getAttribute("data-key") : null;
  return `${node.nodeName} ${key === null ? position : `key ${key}`}`;
}

/**
 * A child that is left out still takes a position, so that its siblings keep theirs.
 * @param {Child[]} children
 */
function toNodes(children) {
  return children
    .flat(2)
    .map((child) =>
      child instanceof Node ? child : new Text(child === 0 ? "0" : `${child || ""}`),
    );
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {string[]} classes
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, classes, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === null || value === undefined) continue;
    element.setAttribute(name, value === true ? "" : String(value));
  }
  if (classes.length > 0) element.classList.add(...classes);
  for (const node of toNodes(children)) element.append(node);
  return element;
}
