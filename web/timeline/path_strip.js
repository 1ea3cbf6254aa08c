// The critical path on the time axis: who held it, and below that the causes, stacked by share.

import { Bitmap, blend, drawFitted, prepare, toPixel } from "../ui/canvas.js";
import { causeLegend, causeName } from "../ui/causes.js";
import { byId, el, pairList } from "../ui/dom.js";
import { formatDuration } from "../data/format.js";
import { onClick } from "./pointer.js";
import { formatMoment } from "../data/run.js";
import { goToCause, goToTask } from "../ui/selection.js";
import { state, watch } from "../ui/state.js";
import { withoutFolders } from "./task_labels.js";
import { theme } from "../ui/theme.js";
import { addTooltip } from "../ui/tooltip.js";
import { timeAt } from "../ui/view.js";

const NAMES_HEIGHT = 17;
const LEAST_NAMED_WIDTH = 30;
const DIMMED_OPACITY = 50;
const bitmap = new Bitmap();

/** @param {Run} run @param {Int32Array} pixels @param {number} width @param {number} top */
function paintCauses({ path }, pixels, width, top) {
  const height = pixels.length / width;
  const colours = theme.causes.map((colour, cause) =>
    blend(
      toPixel(theme.paper),
      toPixel(colour),
      state.cause < 0 || state.cause === cause ? 256 : DIMMED_OPACITY,
    ),
  );
  const scale = ((height - top) * width) / (state.view[1] - state.view[0]);
  let before = path.causesBefore(timeAt(0));
  let after = before.slice();
  for (let x = 0; x < width; x++) {
    path.causesBefore(timeAt((x + 1) / width), after);
    for (let cause = 0, y = height - 1, filled = 0; cause < colours.length; cause++) {
      filled += (after[cause] - before[cause]) * scale;
      for (; y >= Math.max(height - Math.round(filled), top); y--)
        pixels[y * width + x] = colours[cause];
    }
    [before, after] = [after, before];
  }
}

/** @param {Run} run @param {HTMLCanvasElement} canvas */
function drawStrip(run, canvas) {
  const { context, width } = prepare(canvas);
  const top = Math.round(NAMES_HEIGHT * devicePixelRatio);
  paintCauses(run, bitmap.clearFor(canvas), canvas.width, top);
  context.putImageData(bitmap.image, 0, 0);
  run.path.eachHold(state.view, width, (task, left, right) => {
    if (right - left < 3) return;
    const isLeftOut = state.matches && !state.matches.flags[task];
    context.fillStyle = isLeftOut ? theme.band : theme.edge;
    context.fillRect(left, 1, right - left - 1, NAMES_HEIGHT - 2);
    if (right - left < LEAST_NAMED_WIDTH) return;
    context.fillStyle = isLeftOut ? theme.faint : theme.ink;
    const label = run.texts.get(run.tasks.label[task]);
    drawFitted(context, label, left + 4, NAMES_HEIGHT / 2, right - left - 7, withoutFolders);
  });
}

/** @param {Run} run @param {Span} column */
function readout(run, column) {
  const { path, texts, tasks } = run;
  const segment = path.indexAt((column[0] + column[1]) / 2);
  const task = path.task[segment];
  const causes = path.causesIn(column);
  const length = path.times[segment + 1] - path.times[segment];
  return [
    el("b", "", task < 0 ? "Between tasks" : texts.get(tasks.label[task])),
    pairList([
      ["At", formatMoment(run, column[0], column[1] - column[0])],
      ["Cause", el("span", "legend", ...causes.map(({ cause }) => causeName(run, cause)))],
      ["On", texts.get(path.object[segment])],
      ["For", causes.length > 1 ? "" : formatDuration(length)],
    ]),
  ];
}

/** @param {Run} run */
export function showPathStrip(run) {
  const canvas = byId("path", HTMLCanvasElement);
  /** @type {(x: number) => Span} */
  const columnAt = (x) => [timeAt(x / canvas.clientWidth), timeAt((x + 1) / canvas.clientWidth)];

  byId("path-inferred").hidden = !run.isPathInferred;
  byId("path-legend").append(...causeLegend(run));
  addTooltip(canvas, (x) => readout(run, columnAt(x)));
  onClick(canvas, (x, y) => {
    const segment = run.path.indexAt(columnAt(x)[0]);
    if (y >= NAMES_HEIGHT) goToCause(run, run.path.cause[segment]);
    else if (run.path.task[segment] >= 0) goToTask(run, run.path.task[segment]);
  });
  watch(["view", "cause", "matches", "look"], () => drawStrip(run, canvas));
}
