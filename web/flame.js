// Lays out and draws a flame graph, with its root at the top.

import { Bitmap, blend, drawFitted, prepare, toPixel } from "./canvas.js";
import { BAR_COLOURS, theme } from "./theme.js";

export const LEVEL_HEIGHT = 19;
const LEAST_LABEL_WIDTH = 30;
const bitmap = new Bitmap();

/**
 * `left` and `right` are shares of the width.
 * @typedef {{ call: Call, left: number, right: number, parent: FlameBox | null }} FlameBox
 * @typedef {{ levels: FlameBox[][], focusLevel: number }} FlameLayout
 */

/**
 * The boxes of each level, left to right. Those on the path to the focus fill the width, and those
 * of less than a pixel are left out.
 * @param {Call} root @param {number[]} focus @param {number} width @returns {FlameLayout}
 */
export function layOutFlame(root, focus, width) {
  /** @type {FlameBox} */
  let top = { call: root, left: 0, right: 1, parent: null };
  const levels = [[top]];
  for (const frame of focus) {
    const call = top.call.children().find((child) => child.frame === frame);
    if (!call) break;
    levels.push([(top = { call, left: 0, right: 1, parent: top })]);
  }
  const focusLevel = levels.length - 1;
  for (let level = [top]; ;) {
    /** @type {FlameBox[]} */
    const next = [];
    for (const parent of level) {
      let left = parent.left;
      for (const call of parent.call.children()) {
        const right = left + call.weight / top.call.weight;
        if ((right - left) * width >= 1) next.push({ call, left, right, parent });
        left = right;
      }
    }
    if (next.length === 0) return { levels, focusLevel };
    levels.push((level = next));
  }
}

/** The frames from the root to a box. @param {FlameBox} box */
export function pathTo(box) {
  const frames = [];
  for (let at = box; at.parent; at = at.parent) frames.push(at.call.frame);
  return frames.reverse();
}

/**
 * A module's functions share a hue, and differ in shade.
 * @param {Profile} profile @param {Sums} sums
 * @typedef {import("./calls.js").Sums} Sums
 * @returns {(frame: number) => number}
 */
export function moduleColours({ module }, sums) {
  /** @type {Map<number, number>} */
  const weights = new Map();
  module.forEach((id, frame) => weights.set(id, (weights.get(id) ?? 0) + sums.self.weight[frame]));
  const ranked = [...weights].sort((a, b) => b[1] - a[1]).map(([id]) => id);
  const hues = [1, 0, 2, 3, 5, 4, 7, 6];
  const hueOf = new Map(ranked.map((id, place) => [id, hues[place] ?? BAR_COLOURS]));
  return (frame) => hueOf.get(module[frame]) ?? BAR_COLOURS;
}

/**
 * @param {HTMLCanvasElement} canvas @param {FlameLayout} layout @param {number} scroll
 * @param {{ name: (frame: number) => string, hue: (frame: number) => number,
 *   isMatch: ((frame: number) => unknown) | null }} style
 */
export function drawFlame(canvas, { levels, focusLevel }, scroll, { name, hue, isMatch }) {
  const { context, width, height } = prepare(canvas);
  const paper = toPixel(theme.paper);
  const hues = theme.bars.map(toPixel);
  const line = new Int32Array(canvas.width);
  const first = Math.floor(scroll / LEVEL_HEIGHT);
  const shown = levels.slice(first, Math.ceil((scroll + height) / LEVEL_HEIGHT));
  /** @type {(index: number) => number} */
  const topOf = (index) => (first + index) * LEVEL_HEIGHT - scroll;
  /** @type {(frame: number, level: number) => number} */
  const colourOf = (frame, level) => {
    if (isMatch) return isMatch(frame) ? hues[3] : toPixel(theme.grid);
    return blend(
      paper,
      hues[hue(frame)],
      level < focusLevel ? 80 : 160 + (Math.imul(frame, 0x9e3779b1) >>> 26),
    );
  };

  bitmap.clearFor(canvas);
  shown.forEach((boxes, index) => {
    line.fill(paper);
    for (const box of boxes) {
      const [left, right] = [
        Math.round(box.left * line.length),
        Math.round(box.right * line.length),
      ];
      line.fill(
        colourOf(box.call.frame, first + index),
        left,
        right - left > 2 ? right - 1 : right,
      );
    }
    bitmap.stripe(line, topOf(index), topOf(index + 1) - 1);
  });
  context.putImageData(bitmap.image, 0, 0);

  context.fillStyle = theme.ink;
  shown.forEach((boxes, index) => {
    for (const { call, left, right } of boxes) {
      const room = (right - left) * width;
      if (room >= LEAST_LABEL_WIDTH)
        drawFitted(
          context,
          name(call.frame),
          left * width + 4,
          topOf(index) + LEVEL_HEIGHT / 2,
          room - 7,
        );
    }
  });
}
