// Which colour each task has: one each for the programs or kinds that took the most time.

import { causeColour } from "../ui/causes.js";
import { button, byId, clipped, el, swatch } from "../ui/dom.js";
import { TaskFlag } from "../data/run.js";
import { state, update } from "../ui/state.js";
import { BAR_COLOURS } from "../ui/theme.js";

/** Each task's program or kind, whichever the user has chosen. @param {Tasks} tasks */
export function colourKeys(tasks) {
  return state.colour === "kind" ? tasks.kind : tasks.program;
}

/** @param {Run} run */
export function assignColours({ tasks }) {
  const keys = colourKeys(tasks);
  const hasCpu = tasks.cpu.some((ns) => ns > 0);
  /** @type {Map<number, number>} */
  const weights = new Map();
  for (let id = 0; id < tasks.count; id++) {
    // A program that only waits still ranks by its duration, after those that work.
    const weight = (hasCpu ? tasks.cpu[id] || 0 : 0) + tasks.duration[id] * 1e-4;
    weights.set(keys[id], (weights.get(keys[id]) ?? 0) + weight);
  }
  const ranked = [...weights].sort((a, b) => b[1] - a[1]).map(([key]) => key);
  const named = ranked.slice(0, BAR_COLOURS);
  const colours = new Uint8Array(tasks.count);
  for (let id = 0; id < tasks.count; id++) {
    const place = named.indexOf(keys[id]);
    colours[id] = place < 0 ? BAR_COLOURS : place;
  }
  return { colours, named, hasOthers: ranked.length > named.length, hasCpu };
}

/** A background like a bar with a line along one edge. @param {string} edge @param {number} pixels @param {string} colour */
function edged(edge, pixels, colour) {
  return `linear-gradient(to ${edge}, var(--edge) calc(100% - ${pixels}px), ${colour} 0)`;
}

/** @param {Run} run @param {ReturnType<typeof assignColours>} colouring */
export function showLegend(run, { named, hasOthers, hasCpu }) {
  /** @type {(name: string, colour: string, query: string) => HTMLElement} */
  const key = (name, colour, query) =>
    button(
      "key",
      () => update({ query: state.query === query ? "" : query }),
      swatch(colour),
      clipped(name),
    );
  const keys = named.map((text, i) =>
    key(run.texts.get(text) || "none", `var(--bar-${i})`, `=${run.texts.get(text)}`),
  );
  if (hasOthers) keys.push(el("span", "key", swatch(`var(--bar-${BAR_COLOURS})`), "others"));
  if (run.tasks.flags.some((flags) => flags & TaskFlag.harmful))
    keys.push(key("✕ failed", "var(--bad)", "is:failed"));
  if (run.path.count > 0)
    keys.push(key("on the critical path", edged("top", 2, "var(--ink)"), "is:critical"));
  for (const cause of [...new Set(run.waits.cause)].sort((a, b) => a - b))
    keys.push(
      el(
        "span",
        "key",
        swatch(edged("bottom", 4, causeColour(run, cause))),
        run.causes[cause].activity,
      ),
    );
  if (hasCpu && run.tasks.cpu.some(Number.isNaN))
    keys.push(el("span", "key", el("i", "ramp stripes"), "CPU use unknown"));
  if (hasCpu) keys.push(el("span", "key faint shades", "idle", el("i", "ramp"), "a full core"));
  byId("task-legend").replaceChildren(...keys);
}
