// The pane beside the timeline, which in a narrow window lies over its foot.

import { byId } from "../ui/dom.js";
import { profileDetails } from "./profile.js";
import { rangeDetails } from "./range.js";
import { hasSelection, SELECTION_KEYS } from "../ui/selection.js";
import { state, watch } from "../ui/state.js";
import { taskDetails } from "./task.js";

/** @param {Run} run @param {import("../profile/samples.js").Samples | null} samples */
export function showDetails(run, samples) {
  const pane = byId("details");
  let subject = "";
  watch([...SELECTION_KEYS, "sections", "colour", "event", "program", "look"], () => {
    const functions = samples?.followsSelection() ? profileDetails(samples) : [];
    const hadFocus = pane.contains(document.activeElement);
    pane.classList.toggle("has-selection", hasSelection());
    pane.replaceChildren(
      ...(state.task >= 0 ? taskDetails(run, state.task, functions) : rangeDetails(run, functions)),
    );
    if (hadFocus) pane.focus({ preventScroll: true });
    const now = String(SELECTION_KEYS.map((key) => state[key]));
    if (now !== subject) pane.scrollTop = 0;
    subject = now;
  });
}
