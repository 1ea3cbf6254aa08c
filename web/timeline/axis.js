// The time axis, and above it the whole run in small, with the part that is on show.

import { prepareBlank } from "../ui/canvas.js";
import { byId } from "../ui/dom.js";
import { roundUp } from "../data/format.js";
import { formatLength, formatMoment } from "../data/run.js";
import { derived, state, watch } from "../ui/state.js";
import { toColumns } from "../data/steps.js";
import { theme } from "../ui/theme.js";
import { shareAt } from "../ui/view.js";

const TICK_SPACING = 90;
const CLOCK_STEPS_S = [10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];

/** Round times across the view. @param {Run} run @param {number} width */
export function ticks(run, width) {
  const [from, to] = state.view;
  // Deep in a long run, labels have more digits.
  const spacing = TICK_SPACING + 6 * Math.log10(Math.max(Math.abs(to) / (to - from), 1));
  const least = Math.max(((to - from) * spacing) / width, 1);
  let step = roundUp(least);
  if (run.readingStep) step = run.readingStep * roundUp(Math.max(least / run.readingStep, 1));
  else if (least > 5e9)
    step = 1e9 * (CLOCK_STEPS_S.find((s) => s * 1e9 >= least) ?? 86400 * roundUp(least / 86400e9));
  const first = Math.ceil(from / step);
  const length = Math.floor(to / step) - first + 1;
  return { step, times: Array.from({ length }, (_, i) => (first + i) * step) };
}

/** @param {Run} run */
function drawAxis(run) {
  const { context, width, height } = prepareBlank(byId("axis", HTMLCanvasElement));
  const { step, times } = ticks(run, width);
  context.fillStyle = theme.faint;
  for (const time of times) {
    const x = Math.floor(shareAt(time) * width);
    const label = formatMoment(run, time, step);
    context.fillRect(x, height - 14, 1, 14);
    if (x + 4 + context.measureText(label).width <= width)
      context.fillText(label, x + 4, height - 9);
  }
  byId("shown").textContent = `${formatLength(run, state.view)} in view`;
}

/** The first chart's outline, or else the number of live tasks. @param {Run} run @param {number} width */
function outline(run, width) {
  const line = run.sections[0]?.panels[0]?.lines[0];
  if (line) return toColumns(line.steps, run.span, width).means;

  const { count, start, duration } = run.tasks;
  const scale = width / (run.span[1] - run.span[0]);
  const live = new Float32Array(width);
  for (let id = 0; id < count; id++) {
    const left = (start[id] - run.span[0]) * scale;
    const after = Math.floor(left + duration[id] * scale) + 1;
    if (left >= width || after <= 0) continue;
    live[Math.max(Math.floor(left), 0)]++;
    if (after < width) live[after]--;
  }
  for (let x = 1; x < width; x++) live[x] += live[x - 1];
  return live;
}

/** @param {Run} run */
function drawWholeRun(run) {
  const { context, width, height } = prepareBlank(byId("whole-run", HTMLCanvasElement));
  const values = outline(run, width);
  const top = values.reduce((most, value) => (value > most ? value : most), 0);
  context.fillStyle = theme.bars[theme.bars.length - 1];
  context.globalAlpha = 0.6;
  values.forEach((value, x) => context.fillRect(x, height, 1, (-value / top) * (height - 2)));
  context.globalAlpha = 1;
}

/** Places an element over a part of its parent's width.
 * @param {HTMLElement} element @param {number} left @param {number} right */
export function cover(element, left, right) {
  const from = Math.max(left, 0);
  const to = Math.min(right, 1);
  element.hidden = !(from <= to);
  element.style.left = `${from * 100}%`;
  element.style.width = `${(to - from) * 100}%`;
}

/** @param {Run} run */
export function showAxis(run) {
  const [first, last] = run.span;
  const drawWholeRunOnce = derived(
    () => [state.look],
    () => drawWholeRun(run),
  );
  watch(["view", "range", "look"], () => {
    const [from, to] = state.view.map((time) => (time - first) / (last - first));
    const [left, right] = state.range?.map(shareAt) ?? [NaN, NaN];
    drawWholeRunOnce();
    drawAxis(run);
    cover(byId("window"), from, to);
    cover(byId("selection"), left, right);
  });
}
