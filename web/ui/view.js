// The stretch of time on show, and the actions that move it.

import { clamp } from "../data/format.js";
import { state, update } from "./state.js";

const NARROWEST_NS = 100;
const LEAST_SEEN_SHARE = 0.01;

/** The nearest view that lies within the run. @param {Run} run @param {Span} wanted @returns {Span} */
export function fitView(run, [from, to]) {
  const [first, last] = run.span;
  const narrowest = Math.max(NARROWEST_NS, (last - first) * 1e-12);
  const length = Math.min(Math.max(to - from, narrowest), last - first);
  const start = clamp((from + to - length) / 2, first, last - length);
  return [start, start + length];
}

/** The part of a span that lies within the run, if any. @param {Run} run @param {Span} wanted @returns {Span | null} */
export function fitRange({ span }, wanted) {
  const [from, to] = wanted.map((time) => clamp(time, ...span));
  return to > from ? [from, to] : null;
}

/** The time at a share of the view's width. @param {number} share */
export function timeAt(share) {
  return state.view[0] + share * (state.view[1] - state.view[0]);
}

/** @param {number} time */
export function shareAt(time) {
  return (time - state.view[0]) / (state.view[1] - state.view[0]);
}

/** Whether enough of the view is of that span. @param {Span} span */
export function isEasilySeen([from, to]) {
  return Math.min(shareAt(to), 1) - Math.max(shareAt(from), 0) >= LEAST_SEEN_SHARE;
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
