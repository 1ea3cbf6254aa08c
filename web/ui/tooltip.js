// The readout that follows the pointer.

import { byId } from "./dom.js";

const OFFSET = 14;

export function hideTooltip() {
  byId("tooltip").hidden = true;
}

/**
 * `describe` gets the pointer's place in the element, and returns what to show, if anything.
 * @param {HTMLElement} element @param {(x: number, y: number) => Node[] | null} describe
 */
export function addTooltip(element, describe) {
  element.addEventListener("pointerleave", hideTooltip);
  element.addEventListener("pointermove", (event) => {
    const tooltip = byId("tooltip");
    const content = event.buttons ? null : describe(event.offsetX, event.offsetY);
    tooltip.hidden = !content;
    if (!content) return;
    tooltip.replaceChildren(...content);
    /** @type {(at: number, size: number, room: number) => number} */
    const place = (at, size, room) =>
      at + OFFSET + size < room ? at + OFFSET : Math.max(at - OFFSET - size, 0);
    const x = place(event.clientX, tooltip.offsetWidth, document.documentElement.clientWidth);
    const y = place(event.clientY, tooltip.offsetHeight, innerHeight);
    tooltip.style.transform = `translate(${x}px, ${y}px)`;
  });
}
