// One chart's lines, drawn column by column.

import { Bitmap, blend, prepare, toPixel } from "../ui/canvas.js";
import { clamp, roundUp } from "../data/format.js";
import { summarize, toColumns } from "../data/steps.js";
import { theme } from "../ui/theme.js";

const FILL_OPACITY = 72;
const PEAK_OPACITY = 28;
const SHARE_OPACITY = 190;
const HEADROOM = 5;
/** A limit further above the values than this would flatten them. */
const FARTHEST_LIMIT = 8;
const ROUND_FACTORS = [1, 1.5, 2, 3, 4, 5, 6, 8];
const bitmap = new Bitmap();

/** @param {number} index */
export function lineColour(index) {
  return `var(--line-${index % theme.lines.length})`;
}

/** @param {number} value @param {Unit} unit */
function roundEnd(value, unit) {
  if (!(value > 0)) return 0;
  const base = unit === "bytes" ? 1024 ** Math.max(Math.floor(Math.log2(value) / 10), 0) : 1;
  const end = roundUp(value / base, ROUND_FACTORS);
  if (unit === "bytes" && end >= 1000) return base * 1024;
  return unit === "count" || unit === "code" ? Math.ceil(end) : base * end;
}

/** The values at a chart's foot and head. @param {Panel} panel @returns {Span} */
export function valueRange({ lines, unit, limit }) {
  let low = 0;
  let high = 0;
  for (const { steps } of lines) {
    const all = summarize(steps, [-Infinity, Infinity]);
    if (all.low < low) low = all.low;
    if (all.high > high) high = all.high;
  }
  const bottom = low < 0 ? -roundEnd(-low, unit) : 0;
  if (limit && limit >= high && (limit <= high * FARTHEST_LIMIT || unit === "percent"))
    return [bottom, limit];
  return [bottom, roundEnd(high, unit) || (bottom ? 0 : 1)];
}

/**
 * @param {Int32Array} pixels @param {number} width
 * @param {Columns} columns
 * @param {(value: number) => number} toY @param {number} colour
 */
function drawArea(pixels, width, { means }, toY, colour) {
  const base = toY(0);
  let under = 0;
  let mixed = 0;
  for (let x = 0; x < width; x++) {
    if (Number.isNaN(means[x])) continue;
    const y = toY(means[x]);
    const last = Math.max(y, base) * width + x;
    for (let at = Math.min(y, base) * width + x; at <= last; at += width) {
      if (pixels[at] !== under) mixed = blend((under = pixels[at]), colour, FILL_OPACITY);
      pixels[at] = mixed;
    }
  }
}

/** The line joins the columns' means. @type {typeof drawArea} */
function drawLine(pixels, width, { means }, toY, colour) {
  const thickness = Math.round(1.5 * devicePixelRatio);
  for (let x = 0; x < width; x++) {
    if (Number.isNaN(means[x])) continue;
    const isAlone = Number.isNaN(means[x - 1] ?? NaN) && Number.isNaN(means[x + 1] ?? NaN);
    const dot = isAlone ? thickness : 0;
    const top = toY(means[x - 1] > means[x] ? means[x - 1] : means[x]);
    const bottom = toY(means[x - 1] < means[x] ? means[x - 1] : means[x]);
    const left = Math.max(x - dot, 0);
    const right = Math.min(x + dot, width - 1);
    for (let y = Math.max(top - thickness + 1 - dot, 0); y <= bottom; y++)
      for (let at = y * width + left; at <= y * width + right; at++) pixels[at] = colour;
  }
}

/** A pale band reaches from each mean to the extremes, and a peak that stands out has a tip.
 * @type {typeof drawArea} */
function drawExtremes(pixels, width, { lows, highs }, toY, colour) {
  const tip = Math.round(2 * devicePixelRatio);
  for (let x = 0; x < width; x++) {
    if (!(highs[x] > lows[x])) continue;
    const top = toY(highs[x]);
    const standsOut = !(highs[x - 1] >= highs[x]) && !(highs[x + 1] >= highs[x]);
    for (let y = top, bottom = toY(lows[x]); y <= bottom; y++) {
      const at = y * width + x;
      pixels[at] = standsOut && y < top + tip ? colour : blend(pixels[at], colour, PEAK_OPACITY);
    }
  }
}

/** What is either on or off is drawn as bars of the share of time, whose outline would only add ink.
 * @type {typeof drawArea} */
function drawShares(pixels, width, { means }, toY, colour) {
  for (let x = 0; x < width; x++)
    for (let y = toY(0); means[x] > 0 && y >= toY(means[x]); y--)
      pixels[y * width + x] = blend(pixels[y * width + x], colour, SHARE_OPACITY);
}

/**
 * Hatches the columns in which no line is known.
 * @param {Int32Array} pixels @param {number} width @param {Columns[]} columns
 */
function drawGaps(pixels, width, columns) {
  const hatch = blend(toPixel(theme.paper), toPixel(theme.faint), 80);
  const period = Math.round(7 * devicePixelRatio);
  for (let x = 0; x < width; x++) {
    if (!columns.every(({ highs }) => Number.isNaN(highs[x]))) continue;
    for (let at = (period - (x % period)) * width + x; at < pixels.length; at += period * width)
      pixels[at] = hatch;
  }
}

/**
 * @param {HTMLCanvasElement} canvas @param {Panel} panel
 * @param {Span} view @param {Span} values @param {number[]} gridTimes
 */
export function drawPlot(canvas, panel, view, [low, high], gridTimes) {
  const { context } = prepare(canvas);
  const { width, height } = canvas;
  const pixels = bitmap.clearFor(canvas);
  const scale = (height - 1 - HEADROOM * devicePixelRatio) / (high - low);
  /** @type {(value: number) => number} */
  const toY = (value) => clamp(Math.round(height - 1 - (value - low) * scale), 0, height - 1);

  const grid = toPixel(theme.grid);
  for (const value of [high, (low + high) / 2])
    pixels.fill(grid, toY(value) * width, (toY(value) + 1) * width);
  for (const time of gridTimes) {
    const x = Math.floor(((time - view[0]) / (view[1] - view[0])) * width);
    for (let at = x; x < width && at < pixels.length; at += width) pixels[at] = grid;
  }
  if (panel.limit && panel.limit <= high && panel.unit !== "percent") {
    const row = toY(panel.limit) * width;
    const dash = toPixel(theme.faint);
    for (let x = 0; x < width; x += 8) pixels.fill(dash, row + x, row + Math.min(x + 4, width));
  }

  const columns = panel.lines.map(({ steps }) => toColumns(steps, view, width));
  /** @type {(index: number) => number} */
  const colour = (index) => toPixel(theme.lines[index % theme.lines.length]);
  drawGaps(pixels, width, columns);
  /** @type {(draw: typeof drawArea, index: number) => void} */
  const paint = (draw, index) => draw(pixels, width, columns[index], toY, colour(index));
  panel.lines.forEach(({ filled, isOnOrOff }, i) => {
    if (!isOnOrOff) paint(drawExtremes, i);
    if (filled) paint(isOnOrOff ? drawShares : drawArea, i);
  });
  for (let i = columns.length - 1; i >= 0; i--) if (!panel.lines[i].isOnOrOff) paint(drawLine, i);
  context.putImageData(bitmap.image, 0, 0);
}
