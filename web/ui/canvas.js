// Drawing. Dense things are written as pixels, which costs the same for ten items or a million.

import { theme } from "./theme.js";

/**
 * Fits the canvas's pixels to its size on the page. The context then takes CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function prepare(canvas) {
  const width = Math.max(canvas.clientWidth, 1);
  const height = Math.max(canvas.clientHeight, 1);
  const ratio = devicePixelRatio;
  if (canvas.width !== Math.ceil(width * ratio)) canvas.width = Math.ceil(width * ratio);
  if (canvas.height !== Math.ceil(height * ratio)) canvas.height = Math.ceil(height * ratio);
  const context = canvas.getContext("2d", { alpha: false });
  if (!context) throw new Error("the browser gave no canvas to draw on");
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  context.font = theme.font;
  context.textBaseline = "middle";
  return { context, width, height };
}

/** The same, and clears it. @param {HTMLCanvasElement} canvas */
export function prepareBlank(canvas) {
  const prepared = prepare(canvas);
  prepared.context.fillStyle = theme.paper;
  prepared.context.fillRect(0, 0, prepared.width + 1, prepared.height + 1);
  return prepared;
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

/** A bitmap that is kept from frame to frame. It may be taller than the canvas that it serves. */
export class Bitmap {
  image = new ImageData(1, 1);
  pixels = new Int32Array(this.image.data.buffer);

  /** @param {HTMLCanvasElement} canvas */
  clearFor({ width, height }) {
    if (this.image.width !== width || this.image.height < height) {
      this.image = new ImageData(width, height);
      this.pixels = new Int32Array(this.image.data.buffer);
    }
    return this.pixels.subarray(0, width * height).fill(toPixel(theme.paper));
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
const ELLIPSIS_WIDTH = 11;
const LEAST_ROOM_FOR_TAIL = 120;

/**
 * The characters from the first on that fit, and their width.
 * @param {CanvasRenderingContext2D} context @param {Iterable<string>} characters @param {number} room
 */
function take(context, characters, room) {
  let text = "";
  let used = 0;
  for (const character of characters) {
    let width = characterWidths.get(character);
    if (width === undefined)
      characterWidths.set(character, (width = context.measureText(character).width));
    if (used + width > room) break;
    used += width;
    text += character;
  }
  return { text, used };
}

/**
 * Draws as much of the text as fits, in the theme's font, and returns the width that it took.
 * @param {CanvasRenderingContext2D} context @param {string} text
 * @param {number} x @param {number} y @param {number} room
 * @param {(text: string) => string} [shorten] Gives a form to try before the text is cut.
 * @returns {number}
 */
export function drawFitted(context, text, x, y, room, shorten) {
  const whole = take(context, text, room);
  if (whole.text.length === text.length) {
    context.fillText(text, x, y);
    return whole.used;
  }
  if (shorten) return drawFitted(context, shorten(text), x, y, room);

  const tailRoom = room < LEAST_ROOM_FOR_TAIL ? 0 : room * 0.4;
  const tail = take(context, tailRoom ? [...text.slice(-100)].reverse() : [], tailRoom);
  const head = take(context, text, room - ELLIPSIS_WIDTH - tail.used);
  if (head.text.length > 1)
    context.fillText(`${head.text}…${text.slice(text.length - tail.text.length)}`, x, y);
  return room;
}
