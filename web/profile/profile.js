// The flame graph and the table of functions. Both follow the selected range and task.

import { byId, clipped, el, pairList, swatch, whenVisible } from "../ui/dom.js";
import { drawFlame, layOutFlame, LEVEL_HEIGHT, moduleHues, pathTo } from "./flame.js";
import { eventTitle } from "./samples.js";
import { formatNumber, formatShare } from "../data/format.js";
import { bindControl, derived, state, update, watch } from "../ui/state.js";
import { shareBar, showTable } from "../tables/table.js";
import { BAR_COLOURS } from "../ui/theme.js";
import { addTooltip } from "../ui/tooltip.js";
import { clearSelection } from "../ui/selection.js";

/** @typedef {import("./samples.js").Samples} Samples */

/** @type {(keyof State)[]} */
const FILTER_KEYS = ["range", "task", "rank", "event", "program"];

/** Brings the outermost box of a frame into view.
 * @param {HTMLElement} scroller @param {import("./flame.js").FlameLayout} layout @param {number} frame */
function scrollToFrame(scroller, { levels }, frame) {
  const level = levels.findIndex((boxes) => boxes.some(({ call }) => call.frame === frame));
  const top = level * LEVEL_HEIGHT - scroller.scrollTop;
  if (level >= 0 && (top < 0 || top + LEVEL_HEIGHT > scroller.clientHeight))
    scroller.scrollTop += top - scroller.clientHeight / 3;
}

/** @param {Samples} samples */
function showFlame(samples) {
  const scroller = byId("flame-levels");
  const canvas = byId("flame", HTMLCanvasElement);
  const layout = derived(
    () => [samples.tree(), state.focus, state.look],
    () => layOutFlame(samples.tree(), state.focus, canvas.clientWidth * devicePixelRatio),
  );
  const hues = moduleHues(samples.run);
  const hue = (/** @type {number} */ frame) => hues.byFrame[frame] ?? BAR_COLOURS;
  const keys = [...hues.byFile].filter(([file]) => file);
  if (hues.hasOthers) keys.push(["others", BAR_COLOURS]);
  for (const [file, index] of keys)
    byId("flame-legend").append(el("span", "key", swatch(`var(--bar-${index})`), clipped(file)));
  // The graph never gets shorter, so that what is below it stays put.
  let levels = 0;
  let revealed = -1;
  const draw = whenVisible(scroller, () => {
    levels = Math.max(
      Math.min(levels, Math.floor(innerHeight / LEVEL_HEIGHT)),
      layout().levels.length,
    );
    scroller.style.setProperty("--rows-height", `${levels * LEVEL_HEIGHT}px`);
    if (state.frame >= 0 && state.frame !== revealed)
      scrollToFrame(scroller, layout(), state.frame);
    revealed = state.frame;
    const style = {
      name: samples.name.bind(samples),
      hue,
      isMatch: samples.isMatch(),
    };
    drawFlame(canvas, layout(), scroller.scrollTop, style);
  });
  /** @param {number} x @param {number} y */
  const boxAt = (x, y) => {
    const share = x / canvas.clientWidth;
    const boxes = layout().levels[Math.floor((y + scroller.scrollTop) / LEVEL_HEIGHT)];
    return boxes?.find(({ left, right }) => left <= share && share < right);
  };

  addTooltip(canvas, (x, y) => {
    const call = boxAt(x, y)?.call;
    if (!call) return null;
    const figures = pairList([
      ["Share", formatShare(call.weight, samples.byStack().weight)],
      ["Samples", samples.isCounted() ? formatNumber(call.count) : ""],
      [eventTitle(samples.run.events[state.event].name), samples.amount(call.weight)],
      ["Module", samples.module(call.frame)],
      ["Source", samples.source(call.frame)],
    ]);
    return [el("b", "", samples.name(call.frame)), figures];
  });
  canvas.addEventListener("click", ({ offsetX, offsetY }) => {
    const box = boxAt(offsetX, offsetY);
    if (box) update({ focus: pathTo(box) });
  });
  scroller.addEventListener("scroll", draw);
  watch([...FILTER_KEYS, "inverted", "focus", "frame", "functionQuery", "look"], draw);
}

