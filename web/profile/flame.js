// Lays out and draws a flame graph, with its root at the top.

import { Bitmap, blend, drawFitted, prepare, toPixel } from "../ui/canvas.js";
import { theme } from "../ui/theme.js";

export const LEVEL_HEIGHT = 19;
const LEAST_LABEL_WIDTH = 30;
const bitmap = new Bitmap();

/**
 * `left` and `right` are shares of the width.
 * @typedef {{ call: Call, left: number, right: number, parent: FlameBox | null }} FlameBox
 * @typedef {{ levels: FlameBox[][], focusLevel: number }} FlameLayout
 */

/** The frame of a box that stands for neighbours of less than a pixel each. */
export const NARROW_FRAMES = -2;

/** @param {FlameBox[]} boxes @param {FlameBox} parent @param {number} whole The weight that fills `width`. @param {number} width */
function addChildren(boxes, parent, whole, width) {
  let left = parent.left;
  let weight = 0;
  let count = 0;
  /** @param {Call} call */
  const add = (call) => boxes.push({ call, left, right: (left += call.weight / whole), parent });
  const addNarrow = () => {
    if (weight === 0) return;
    if (weight * width >= whole) add({ frame: NARROW_FRAMES, weight, count, children: () => [] });
    else left += weight / whole;
    weight = count = 0;
  };
  for (const call of parent.call.children()) {
    if (call.weight * width < whole) {
      weight += call.weight;
      count += call.count;
    } else {
      addNarrow();
      add(call);
    }
  }
  addNarrow();
}

/**
 * The boxes of each level, left to right. Those on the path to the focus fill the width.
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
    for (const parent of level) addChildren(next, parent, top.call.weight, width);
    if (next.length === 0) return { levels, focusLevel };
    levels.push((level = next));
  }
}

/** The frames from the root to a box. @param {FlameBox} box */
export function pathTo(box) {
  const frames = [];
  for (let at = box; at.parent; at = at.parent) frames.push(at.call.frame);
  return frames.filter((frame) => frame !== NARROW_FRAMES).reverse();
}

/** The colours of the modules that weigh most. Their functions differ in shade. @param {Run} run */
export function moduleHues(run) {
  const { module, frame, samples } = run.profile;
  const hues = [1, 0, 2, 3, 5, 4, 7, 6];
  const byFrame = new Float64Array(module.length);
  samples.stack.forEach((stack, i) => {
    if (samples.event[i] === 0) byFrame[frame[stack]] += samples.weight[i];
  });
  /** @type {Map<string, number>} */
  const weights = new Map();
  // Some profiles add the line at which the function begins.
  const files = Array.from(module, (id) => run.texts.get(id).replace(/:\d+$/, ""));
  files.forEach((file, id) => weights.set(file, (weights.get(file) ?? 0) + byFrame[id]));
  const isAlone = weights.size === 1;
  const ranked = [...weights]
    .filter(([file]) => file || isAlone)
    .sort((a, b) => b[1] - a[1])
    .slice(0, hues.length);
  const byFile = new Map(ranked.map(([file], place) => [file, hues[place]]));
  const hasOthers = byFile.size < weights.size;
  return { byFile, hasOthers, byFrame: files.map((file) => byFile.get(file)) };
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
