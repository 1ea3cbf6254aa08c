// The stretch of time on show, and the actions that move it.

import { clamp } from "../data/format.js";
import { taskOverlaps, taskSpan } from "../data/run.js";
import { state, update } from "./state.js";

const NARROWEST_NS = 100;

/** The nearest view that lies within the run. @param {Run} run @param {Span} wanted @returns {Span} */
export function fitView(run, [from, to]) {
  const [first, last] = run.span;
  const narrowest = Math.max(NARROWEST_NS, (last - first) * 1e-12);
  const length = Math.min(Math.max(to - from, narrowest), last - first);
  const start = clamp((from + to - length) / 2, first, last - length);
  return [start, start + length];
}

/** The time at a share of the view's width. @param {number} share */
export function timeAt(share) {
  return state.view[0] + share * (state.view[1] - state.view[0]);
}

/** @param {number} time */
export function shareAt(time) {
  return (time - state.view[0]) / (state.view[1] - state.view[0]);
}

/** A factor below 1 zooms in. @param {Run} run @param {number} factor @param {number} [share] */
export function zoomBy(run, factor, share = 0.5) {
  const [from, to] = fitView(run, [timeAt(0), timeAt(factor)]);
  const start = timeAt(share) - share * (to - from);
  update({ view: fitView(run, [start, start + to - from]) });
}

/** @param {Run} run @param {number} share */
export function panBy(run, share) {
  update({ view: fitView(run, [timeAt(share), timeAt(share + 1)]) });
}

/** Shows a span with some room around it. @param {Run} run @param {Span} span */
export function zoomTo(run, [from, to]) {
  const margin = (to - from) * 0.08 || (run.span[1] - run.span[0]) * 0.1;
  update({ view: fitView(run, [from - margin, to + margin]) });
}

/** Selects a task, and brings it into view. @param {Run} run @param {number} task */
export function goToTask(run, task) {
  if (!taskOverlaps(run.tasks, task, state.view)) {
    const [from, to] = taskSpan(run.tasks, task);
    panBy(run, shareAt((from + to) / 2) - 0.5);
  }
  update({ task, reveal: state.reveal + 1 });
}

/** @param {Run} run @param {number} index */
export function goToFinding(run, index) {
  const { start, end, task } = run.findings[index];
  /** @type {Span} */
  const span = [start ?? run.span[0], end ?? start ?? run.span[1]];
  zoomTo(run, span);
  update({
    finding: index,
    range: span[1] > span[0] ? span : null,
    task,
    reveal: state.reveal + 1,
  });
}

/** @param {Run} run */
export function zoomToSelection(run) {
  if (state.task >= 0) zoomTo(run, taskSpan(run.tasks, state.task));
  else if (state.range) zoomTo(run, state.range);
}

export function clearSelection() {
  update({ range: null, task: -1, finding: -1 });
}
