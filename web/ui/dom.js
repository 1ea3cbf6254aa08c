// Elements. Text only ever enters the page as text nodes, never as markup.

import { formatCount } from "../data/format.js";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(string | Node)} children
 */
export function el(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [type]
 * @returns {T}
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof (type ?? HTMLElement))) throw new Error(`the page has no #${id}`);
  return /** @type {T} */ (element);
}

/** @param {string} className @param {() => void} action @param {...(string | Node)} children */
export function button(className, action, ...children) {
  const element = el("button", className, ...children);
  element.addEventListener("click", action);
  return element;
}

/** Text that may be cut short, and is whole on hover. @param {string} text */
export function clipped(text) {
  const element = el("span", "clipped", text);
  element.title = text;
  return element;
}

/** @param {string} colour */
export function swatch(colour) {
  const element = el("i", "swatch");
  element.style.background = colour;
  return element;
}

/** Names and values, without the empty ones. @param {[string | Node, string | Node][]} pairs */
export function pairList(pairs) {
  const list = el("dl", "");
  for (const [name, value] of pairs)
    if (value) list.append(el("dt", "", name), el("dd", "", value));
  return list;
}

/** Appends the first items, and a link that shows the rest. A list that stays empty is hidden.
 * @param {HTMLElement} list @param {HTMLElement[]} items @param {number} count @param {string} noun */
export function showFirst(list, items, count, noun) {
  list.append(...items.slice(0, count));
  list.hidden = list.childElementCount === 0;
  if (items.length <= count) return;
  const showRest = () => {
    more.remove();
    for (const item of items.slice(count)) list.append(item);
    items[count].querySelector("button")?.focus();
  };
  const more = button(
    "link more",
    showRest,
    `Show ${formatCount(items.length - count, `more ${noun}`)}`,
  );
  list.append(more);
}

/**
 * Wraps `work` so that it is put off while the element is off the screen, unless it is printed.
 * @param {Element} element @param {() => void} work
 */
export function whenVisible(element, work) {
  let visible = false;
  let pending = false;
  const runPending = () => {
    if (!pending) return;
    pending = false;
    work();
  };
  const runIfVisible = () => {
    if (visible) runPending();
  };
  addEventListener("beforeprint", runPending);
  const observer = new IntersectionObserver(
    (entries) => {
      visible = entries[entries.length - 1].isIntersecting;
      runIfVisible();
    },
    { rootMargin: "200px" },
  );
  observer.observe(element);
  return () => {
    pending = true;
    runIfVisible();
  };
}
