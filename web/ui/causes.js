// The causes of the critical path's time: their colours, and the buttons that select them.

import { button, clipped, el, swatch } from "./dom.js";
import { formatShare } from "../data/format.js";
import { clearSelection, goToCause } from "./selection.js";
import { state, watch } from "./state.js";

const LEAST_NAMED_SHARE = 0.005;

/** @param {Run} run @param {number} cause */
export function causeColour(run, cause) {
  return `var(--cause-${run.causes[cause].name})`;
}

/** @param {Run} run @param {number} cause */
export function causeName(run, cause) {
  return el("span", "key", swatch(causeColour(run, cause)), clipped(run.causes[cause].activity));
}

/** A button for each cause, with its share of the run. @param {Run} run */
export function causeLegend(run) {
  const length = run.span[1] - run.span[0];
  return run.path
    .causesIn(run.span)
    .filter(({ ns }) => ns >= LEAST_NAMED_SHARE * length)
    .map(({ cause, ns }) => {
      const toggle = () => (state.cause === cause ? clearSelection() : goToCause(run, cause));
      const share = el("b", "", formatShare(ns, length));
      const key = button("key cause", toggle, causeName(run, cause), share);
      watch(["cause"], () => (key.ariaPressed = String(state.cause === cause)));
      return key;
    });
}

/** The run's time as one bar, divided by cause. The legend does for keys what it does for the mouse.
 * @param {Run} run */
export function causeBar(run) {
  const parts = run.path.causesIn(run.span).map(({ cause, ns }) => {
    const part = el("i", "");
    part.title = run.causes[cause].activity;
    part.style.flexGrow = String((100 * ns) / (run.span[1] - run.span[0]));
    part.style.background = causeColour(run, cause);
    part.addEventListener("click", () => goToCause(run, cause));
    return part;
  });
  return parts.length > 1 ? el("div", "cause-bar", ...parts) : "";
}
