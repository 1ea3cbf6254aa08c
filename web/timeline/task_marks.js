// What is drawn over the tasks' bars: their waits, and the critical path from task to task.

import { state } from "../ui/state.js";
import { firstAbove } from "../data/steps.js";
import { BAR_INSET, ROW_HEIGHT } from "./task_labels.js";
import { theme } from "../ui/theme.js";
import { shareAt, timeAt } from "../ui/view.js";

const UNDERLINE_HEIGHT = 4;
const PATH_HEIGHT = 2;
/** The path is joined from bar to bar only where both are this wide. */
const LEAST_JOINED_WIDTH = 6;

/**
 * Underlines a task's waits in the colours of their causes.
 * @param {CanvasRenderingContext2D} context @param {Waits} waits @param {BarBox} box @param {number} width
 */
export function underlineWaits(
  context,
  { first, start, end, cause },
  { id, left, right, y },
  width,
) {
  const top = y + ROW_HEIGHT / 2 - BAR_INSET - UNDERLINE_HEIGHT;
  for (let x = left, wait = first[id]; x < right;) {
    wait = firstAbove(end, timeAt(x / width), wait, first[id + 1]);
    if (wait === first[id + 1]) return;
    const from = Math.max(shareAt(start[wait]) * width, x);
    x = Math.min(Math.max(shareAt(end[wait]) * width, from + 1), right);
    context.fillStyle = theme.causes[cause[wait++]];
    if (x > from) context.fillRect(from, top, x - from, UNDERLINE_HEIGHT);
  }
}

/**
 * A line along the top of each bar while it holds the path.
 * @param {CanvasRenderingContext2D} context @param {Scene} scene @param {number} width @param {number} height
 */
export function tracePath(context, { run, rows, scroll }, width, height) {
  let last = { right: NaN, top: 0 };
  context.fillStyle = theme.ink;
  run.path.eachHold(state.view, width, (task, left, right) => {
    if (rows.rowOf[task] < 0) return;
    const top = rows.rowOf[task] * ROW_HEIGHT - scroll + BAR_INSET - 1;
    const isWide = right - left >= LEAST_JOINED_WIDTH;
    if (top > -PATH_HEIGHT && top < height) context.fillRect(left, top, right - left, PATH_HEIGHT);
    if (isWide && left - last.right < LEAST_JOINED_WIDTH) {
      const [from, to] = [Math.min(top, last.top), Math.max(top, last.top)];
      context.globalAlpha = 0.35;
      context.fillRect(left, Math.max(from, 0), 1, Math.min(to, height) - Math.max(from, 0));
      context.globalAlpha = 1;
    }
    if (isWide) last = { right, top };
  });
}
