// Drawing. Dense things are written as pixels, which costs the same for ten items or a million.

import { theme } from "./theme.js";

/**
 * Fits the canvas's pixels to its size on the page, and clears it. The context then takes CSS
 * pixels. @param {HTMLCanvasElement} canvas
 */
export function prepare(canvas) {
  const width = Math.max(canvas.clientWidth, 1);
  const height = Math.max(canvas.clientHeight, 1);
  const ratio = devicePixelRatio;
  if (canvas.width !== Math.ceil(width * ratio)) canvas.width = Math.ceil(width * ratio);
  if (canvas.height !== Math.ceil(height * ratio)) canvas.height = Math.ceil(height * ratio);
  const context = canvas.getContext("2d");
  if (!context) throw new Error("the browser gave no canvas to draw on");
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  context.fillStyle = theme.paper;
  context.fillRect(0, 0, width + 1, height + 1);
  context.font = theme.font;
  context.textBaseline = "middle";
  context.imageSmoothingEnabled = false;
  return { context, width, height };
}

/** "#rrggbb" as an opaque pixel of a little-endian machine. @param {string} colour */
export function toPixel(colour) {
  const rgb = parseInt(colour.slice(1), 16);
  return (255 << 24) | ((rgb & 255) << 16) | (rgb & 0xff00) | (rgb >> 16);
}

/** @param {number} under @param {number} over @param {number} opacity From 0 to 256. */
export function blend(under, over, opacity) {
  const rest = 256 - opacity;
  const redBlue = (Math.imul(under & 0xff00ff, rest) + Math.imul(over & 0xff00ff, opacity)) >>> 8;
  const green = ((under & 0xff00) * rest + (over & 0xff00) * opacity) >>> 8;
  return (255 << 24) | (redBlue & 0xff00ff) | (green & 0xff00);
}

/** A bitmap that is kept from frame to frame. */
export class Bitmap {
  image = new ImageData(1, 1);
  pixels = new Int32Array(this.image.data.buffer);

  /** @param {HTMLCanvasElement} canvas */
  clearFor({ width, height }) {
    if (this.image.width !== width || this.image.height !== height) {
      this.image = new ImageData(width, height);
      this.pixels = new Int32Array(this.image.data.buffer);
    }
    return this.pixels.fill(toPixel(theme.paper));
  }

  /** Repeats a line of pixels between two heights in CSS pixels.
   * @param {Int32Array} line @param {number} top @param {number} bottom */
  stripe(line, top, bottom) {
    const { width, height } = this.image;
    const after = Math.min(Math.round(bottom * devicePixelRatio), height);
    for (let y = Math.max(Math.round(top * devicePixelRatio), 0); y < after; y++)
      this.pixels.set(line, y * width);
  }
}

/** @type {Map<string, number>} */
const characterWidths = new Map();

/**
 * Draws as much of the text as fits, in the theme's font, and returns the width that it took.
 * @param {CanvasRenderingContext2D} context @param {string} text
 * @param {number} x @param {number} y @param {number} room
 */
export function drawFitted(context, text, x, y, room) {
  const ellipsisWidth = 10;
  let used = 0;
  let length = 0;
  let kept = 0;
  for (const character of text) {
    let width = characterWidths.get(character);
    if (width === undefined)
      characterWidths.set(character, (width = context.measureText(character).width));
    used += width;
    if (used > room) {
      if (kept > 1) context.fillText(`${text.slice(0, kept)}…`, x, y);
      return room;
    }
    length += character.length;
    if (used + ellipsisWidth <= room) kept = length;
  }
  context.fillText(text, x, y);
  return used;
}
