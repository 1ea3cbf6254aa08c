// The text of the task chart: the labels on the bars, and the names beside them.

import { drawFitted, prepareBlank } from "../ui/canvas.js";
import { formatDuration, formatNumber } from "../data/format.js";
import { TaskFlag, taskOutcome } from "../data/run.js";
import { state } from "../ui/state.js";
import { theme } from "../ui/theme.js";
import { shareAt } from "../ui/view.js";

export const ROW_HEIGHT = 20;
export const BAR_INSET = 2;
const INDENT = 10;
const DEEPEST_INDENT = 110;
const LEAST_LABEL_WIDTH = 34;

/** "cc1 src/net/dns.c" becomes "cc1 dns.c". @param {string} label */
export function withoutFolders(label) {
  return label
    .split(" ")
    .map((word) => (/\/[^/]*\.[^/]+$|\/.*\/./.test(word) ? word.replace(/^.*\/(?=.)/, "") : word))
    .join(" ");
}

/** @param {Scene} scene @param {number} height @param {(row: number, top: number) => void} visit */
export function eachRowOnShow({ rows, scroll }, height, visit) {
  for (let row = Math.floor(scroll / ROW_HEIGHT); row < rows.count; row++) {
    const top = row * ROW_HEIGHT - scroll;
    if (top >= height) break;
    visit(row, top);
  }
}

/** @param {CanvasRenderingContext2D} context @param {BarBox} box @param {string} colour */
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

/** @param {CanvasRenderingContext2D} context @param {Scene} scene @param {BarBox} box @param {number} width */
export function drawLabel(context, { run, rows }, box, width) {
  const { id, left, right, y } = box;
  const isLeftOut = state.matches && !state.matches.flags[id];
  const hasFailed = run.tasks.flags[id] & TaskFlag.harmful && !isLeftOut;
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
  const hasStatus = run.tasks.flags[id] & TaskFlag.failed;
  const ending = hasStatus ? `  ${hasFailed ? "✕ " : ""}${taskOutcome(run, id)}` : "";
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
export function drawRowExtras(context, { run, rows }, row, y, width) {
  if (rows.rowOf[state.task] === row) {
    const start = run.tasks.start[state.task];
    const left = Math.max(shareAt(start) * width, -2);
    const right = Math.min(shareAt(start + run.tasks.duration[state.task]) * width, width + 2);
    if (left <= right) outline(context, { id: state.task, left, right, y }, theme.ink);
  }
  if (!rows.depth || rows.first[row] === rows.first[row + 1]) return;
  context.fillStyle = theme.faint;
  if (rows.end[rows.first[row]] < state.view[0]) context.fillText("‹", 2, y);
  else if (rows.start[rows.first[row]] > state.view[1]) context.fillText("›", width - 8, y);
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
      drawFitted(context, title, 12, y, width - 18, (text) => text.split(":")[0]);
    }
    if (!isHeading && !rows.descendants) return;
    const key = isHeading ? -1 - rows.group[row] : rows.task[rows.first[row]];
    const hidden = rows.descendants?.[key] ?? 0;
    const x = isHeading ? 8 : indentOf(rows, key);
    context.fillStyle = theme.band;
    if (isHeading || key === state.task) context.fillRect(0, top, width, ROW_HEIGHT - 1);
    context.fillStyle = theme.faint;
    if (isHeading || hidden) context.fillText(isFolded(key) ? "▸" : "▾", x, y);

    const name = isHeading ? run.groups[rows.group[row]].name : run.texts.get(run.tasks.label[key]);
    const count = hidden && isFolded(key) ? `+${formatNumber(hidden)}` : "";
    const room = width - x - 18 - count.length * 8;
    if (isHeading || !state.matches || state.matches.flags[key]) context.fillStyle = theme.ink;
    const used = drawFitted(context, name, x + 12, y, room, isHeading ? undefined : withoutFolders);
    context.fillStyle = theme.faint;
    context.fillText(count, x + 16 + used, y);
  });
}
