// Draws the rows of tasks that are on the screen: their bars, and the names beside them.

import { Bitmap, blend, drawFitted, prepare, prepareBlank, toPixel } from "../ui/canvas.js";
import { clamp, formatDuration, formatNumber } from "../data/format.js";
import { TaskFlag, taskOutcome } from "../data/run.js";
import { state } from "../ui/state.js";
import { firstAbove, toColumns } from "../data/steps.js";
import { theme } from "../ui/theme.js";
import { shareAt } from "../ui/view.js";

export const ROW_HEIGHT = 20;
const BAR_INSET = 2;
const INDENT = 10;
const DEEPEST_INDENT = 110;
const LEAST_LABEL_WIDTH = 34;

// A task's rank decides how it is drawn, and which of the tasks that share a pixel is seen.
// 0 is one that the search left out, and 1 to SHADES are from idle to a full core.
const SHADES = 16;
const UNKNOWN_SHADE = 13;
const FAILED = SHADES + 1;
const RANKS = FAILED + 1;
const bitmap = new Bitmap();

/**
 * @typedef {{ run: Run, rows: Rows, ranks: Uint8Array, colours: Uint8Array,
 *   hasCpu: boolean, scroll: number,
 *   isFolded: (key: number) => boolean, gridTimes: number[] }} Scene
 * @typedef {{ id: number, left: number, right: number, y: number }} Box In CSS pixels.
 */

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
      tasks.flags[id] & TaskFlag.failed ? FAILED : shadeOf(tasks.cpu[id] / tasks.duration[id]);
  }
  return ranks;
}

