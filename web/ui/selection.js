// What the user has selected: a stretch of time, whose it is, a task, and what it was chosen for.

import { byId } from "./dom.js";
import { rankOf, taskOverlaps, taskSpan } from "../data/run.js";
import { state, update } from "./state.js";
import { fitRange, panBy, shareAt, zoomTo } from "./view.js";

/** @type {Selected} */
export const NOTHING = {
  range: null,
  task: -1,
  rank: -1,
  phase: -1,
  finding: -1,
  cause: -1,
  part: -1,
  kernel: -1,
};
export const SELECTION_KEYS = /** @type {(keyof Selected)[]} */ (Object.keys(NOTHING));

export function hasSelection() {
  return SELECTION_KEYS.some((key) => state[key] !== NOTHING[key]);
}

export function clearSelection() {
  update(NOTHING);
}

/** Replaces the whole selection. @param {Run} run @param {Partial<Selected>} chosen */
export function select(run, chosen) {
  update({ ...NOTHING, ...chosen, range: chosen.range ? fitRange(run, chosen.range) : null });
}

/** @param {Run} run @param {number} phase */
export function selectPhase(run, phase) {
  const { start, end, rank = -1 } = run.phases[phase];
  select(run, { range: [start, end], rank, phase });
}

/** The selected range and rank, or else the whole run. @param {Run} run @returns {Scope} */
export function selectedScope(run) {
  return { span: state.range ?? run.span, rank: state.rank };
}

/** The same, unless a task is selected: then its time. @param {Run} run @returns {Scope} */
export function innermostScope(run) {
  const { task } = state;
  return task < 0
    ? selectedScope(run)
    : { span: taskSpan(run.tasks, task), rank: rankOf(run, task) };
}

/** Scrolls the page to what is selected. */
export function reveal() {
  update({ reveal: state.reveal + 1 });
}

/** Selects a task, and brings it into view. @param {Run} run @param {number} task */
export function goToTask(run, task) {
  if (!taskOverlaps(run.tasks, task, state.view)) {
    const [from, to] = taskSpan(run.tasks, task);
    panBy(run, shareAt((from + to) / 2) - 0.5);
  }
  update({ task });
  reveal();
}

/** Selects a stretch with tasks of its own, which take the place of a search's.
 * @param {Run} run @param {Partial<Selected> & { range: Span }} chosen */
function goToStretch(run, chosen) {
  select(run, chosen);
  update({ query: "" });
  zoomTo(run, chosen.range);
  reveal();
}

/** @param {Run} run @param {number} finding */
export function goToFinding(run, finding) {
  const { start, end, task } = run.findings[finding];
  goToStretch(run, { finding, task, range: [start ?? run.span[0], end ?? start ?? run.span[1]] });
}

/** @param {Run} run @param {number} cause */
export function goToCause(run, cause) {
  const { path } = run;
  const [first, last] = [path.cause.indexOf(cause), path.cause.lastIndexOf(cause)];
  goToStretch(run, { cause, range: [path.times[first], path.times[last + 1]] });
}

/** @param {Run} run @param {number} part */
export function goToPart(run, part) {
  const { start, end } = run.parts[part];
  goToStretch(run, { part, range: [start, end] });
}

/** @param {Run} run @param {number} kernel The id of its name. @param {Scope} scope */
export function goToLaunches(run, kernel, { span, rank }) {
  goToStretch(run, { kernel, rank, range: span });
}

/** Picks a function or line out in the flame graph. @param {number} frame */
export function goToFrame(frame) {
  update({ frame, focus: [], functionQuery: "" });
  byId("profile").scrollIntoView();
  byId("flame-levels").focus({ preventScroll: true });
}

/** Shows the tasks that a search finds in the whole run. @param {Run} run @param {string} query */
export function goToSearch(run, query) {
  clearSelection();
  update({ query, view: run.span });
  reveal();
}

/** @param {Run} run */
export function zoomToSelection(run) {
  if (state.task >= 0) zoomTo(run, taskSpan(run.tasks, state.task));
  else if (state.range) zoomTo(run, state.range);
}
