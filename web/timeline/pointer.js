// Zooming, panning and selecting on the timeline, by mouse, touchpad or finger.

import { cover } from "./axis.js";
import { byId } from "../ui/dom.js";
import { clamp } from "../data/format.js";
import { select } from "../ui/selection.js";
import { state, update } from "../ui/state.js";
import { hideTooltip } from "../ui/tooltip.js";
import { panBy, shareAt, timeAt, zoomBy } from "../ui/view.js";

const DRAG_THRESHOLD = 4;
const WHEEL_LINE = 30;

/** Where the pointer is, as a share of the plots' width; NaN outside them. */
export const pointer = { share: NaN, hasDragged: false };

/**
 * A click that is not the end of a drag.
 * @param {HTMLElement} element @param {(x: number, y: number) => void} action
 */
export function onClick(element, action) {
  element.addEventListener("click", (event) => {
    if (!pointer.hasDragged) action(event.offsetX, event.offsetY);
  });
}

/** @param {MouseEvent} event */
function shareOf(event) {
  const { left, width } = byId("axis").getBoundingClientRect();
  return (event.clientX - left) / width;
}

/** @param {Event} event */
function plotOf({ target }) {
  return target instanceof HTMLElement && target.classList.contains("plot") ? target : null;
}

/** What a drag from here does. @param {Run} run @param {PointerEvent} down @param {HTMLElement} plot */
function dragAction(run, down, plot) {
  const anchor = timeAt(shareOf(down));
  if (plot.id === "whole-run") {
    const [first, last] = run.span;
    return (/** @type {MouseEvent} */ event) =>
      panBy(run, shareAt(first + shareOf(event) * (last - first)) - 0.5);
  }
  if ((plot.id === "bars") !== down.shiftKey)
    return (/** @type {MouseEvent} */ event) => panBy(run, shareAt(anchor) - shareOf(event));
  return (/** @type {MouseEvent} */ event) => {
    const time = timeAt(clamp(shareOf(event), 0, 1));
    const [from, to] = [Math.min(anchor, time), Math.max(anchor, time)];
    select(run, { range: [from, to] });
  };
}

/** @param {Run} run @param {PointerEvent} down */
function beginDrag(run, down) {
  const plot = plotOf(down);
  pointer.hasDragged = false;
  if (!plot || down.button !== 0) return;
  const act = dragAction(run, down, plot);
  const drag = new AbortController();
  const options = { signal: drag.signal };
  /** @param {PointerEvent} event */
  const move = (event) => {
    pointer.hasDragged ||= Math.abs(event.clientX - down.clientX) >= DRAG_THRESHOLD;
    if (pointer.hasDragged) act(event);
  };
  if (plot.id === "whole-run") act(down);
  plot.setPointerCapture(down.pointerId);
  plot.addEventListener("pointermove", move, options);
  plot.addEventListener("lostpointercapture", () => drag.abort(), options);
}

/** The plain wheel is left to scroll the page, except over the axis. @param {Run} run @param {WheelEvent} event */
function turnWheel(run, event) {
  const plot = plotOf(event);
  if (!plot) return;
  const unit = event.deltaMode ? WHEEL_LINE : 1;
  const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
  hideTooltip();
  if (isSideways || event.shiftKey)
    panBy(run, ((isSideways ? event.deltaX : event.deltaY) * unit) / plot.clientWidth);
  else if (event.ctrlKey || event.metaKey || plot.id === "axis")
    zoomBy(run, Math.exp(clamp(event.deltaY * unit, -40, 40) / 120), shareOf(event));
  else return;
  event.preventDefault();
}

/** @param {Run} run */
export function followPointer(run) {
  const area = byId("plots");
  /** @param {number} share */
  const moveCursor = (share) => cover(byId("cursor"), (pointer.share = share), share);
  area.addEventListener("pointerdown", (event) => beginDrag(run, event));
  area.addEventListener("wheel", (event) => turnWheel(run, event), { passive: false });
  area.addEventListener("pointermove", (event) => moveCursor(plotOf(event) ? shareOf(event) : NaN));
  area.addEventListener("pointerleave", () => moveCursor(NaN));
  addEventListener("scroll", hideTooltip, { capture: true });

  byId("zoom-in").onclick = () =>
    zoomBy(
      run,
      0.5,
      state.range ? clamp(shareAt((state.range[0] + state.range[1]) / 2), 0, 1) : 0.5,
    );
  byId("zoom-out").onclick = () => zoomBy(run, 2);
  byId("zoom-all").onclick = () => update({ view: run.span });
}
