// The page at scale: its size, the time to write and open it, and the time of a frame.
//
//   node bench/page.js [PROCESSES...]      by default 100000, then a flame graph of as many stacks
//
// A frame is timed from the key or click until the browser has drawn it. Each row of frames stands
// beside the same on a run of 1,000, which shows what the browser costs here.

import { statSync } from "node:fs";

import { launch, listProblems, report, run, visit } from "../tests/page/browser.js";

/** @typedef {import("playwright-core").Page} Page */

const BASELINE = 1000;
const STACKS = 100000;
const FRAMES = 40;

/** @param {number[]} values @param {number} share */
function quantile(values, share) {
  return [...values].sort((a, b) => a - b)[Math.floor(share * (values.length - 1))];
}

/**
 * The median and 95th percentile, in ms, of the frames that follow each action in turn: a key, a
 * "#button", an "=address", or "@level" for a click on the flame graph.
 * @param {Page} page @param {string[]} actions
 */
async function frames(page, actions, count = FRAMES) {
  const times = await page.evaluate(
    async ({ actions, count }) => {
      const act = (/** @type {string} */ action) => {
        if (action[0] === "#") return document.getElementById(action.slice(1))?.click();
        if (action[0] === "=") {
          history.replaceState(null, "", `#${action.slice(1)}`);
          return dispatchEvent(new Event("hashchange"));
        }
        if (action[0] !== "@") return dispatchEvent(new KeyboardEvent("keydown", { key: action }));
        const flame = document.getElementById("flame");
        const { left = 0, top = 0, width = 0 } = flame?.getBoundingClientRect() ?? {};
        const place = {
          clientX: left + width / 2,
          clientY: top + 19 * Number(action.slice(1)) + 9,
        };
        return flame?.dispatchEvent(new MouseEvent("click", place));
      };
      const times = [];
      for (let i = 0; i < count; i++) {
        // The first callback runs before the page's, and the message after the frame is painted.
        const begun = new Promise((resolve) =>
          requestAnimationFrame(() => resolve(performance.now())),
        );
        const before = performance.now();
        act(actions[i % actions.length]);
        const handling = performance.now() - before;
        const { port1, port2 } = new MessageChannel();
        requestAnimationFrame(() => port2.postMessage(0));
        await new Promise((resolve) => (port1.onmessage = resolve));
        times.push(handling + performance.now() - (await begun));
      }
      return times;
    },
    { actions, count },
  );
  const worst = count > 1 ? ` (${quantile(times, 0.95).toFixed(1)})` : "";
  return `${quantile(times, 0.5).toFixed(1)}${worst} ms`;
}

/** @param {Page} page @param {string} id */
async function scrollTo(page, id) {
  await page.evaluate((name) => document.getElementById(name)?.scrollIntoView(), id);
  await frames(page, ["x"], 3);
  // What was drawn on coming into view may have moved it.
  await page.evaluate((name) => document.getElementById(name)?.scrollIntoView(), id);
  await frames(page, ["x"], 3);
}

/** @param {Page} page */
async function measureTimeline(page) {
  await scrollTo(page, "timeline");
  await frames(page, ["w"], 1);
  const wide = await frames(page, ["a", "d"]);
  await frames(page, ["w"], 12);
  const close = await frames(page, ["a", "d"]);
  await page.selectOption("#layout", "tree");
  await frames(page, ["0", "w"], 2);
  const tree = await frames(page, ["a", "d"]);

  const start = performance.now();
  await page.fill("#search", "unit42");
  await page.waitForFunction(() => document.getElementById("match-count")?.textContent);
  const search = `${(performance.now() - start).toFixed(0)} ms`;
  return {
    "Pan, 70% in view": wide,
    "Pan, 1% in view": close,
    "Pan, tree": tree,
    "First search": search,
  };
}

/** @param {Page} page */
async function measureFlame(page) {
  await scrollTo(page, "profile");
  const zoom = await frames(page, ["@4", "#unfocus"]);
  const invert = await frames(page, ["#inverted"], 1);
  await frames(page, ["#inverted"], 1);

  const follow = await frames(page, ["=range=0,10", "=range=1,20"], 20);
  return { Zoom: zoom, "First inversion": invert, "New range": follow };
}

/** @param {string} flag @param {number} size @param {(page: Page) => Promise<object>} measure */
async function row(flag, size, measure) {
  run("tests/generate_run", `--${flag}`, String(size), "run");
  const start = performance.now();
  const path = report("run");
  const written = performance.now() - start;

  const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
  const openings = [];
  for (let i = 0; i < 3; i++) {
    await page.goto("about:blank");
    const problems = listProblems(page);
    await visit(page, path);
    if (problems.length) throw new Error(problems.join("\n"));
    openings.push(await page.evaluate(() => performance.getEntriesByName("ready")[0].startTime));
  }
  const figures = {
    [flag]: size.toLocaleString("en-US"),
    File: `${(statSync(path).size / 1e6).toFixed(1)} MB`,
    Write: `${(written / 1000).toFixed(2)} s`,
    Open: `${(quantile(openings, 0.5) / 1000).toFixed(2)} s`,
    ...(await measure(page)),
  };
  await page.close();
  return figures;
}

/** @param {string} flag @param {number[]} sizes @param {(page: Page) => Promise<object>} measure */
async function table(flag, sizes, measure) {
  const print = (/** @type {string[]} */ cells) => console.log(`| ${cells.join(" | ")} |`);
  for (const size of [BASELINE, ...sizes]) {
    const figures = await row(flag, size, measure);
    if (size === BASELINE) {
      print(Object.keys(figures));
      print(Object.keys(figures).map(() => "---"));
    }
    print(Object.values(figures));
  }
  console.log();
}

const browser = await launch();
const sizes = process.argv.slice(2).map(Number);
console.log(`Chromium ${browser.version()}, 1920x1080. Frames: median (95th percentile).\n`);
await table("processes", sizes.length ? sizes : [100000], measureTimeline);
if (sizes.length === 0) await table("stacks", [STACKS], measureFlame);
await browser.close();
