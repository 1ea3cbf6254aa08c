// The page's keys. The help in page.html lists them.

import { byId } from "../ui/dom.js";
import { pointer } from "./pointer.js";
import { clearSelection, hasSelection, reveal, zoomToSelection } from "../ui/selection.js";
import { state, update } from "../ui/state.js";
import { hideTooltip } from "../ui/tooltip.js";
import { panBy, zoomBy } from "../ui/view.js";

const ZOOM_STEP = 0.7;
const PAN_STEP = 0.15;

/** Moves the focus to the details, and from there back to the tasks. @param {Run} run */
function toggleDetails(run) {
  const isThere = byId("details").contains(document.activeElement);
  // A browser would centre either of them, and so scroll the selected task out of sight.
  const preventScroll = state.task >= 0;
  byId(isThere && run.tasks.count ? "task-rows" : "details").focus({ preventScroll });
  if (preventScroll) reveal();
}

/** @param {Run} run @returns {[keys: string[], action: () => void][]} */
function bindings(run) {
  /** @type {(factor: number) => () => void} */
  const zoom = (factor) => () => zoomBy(run, factor, pointer.share >= 0 ? pointer.share : 0.5);
  return [
    [["w", "+", "="], zoom(ZOOM_STEP)],
    [["s", "-"], zoom(1 / ZOOM_STEP)],
    [["a", "arrowleft"], () => panBy(run, -PAN_STEP)],
    [["d", "arrowright"], () => panBy(run, PAN_STEP)],
    [["0"], () => update({ view: run.span })],
    [["f"], () => zoomToSelection(run)],
    [["/"], () => byId(run.tasks.count ? "search" : "function-search").focus()],
    [["?"], () => byId("help", HTMLDialogElement).showModal()],
    [["i"], () => toggleDetails(run)],
    [
      ["escape"],
      () =>
        hasSelection() ? clearSelection() : update({ query: "", functionQuery: "", frame: -1 }),
    ],
  ];
}

/** @param {Run} run */
export function followKeyboard(run) {
  const table = bindings(run);
  byId("show-help").onclick = () => byId("help", HTMLDialogElement).showModal();
  addEventListener("keydown", (event) => {
    const isBusy =
      event.target instanceof Element && event.target.closest("[type=search], select, dialog");
    if (isBusy || event.ctrlKey || event.metaKey || event.altKey) return;
    const action = table.find(([keys]) => keys.includes(event.key.toLowerCase()))?.[1];
    if (!action) return;
    event.preventDefault();
    hideTooltip();
    action();
  });
}
