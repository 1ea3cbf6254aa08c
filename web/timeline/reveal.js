// Scrolls the page so that the selected task and the top of its details are both in the window.

import { byId } from "../ui/dom.js";
import { state, watch } from "../ui/state.js";
import { ROW_HEIGHT } from "./task_labels.js";

/** As in timeline.css: the details then lie over the foot of the window. */
const NARROW = "(max-width: 1000px)";

/** @param {number} rowTop In the window; NaN without a row. @param {boolean} mayJump */
function scrollPage(rowTop, mayJump) {
  const timeline = byId("timeline").getBoundingClientRect();
  const pane = byId("details").getBoundingClientRect();
  const floor = innerHeight - (matchMedia(NARROW).matches ? pane.height : 0);
  const hasRow = !Number.isNaN(rowTop);
  const isAway = timeline.top > innerHeight / 2 || timeline.bottom < innerHeight / 2;

  let by = mayJump && (isAway || (!hasRow && timeline.top < 0)) ? timeline.top : 0;
  // The pane leaves the window with the timeline's end, and grows when a command is filled in.
  if (by || pane.top < 0) by = Math.min(by, timeline.bottom - innerHeight);
  if (hasRow) {
    by = Math.min(by, rowTop - byId("pinned").offsetHeight);
    by = Math.max(by, rowTop + (mayJump ? 3 : 1) * ROW_HEIGHT - floor);
  }
  if (mayJump) by = Math.max(by, timeline.top - Math.min(floor, innerHeight / 2));
  if (Math.abs(by) >= 1) scrollBy(0, by);
}

/** The focus follows, unless it is in the timeline already or nowhere. */
function moveFocus() {
  const focused = document.activeElement;
  if (focused === document.body || byId("timeline").contains(focused)) return;
  byId(state.task >= 0 ? "task-rows" : "details").focus({ preventScroll: true });
}

/** @param {TaskRows | null} rows */
export function followReveal(rows) {
  let revealed = state.reveal;
  const go = () => {
    rows?.reveal();
    scrollPage(rows?.topOfRow() ?? NaN, true);
    moveFocus();
  };
  if (state.task >= 0) {
    // The browser would put the page back where it was, which can leave the task out of sight.
    history.scrollRestoration = "manual";
    go();
  }
  watch(["reveal", "task"], () => {
    if (state.reveal !== revealed) go();
    else if (state.task >= 0) scrollPage(rows?.topOfRow() ?? NaN, false);
    revealed = state.reveal;
  });
}
