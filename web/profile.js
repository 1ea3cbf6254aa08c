// The flame graph and the table of functions. Both follow the selected range and task.

import { Calls } from "./calls.js";
import { byId, clipped, el, pairList, whenVisible } from "./dom.js";
import { drawFlame, layOutFlame, LEVEL_HEIGHT, moduleColours, pathTo } from "./flame.js";
import { formatBytes, formatCount, formatDuration, formatNumber, formatShare } from "./format.js";
import { formatSpan } from "./run.js";
import { bindControl, derived, state, update, watch } from "./state.js";
import { shareBar, showTable } from "./table.js";
import { addTooltip } from "./tooltip.js";

/** @type {(keyof State)[]} */
const FILTER_KEYS = ["range", "task", "event", "program"];

/** Flags a task and all that it started. @param {Tasks} tasks @param {number} root */
function withDescendants({ count, parent }, root) {
  const flags = new Uint8Array(count);
  flags[root] = 1;
  for (let id = root + 1; id < count; id++) flags[id] = parent[id] >= 0 ? flags[parent[id]] : 0;
  return flags;
}

/** What the state selects of the profile. */
class Selection {
  /** @param {Run} run */
  constructor(run) {
    const { samples } = run.profile;
    const hasTimes = !samples.time.every(Number.isNaN);
    const hasTasks = samples.task.some((task) => task >= 0);
    this.run = run;
    this.calls = new Calls(run.profile, run.texts);
    this.range = () => (hasTimes ? state.range : null);
    this.task = () => (hasTasks ? state.task : -1);
    this.byStack = derived(
      () => [this.range(), this.task(), state.event, state.program],
      () => {
        const tasks = this.task() < 0 ? null : withDescendants(run.tasks, this.task());
        return this.calls.addUp({
          event: state.event,
          program: state.program,
          range: this.range(),
          tasks,
        });
      },
    );
    this.byFunction = derived(
      () => [this.byStack()],
      () => this.calls.byFunction(this.byStack()),
    );
    this.tree = derived(
      () => [this.byStack(), state.inverted],
      () =>
        state.inverted ? this.calls.bottomUp(this.byStack()) : this.calls.topDown(this.byStack()),
    );
    this.isMatch = derived(
      () => [state.functionQuery],
      () => {
        if (!state.functionQuery) return null;
        const found = run.texts.find(state.functionQuery);
        return (/** @type {number} */ frame) =>
          found[run.profile.name[frame]] || found[run.profile.module[frame]];
      },
    );
  }

  /** @param {number} frame */
  name(frame) {
    return frame < 0 ? "all" : this.run.texts.get(this.run.profile.name[frame]);
  }

  /** @param {number} frame */
  module(frame) {
    return frame < 0 ? "" : this.run.texts.get(this.run.profile.module[frame]);
  }

  /** A weight in the event's unit; empty if that says no more than the count. @param {number} weight */
  amount(weight) {
    const { unit } = this.run.events[state.event];
    if (unit === "nanoseconds") return formatDuration(weight);
    if (unit === "bytes") return formatBytes(weight);
    return this.byStack().weight === this.byStack().count ? "" : formatNumber(weight);
  }

  describe() {
    const { run } = this;
    const range = this.range();
    const parts = [formatCount(this.byStack().count, "sample")];
    if (range) parts.push(`from ${formatSpan(run, range)}`);
    if (this.task() >= 0)
      parts.push(`in ${run.texts.get(run.tasks.label[this.task()])} and what it started`);
    return parts.join(" ");
  }
}

/** @param {Selection} selection */
function showFlame(selection) {
  const scroller = byId("flame-levels");
  const canvas = byId("flame", HTMLCanvasElement);
  const layout = derived(
    () => [selection.tree(), state.focus, state.look],
    () => layOutFlame(selection.tree(), state.focus, canvas.clientWidth * devicePixelRatio),
  );
  const hue = derived(
    () => [],
    () => moduleColours(selection.run.profile, selection.byFunction()),
  );
  const draw = whenVisible(scroller, () => {
    scroller.style.setProperty("--rows-height", `${layout().levels.length * LEVEL_HEIGHT}px`);
    const style = {
      name: selection.name.bind(selection),
      hue: hue(),
      isMatch: selection.isMatch(),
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
      ["Share", formatShare(call.weight, selection.byStack().weight)],
      ["Samples", formatNumber(call.count)],
      [selection.run.events[state.event].name, selection.amount(call.weight)],
      ["Module", selection.module(call.frame)],
    ]);
    return [el("b", "", selection.name(call.frame)), figures];
  });
  canvas.addEventListener("click", ({ offsetX, offsetY }) => {
    const box = boxAt(offsetX, offsetY);
    if (box) update({ focus: pathTo(box) });
  });
  scroller.addEventListener("scroll", draw);
  watch([...FILTER_KEYS, "inverted", "focus", "functionQuery", "look"], draw);
}

/** @param {Selection} selection */
function showFunctions(selection) {
  const { name, module } = selection.run.profile;
  /** @type {(key: "self" | "inclusive", title: string) => TableColumn[]} */
  const figures = (key, title) => {
    const amounts = () => selection.byFunction()[key];
    return [
      {
        key,
        title,
        value: (id) => amounts().weight[id],
        cell: (id) => shareBar(amounts().weight[id], selection.byStack().weight),
      },
      {
        key: `${key}-samples`,
        title: "Samples",
        value: (id) => amounts().count[id],
        cell: (id) => formatNumber(amounts().count[id]),
      },
    ];
  };
  /** @type {(key: "name" | "module", title: string) => TableColumn} */
  const text = (key, title) => ({
    key,
    title,
    isText: true,
    value: (id) => selection[key](id),
    cell: (id) => clipped(selection[key](id)),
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
      const { weight } = selection.byFunction().inclusive;
      const isMatch = selection.isMatch();
      return frames.filter((frame) => weight[frame] > 0 && (!isMatch || isMatch(frame)));
    },
    sortKey: "functionSort",
    defaultSort: "self",
    watches: [...FILTER_KEYS, "functionQuery"],
    choose: (id) =>
      update({
        functionQuery: state.functionQuery === selection.name(id) ? "" : selection.name(id),
      }),
    isChosen: (id) => state.functionQuery === selection.name(id),
  });
}

/** @param {Run} run */
function showControls(run) {
  const events = byId("event", HTMLSelectElement);
  const programs = byId("program", HTMLSelectElement);
  run.events.forEach(({ name }, index) => events.add(new Option(name, String(index))));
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
  byId("unfocus").onclick = () => update({ focus: [] });
  watch(["focus"], () => (byId("unfocus", HTMLButtonElement).disabled = state.focus.length === 0));
}

/** @param {Run} run */
export function showProfile(run) {
  const selection = new Selection(run);
  const describe = () => {
    const isMatch = selection.isMatch();
    const sums = selection.byStack();
    const share = isMatch && formatShare(selection.calls.weightWith(sums, isMatch), sums.weight);
    byId("profile-scope").textContent = selection.describe();
    byId("function-share").textContent = share ? `in ${share}` : "";
  };
  showControls(run);
  watch([...FILTER_KEYS, "functionQuery"], whenVisible(byId("profile"), describe));
  showFlame(selection);
  showFunctions(selection);
}
