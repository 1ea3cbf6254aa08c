// Paints the bars of the rows of tasks that are on the screen.

import { Bitmap, blend, prepare, toPixel } from "../ui/canvas.js";
import { clamp } from "../data/format.js";
import { TaskFlag } from "../data/run.js";
import { state } from "../ui/state.js";
import { firstAbove, toColumns } from "../data/steps.js";
import { BAR_INSET, drawLabel, drawRowExtras, eachRowOnShow, ROW_HEIGHT } from "./task_labels.js";
import { tracePath, underlineWaits } from "./task_marks.js";
import { theme } from "../ui/theme.js";
import { shareAt } from "../ui/view.js";

// A task's rank decides how it is drawn, and which of the tasks that share a pixel is seen.
// 0 is one that the search left out, and 1 to SHADES are from idle to a full core.
const SHADES = 16;
const UNKNOWN_SHADE = 13;
const FAILED = SHADES + 1;
const RANKS = FAILED + 1;
const bitmap = new Bitmap();

/** The square root lets light use show. @param {number} cores */
function shadeOf(cores) {
  if (Number.isNaN(cores)) return UNKNOWN_SHADE;
  return 1 + Math.round(Math.sqrt(clamp(cores, 0, 1)) * (SHADES - 1));
}

/** In the order of the rows' items. @param {Tasks} tasks @param {Rows} rows @param {Matches | null} matches */
export function rankTasks(tasks, rows, matches) {
  const ranks = new Uint8Array(rows.task.length);
  for (let i = 0; i < ranks.length; i++) {
    const id = rows.task[i];
    if (matches && !matches.flags[id]) continue;
    ranks[i] =
      tasks.flags[id] & TaskFlag.harmful ? FAILED : shadeOf(tasks.cpu[id] / tasks.duration[id]);
  }
  return ranks;
}

/** Pixels by colour and rank. */
function makePalette() {
  const paper = toPixel(theme.paper);
  // What a search finds has to stand out even if it was idle.
  const palest = state.matches ? 150 : 72;
  return Int32Array.from({ length: theme.bars.length * RANKS }, (_, index) => {
    const rank = index % RANKS;
    if (rank === FAILED) return toPixel(theme.bad);
    if (rank === 0) return toPixel(theme.grid);
    const opacity = palest + Math.round(((256 - palest) * (rank - 1)) / (SHADES - 1));
    return blend(paper, toPixel(theme.bars[Math.floor(index / RANKS)]), opacity);
  });
}

/**
 * Colours a bar that has room for detail by its CPU use from moment to moment. Stripes are unknown.
 * @param {Scene} scene @param {number} item @param {Int32Array} bar @param {Span} span @param {Int32Array} palette
 */
function paintBar({ run, rows, ranks, colours, hasCpu }, item, bar, span, palette) {
  const id = rows.task[item];
  const base = colours[id] * RANKS;
  const rank =
    ranks[item] === FAILED ? shadeOf(run.tasks.cpu[id] / run.tasks.duration[id]) : ranks[item];
  const cpu = rank > 0 && bar.length > 8 ? run.taskSteps(id)?.get(0) : undefined;
  bar.fill(palette[base + rank]);
  if (hasCpu && rank > 0 && Number.isNaN(run.tasks.cpu[id]))
    for (let x = 0; x < bar.length; x++) bar[x] = palette[base + (x & 4 ? 1 : 6)];
  if (!cpu) return;
  const { means } = toColumns(cpu, span, bar.length);
  for (let x = 0; x < bar.length; x++)
    if (means[x] >= 0) bar[x] = palette[base + shadeOf(means[x])];
}

/**
 * Paints one row into a line of pixels, and lists the bars that need more than that.
 * @param {Scene} scene @param {number} row @param {Int32Array} line @param {Int32Array} palette
 * @param {(item: number, left: number, right: number) => void} addBox
 */
function paintRow(scene, row, line, palette, addBox) {
  const { rows, ranks, colours } = scene;
  const { start, end } = rows;
  const [from, to] = state.view;
  const width = line.length;
  const scale = width / (to - from);
  const last = rows.first[row + 1];
  const wide = 3 * devicePixelRatio;
  let column = -1;
  let columnRank = -1;
  let columnLength = 0;

  for (
    let i = firstAbove(end, from - 0.5, rows.first[row], last);
    i < last && start[i] <= to;
    i++
  ) {
    const left = Math.min(Math.max(Math.floor((start[i] - from) * scale), 0), width - 1);
    const right = Math.min(Math.floor((end[i] - from) * scale), width);
    const rank = ranks[i];
    if (right - left > wide) {
      // One pixel parts it from the next bar, and a brief task in its first pixel stays in sight.
      const first = left === column && columnRank > rank ? left + 1 : left;
      paintBar(
        scene,
        i,
        line.subarray(first, right - 1),
        [from + first / scale, from + (right - 1) / scale],
        palette,
      );
      addBox(i, left, right - 1);
      continue;
    }
    const length = end[i] - start[i];
    const isSeen =
      left !== column || rank > columnRank || (rank === columnRank && length > columnLength);
    if (!isSeen && right <= left + 1) continue;
    const pixel = palette[colours[rows.task[i]] * RANKS + rank];
    for (let x = left + 1; x < right; x++) line[x] = pixel;
    if (!isSeen) continue;
    line[left] = pixel;
    column = left;
    columnRank = rank;
    columnLength = length;
    if (rank === FAILED || last - rows.first[row] === 1) addBox(i, left, Math.max(right, left + 1));
  }
}

/** @param {HTMLCanvasElement} canvas @param {Scene} scene */
export function drawBars(canvas, scene) {
  const { context, width, height } = prepare(canvas);
  const { rows } = scene;
  const palette = makePalette();
  const ground = new Int32Array(canvas.width).fill(toPixel(theme.paper));
  for (const time of scene.gridTimes)
    ground[Math.floor(shareAt(time) * canvas.width)] = toPixel(theme.grid);
  bitmap.clearFor(canvas);
  bitmap.stripe(ground, 0, height);

  /** @type {BarBox[]} */
  const boxes = [];
  const line = new Int32Array(canvas.width);
  const ratio = devicePixelRatio;
  eachRowOnShow(scene, height, (row, top) => {
    if (rows.first[row] === rows.first[row + 1]) {
      bitmap.stripe(line.fill(toPixel(theme.band)), top, top + ROW_HEIGHT - 1);
      return;
    }
    line.set(ground);
    paintRow(scene, row, line, palette, (item, left, right) =>
      boxes.push({
        id: rows.task[item],
        left: left / ratio,
        right: right / ratio,
        y: top + ROW_HEIGHT / 2,
      }),
    );
    bitmap.stripe(line, top + BAR_INSET, top + ROW_HEIGHT - BAR_INSET);
  });
  context.putImageData(bitmap.image, 0, 0);
  for (const box of boxes)
    if (!state.matches || state.matches.flags[box.id])
      underlineWaits(context, scene.run.waits, box, width);
  tracePath(context, scene, width, height);
  for (const box of boxes) drawLabel(context, scene, box, width);
  eachRowOnShow(scene, height, (row, top) =>
    drawRowExtras(context, scene, row, top + ROW_HEIGHT / 2, width),
  );
}