/** "cc1 src/net/dns.c" becomes "cc1 dns.c". @param {string} label */
function withoutFolders(label) {
  return label
    .split(" ")
    .map((word) => (/\/[^/]*\.[^/]+$|\/.*\/./.test(word) ? word.replace(/^.*\/(?=.)/, "") : word))
    .join(" ");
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
  const { highs } = toColumns(cpu, span, bar.length);
  for (let x = 0; x < bar.length; x++)
    if (highs[x] >= 0) bar[x] = palette[base + shadeOf(highs[x])];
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

/** @param {Scene} scene @param {number} height @param {(row: number, top: number) => void} visit */
function eachRowOnShow({ rows, scroll }, height, visit) {
  for (let row = Math.floor(scroll / ROW_HEIGHT); row < rows.count; row++) {
    const top = row * ROW_HEIGHT - scroll;
    if (top >= height) break;
    visit(row, top);
  }
}

/** @param {CanvasRenderingContext2D} context @param {Box} box @param {string} colour */
function outline(context, { left, right, y }, colour) {
  context.strokeStyle = colour;
  context.lineWidth = 2;
  context.strokeRect(
    left,
    y - ROW_HEIGHT / 2 + BAR_INSET,
    right - left,
    ROW_HEIGHT - 2 * BAR_INSET,
  );
}

/** @param {CanvasRenderingContext2D} context @param {Scene} scene @param {Box} box @param {number} width */
function drawLabel(context, { run, rows }, box, width) {
  const { id, left, right, y } = box;
  const isLeftOut = state.matches && !state.matches.flags[id];
  const hasFailed = run.tasks.flags[id] & TaskFlag.failed && !isLeftOut;
  if (hasFailed) outline(context, box, theme.bad);
  if (!rows.depth && right - left < LEAST_LABEL_WIDTH) return;

  const label = (hasFailed ? "✕ " : "") + run.texts.get(run.tasks.label[id]);
  context.fillStyle = isLeftOut ? theme.faint : theme.ink;
  if (!rows.depth) {
    drawFitted(context, label, left + 4, y, right - left - 7, withoutFolders);
    return;
  }
  // In a tree the name is beside the row, and the row has room for figures.
  const isOpen = run.tasks.flags[id] & TaskFlag.unfinished;
  const ending = hasFailed ? `  ✕ ${taskOutcome(run, id)}` : "";
  const note = (isOpen ? "≥ " : "") + formatDuration(run.tasks.duration[id]) + ending;
  const noteWidth = context.measureText(note).width + 10;
  const isInside = right + noteWidth > width && left < noteWidth;
  const room = right - left - 7 - (isInside ? noteWidth : 0);
  if (room > LEAST_LABEL_WIDTH) drawFitted(context, label, left + 4, y, room, withoutFolders);
  if (!isInside) context.fillStyle = hasFailed ? theme.bad : theme.faint;
  const x = isInside ? right - noteWidth : right + noteWidth > width ? left - noteWidth : right;
  context.fillText(note, x + 5, y);
}

/** @param {CanvasRenderingContext2D} context @param {Scene} scene @param {number} row @param {number} y @param {number} width */
function drawRowExtras(context, { run, rows }, row, y, width) {
  const items = rows.task.subarray(rows.first[row], rows.first[row + 1]);
  if (state.task >= 0 && items.includes(state.task)) {
    const start = run.tasks.start[state.task];
    const left = Math.max(shareAt(start) * width, -2);
    const right = Math.min(shareAt(start + run.tasks.duration[state.task]) * width, width + 2);
    if (left <= right) outline(context, { id: state.task, left, right, y }, theme.ink);
  }
  if (!rows.depth || items.length === 0) return;
  context.fillStyle = theme.faint;
  if (rows.end[rows.first[row]] < state.view[0]) context.fillText("‹", 2, y);
  else if (rows.start[rows.first[row]] > state.view[1]) context.fillText("›", width - 8, y);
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

  /** @type {Box[]} */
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
  for (const box of boxes) drawLabel(context, scene, box, width);
  eachRowOnShow(scene, height, (row, top) =>
    drawRowExtras(context, scene, row, top + ROW_HEIGHT / 2, width),
  );
}

/** Where a row's triangle starts. @param {Rows} rows @param {number} task */
export function indentOf(rows, task) {
  return 8 + Math.min((rows.depth?.[task] ?? 0) * INDENT, DEEPEST_INDENT);
}

/** @param {HTMLCanvasElement} canvas @param {Scene} scene */
export function drawNames(canvas, scene) {
  const { context, width, height } = prepareBlank(canvas);
  const { run, rows, isFolded } = scene;
  eachRowOnShow(scene, height, (row, top) => {
    const y = top + ROW_HEIGHT / 2;
    const isHeading = rows.first[row] === rows.first[row + 1];
    const title = rows.titles?.get(row);
    if (title) {
      context.fillStyle = theme.grid;
      context.fillRect(12, top, width - 18, 1);
      context.fillStyle = theme.faint;
      context.fillText(title, 12, y);
    }
    if (!isHeading && !rows.descendants) return;
    const key = isHeading ? -1 - rows.group[row] : rows.task[rows.first[row]];
    const hidden = rows.descendants?.[key] ?? 0;
    const x = isHeading ? 8 : indentOf(rows, key);
    context.fillStyle = theme.band;
    if (isHeading || key === state.task) context.fillRect(0, top, width, ROW_HEIGHT - 1);
    context.fillStyle = theme.faint;
    if (isHeading || hidden) context.fillText(isFolded(key) ? "▸" : "▾", x, y);

    const name = isHeading ? run.groups[rows.group[row]] : run.texts.get(run.tasks.label[key]);
    const count = hidden && isFolded(key) ? `+${formatNumber(hidden)}` : "";
    const room = width - x - 18 - count.length * 8;
    if (isHeading || !state.matches || state.matches.flags[key]) context.fillStyle = theme.ink;
    const used = drawFitted(context, name, x + 12, y, room, isHeading ? undefined : withoutFolders);
    context.fillStyle = theme.faint;
    context.fillText(count, x + 16 + used, y);
  });
}
