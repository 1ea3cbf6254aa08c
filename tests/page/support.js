// What the browser tests share. They see the page as a user does: by its text, pixels and address.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { isFirefox, launch, listProblems, visit } from "./browser.js";

const PATIENCE_MS = Number(process.env.PAGE_TEST_PATIENCE_MS ?? 120000);
/** A laptop's. */
export const SMALL_WINDOW = { width: 1366, height: 768 };
const TALL_WINDOW = { width: 1300, height: 1500 };
/** The height of a level of the flame graph. */
export const LEVEL = 19;
const browser = await launch();
const context = await browser.newContext({
  viewport: TALL_WINDOW,
  permissions: isFirefox() ? [] : ["clipboard-read", "clipboard-write"],
});
context.setDefaultTimeout(PATIENCE_MS);
after(() => browser.close());

// The tests share a tab, as a new one costs more than most of them do.
const page = await context.newPage();
const problems = listProblems(page);

/** A test on the page that `make` writes. It fails on any console message, error or request. */
export function pageTest(name, make, body, fragment = "") {
  test(isFirefox() ? `${name}, in Firefox` : name, async () => {
    await page.setViewportSize(TALL_WINDOW);
    await page.mouse.move(0, 0);
    problems.length = 0;
    await visit(page, make(), fragment);
    await body(page, problems);
    assert.deepEqual(problems, []);
  });
}

/** Repeats a check until it passes. */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await setTimeout(15)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Checks an element's text, with one space for each run of blanks. */
async function showsNow(page, selector, pattern) {
  const text = await page.locator(selector).first().innerText();
  assert.match(text.replace(/\s+/g, " ").trim(), pattern);
}

/** Waits for an element's text to match. */
export function shows(page, selector, pattern) {
  return eventually(() => showsNow(page, selector, pattern));
}

export function addressOf(page) {
  return new URLSearchParams(new URL(page.url()).hash.slice(1));
}

/** Waits for a span in the address, in seconds. */
export function hasSpan(page, key, expected) {
  return eventually(() => {
    const actual = addressOf(page).get(key).split(",").map(Number);
    assert.ok(
      actual.every((time, i) => Math.abs(time - expected[i]) < 0.03),
      `${key} is ${actual}, not ${expected}`,
    );
  });
}

/** Moves the mouse to a share of an element's width, and some pixels down it. */
export async function pointAt(page, selector, share, y = 10) {
  // What the last action changed is laid out in the next frame, and may move the element.
  await page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );
  const box = await page.locator(selector).boundingBox();
  await page.mouse.move(box.x + share * box.width, box.y + y);
}

/** Points at a place until the tooltip matches, since only a move of the mouse renews that. */
export function tooltipShows(page, pattern, selector, share, y = 10) {
  return eventually(async () => {
    await pointAt(page, selector, share, y - 1);
    await pointAt(page, selector, share, y);
    await showsNow(page, "#tooltip", pattern);
  });
}

/** Waits for the flame graph's box at a share of the width to read so. */
export function hasBox(page, share, level, pattern) {
  return tooltipShows(page, pattern, "#flame", share, (level + 0.5) * LEVEL);
}

export async function clickAt(page, selector, share, y) {
  await pointAt(page, selector, share, y);
  await page.mouse.down();
  await page.mouse.up();
}

export async function drag(page, selector, from, to) {
  await pointAt(page, selector, from);
  await page.mouse.down();
  await pointAt(page, selector, to);
  await page.mouse.up();
}

export function hasHeight(page, selector, pixels) {
  return eventually(async () =>
    assert.equal((await page.locator(selector).boundingBox()).height, pixels),
  );
}

export async function reload(page) {
  await page.reload();
  await page.waitForSelector("body[data-state]");
}

/** Waits until an element's top left corner is in the window, with nothing over it. */
export function isInWindow(page, selector) {
  return eventually(async () => {
    const isSeen = await page.locator(selector).evaluate((element) => {
      const { left, top } = element.getBoundingClientRect();
      return element.contains(document.elementFromPoint(left + 4, top + 4));
    });
    assert.ok(isSeen, `${selector} is out of sight`);
  });
}

/** For each column of a canvas, how many pixels up from its foot the highest of a colour is; or -1. */
export function heightsOf(page, selector, colour) {
  return page.locator(selector).evaluate((canvas, name) => {
    const { width, height } = canvas;
    const copy = new OffscreenCanvas(width, height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, width, height);
    const wanted = parseInt(getComputedStyle(canvas).getPropertyValue(`--${name}`).slice(1), 16);
    const view = new DataView(data.buffer);
    return Array.from({ length: width }, (_, x) => {
      for (let y = 0; y < height; y++)
        if (view.getUint32(4 * (y * width + x)) >>> 8 === wanted) return height - 1 - y;
      return -1;
    });
  }, colour);
}

/** The share of a chart's pixels that have a tinge of blue, as its first line does. */
export function inkShare(page, selector) {
  return page.locator(selector).evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return (
      data.filter((red, i) => i % 4 === 0 && data[i + 2] - red > 12).length / (data.length / 4)
    );
  });
}

export function chart(title) {
  return `[data-title="${title}"] canvas >> nth=0`;
}