/** @param {Samples} samples */
function showFunctions(samples) {
  const { name, module } = samples.run.profile;
  /** @type {(key: "self" | "inclusive", title: string) => TableColumn[]} */
  const figures = (key, title) => {
    const amounts = () => samples.byFunction()[key];
    return [
      {
        key,
        title,
        value: (id) => amounts().weight[id],
        cell: (id) => shareBar(amounts().weight[id], samples.byStack().weight),
      },
      {
        key: `${key}-samples`,
        get title() {
          return samples.isCounted() ? "Samples" : "Amount";
        },
        value: (id) => amounts()[samples.isCounted() ? "count" : "weight"][id],
        cell: (id) =>
          samples.isCounted()
            ? formatNumber(amounts().count[id])
            : samples.amount(amounts().weight[id]),
      },
    ];
  };
  /** @type {(key: "name" | "module", title: string) => TableColumn} */
  const text = (key, title) => ({
    key,
    title,
    isText: true,
    value: (id) => samples[key](id),
    cell: (id) => clipped(samples[key](id)),
  });
  const frames = name.map((_, frame) => frame);
  showTable(byId("function-table"), {
    columns: [
      text("name", "Function"),
      ...(module.some((id) => id >= 0) ? [text("module", "Module")] : []),
      ...figures("self", "Self"),
      ...figures("inclusive", "Inclusive"),
    ],
    ids() {
      const { weight } = samples.byFunction().inclusive;
      const isMatch = samples.isFound();
      return frames.filter((frame) => weight[frame] > 0 && (!isMatch || isMatch(frame)));
    },
    key: "functionSort",
    defaultSort: "self",
    watches: [...FILTER_KEYS, "frame", "functionQuery"],
    choose: (id) => update({ frame: state.frame === id ? -1 : id }),
    isChosen: (id) => state.frame === id,
  });
}

/** @param {Run} run */
function showControls(run) {
  const events = byId("event", HTMLSelectElement);
  const programs = byId("program", HTMLSelectElement);
  run.events.forEach(({ name }, index) => events.add(new Option(eventTitle(name), String(index))));
  const named = [...new Set(run.profile.samples.program)].filter((id) => id >= 0);
  named.sort((a, b) => run.texts.get(a).localeCompare(run.texts.get(b)));
  for (const id of named) programs.add(new Option(run.texts.get(id), String(id)));
  events.hidden = run.events.length < 2;
  programs.hidden = named.length < 2;

  bindControl(events, "event");
  bindControl(programs, "program");
  bindControl(byId("inverted", HTMLInputElement), "inverted");
  bindControl(byId("function-search", HTMLInputElement), "functionQuery");
  byId("inverted").addEventListener("input", () => update({ focus: [] }));
  byId("function-search").addEventListener("input", () => update({ frame: -1 }));
  byId("all-samples").onclick = clearSelection;
  byId("unfocus").onclick = () => update({ focus: [] });
  watch(["focus"], () => (byId("unfocus", HTMLButtonElement).disabled = state.focus.length === 0));
}

/** @param {Samples} samples */
export function showProfile(samples) {
  const describe = () => {
    const isMatch = samples.isMatch();
    const sums = samples.byStack();
    const share = isMatch && formatShare(samples.calls.weightWith(sums, isMatch), sums.weight);
    byId("profile-scope").textContent = samples.describe();
    byId("all-samples").hidden = !samples.range() && samples.task() < 0 && samples.rank() < 0;
    byId("function-share").textContent = share ? `in ${share}` : "";
  };
  showControls(samples.run);
  watch([...FILTER_KEYS, "frame", "functionQuery"], whenVisible(byId("profile"), describe));
  showFlame(samples);
  showFunctions(samples);
}
