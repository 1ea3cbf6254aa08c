// The tasks on the time axis: scrolling, folding, hovering and selecting.

import { ticks } from "./axis.js";
import { byId, el, pairList, whenVisible } from "../ui/dom.js";
import { toggledIn } from "../ui/folds.js";
import { clamp, formatCount } from "../data/format.js";
import { waitAt } from "../data/path.js";
import { onClick } from "./pointer.js";
import { packLanes, unfoldTree } from "../data/rows.js";
import { taskSpan } from "../data/run.js";
import { chosenTasks } from "../ui/search.js";
import { goToTask, reveal } from "../ui/selection.js";
import { bindControl, derived, state, update, watch } from "../ui/state.js";
import { firstAbove } from "../data/steps.js";
import { drawBars, rankTasks } from "./task_bars.js";
import { assignColours, showLegend } from "./task_colours.js";
import { taskFigures } from "./task_figures.js";
import { drawNames, indentOf, ROW_HEIGHT } from "./task_labels.js";
import { addTooltip } from "../ui/tooltip.js";
import { timeAt, zoomTo } from "../ui/view.js";

/** Browsers cap an element's height, so beyond this the scroll bar covers more ground a pixel. */
const TALLEST = 8e6;
const HOVER_SLACK = 3;

/** @param {number} key */
function toggleFold(key) {
  update({ toggled: toggledIn(state.toggled, key) });
}

class TaskChart {
  scroller = byId("task-rows");
  bars = byId("bars", HTMLCanvasElement);
  names = byId("task-names", HTMLCanvasElement);

  /** @param {Run} run */
  constructor(run) {
    this.run = run;
    this.toggled = derived(
      () => [state.toggled],
      () => new Set(state.toggled),
    );
    this.isFolded = (/** @type {number} */ key) => state.folded !== this.toggled().has(key);
    this.rows = derived(
      () => [
        state.layout,
        state.folded,
        state.toggled,
        state.only && state.matches,
        state.only && state.range,
        state.only && state.rank,
      ],
      () => {
        const ids = state.only ? chosenTasks(run) : run.tasks.byStart;
        return (state.layout === "tree" ? unfoldTree : packLanes)(run, ids, this.isFolded);
      },
    );
    this.ranks = derived(
      () => [this.rows(), state.matches],
      () => rankTasks(run.tasks, this.rows(), state.matches),
    );
    this.colouring = derived(
      () => [state.colour],
      () => assignColours(run),
    );
  }

  /** How many pixels of rows one pixel of scrolling passes. */
  gearing() {
    const height = this.rows().count * ROW_HEIGHT;
    const shown = this.scroller.clientHeight;
    return height > TALLEST ? (height - shown) / (TALLEST - shown) : 1;
  }

  scroll() {
    return Math.max(Math.round(this.scroller.scrollTop * this.gearing()), 0);
  }

  resize() {
    const height = Math.max(this.rows().count, 2) * ROW_HEIGHT;
    this.scroller.style.setProperty("--rows-height", `${Math.min(height, TALLEST)}px`);
  }

  draw() {
    const scene = {
      run: this.run,
      rows: this.rows(),
      ranks: this.ranks(),
      colours: this.colouring().colours,
      hasCpu: this.colouring().hasCpu,
      scroll: this.scroll(),
      isFolded: this.isFolded,
      gridTimes: ticks(this.run, this.bars.clientWidth).times,
    };
    drawBars(this.bars, scene);
    const names = [scene.rows, scene.scroll, state.task, state.matches, state.look];
    if (names.some((input, i) => input !== this.namesDrawn[i])) drawNames(this.names, scene);
    this.namesDrawn = names;
  }

  /** @type {unknown[]} */
  namesDrawn = [];

  /** The row at a height, if any. @param {number} y */
  rowAt(y) {
    const rows = this.rows();
    const row = Math.floor((y + this.scroll()) / ROW_HEIGHT);
    if (row < 0 || row >= rows.count) return null;
    const [first, after] = [rows.first[row], rows.first[row + 1]];
    return { first, after, isHeading: first === after, group: rows.group[row] };
  }

  /** The task under a point of the bars, or -1. @param {number} x @param {number} y */
  taskAt(x, y) {
    const row = this.rowAt(y);
    if (!row || row.isHeading) return -1;
    const rows = this.rows();
    if (rows.depth) return rows.task[row.first];
    const time = timeAt(x / this.bars.clientWidth);
    const slack = timeAt((x + HOVER_SLACK) / this.bars.clientWidth) - time;
    const item = nearestItem(rows, row.first, row.after, time);
    return distance(rows, item, time) <= slack ? rows.task[item] : -1;
  }

  /** @param {number} task @param {number} y @param {number} time */
  describe(task, y, time) {
    const { tasks, texts, groups, waits, causes } = this.run;
    const row = this.rowAt(y);
    if (row?.isHeading) return [el("b", "", groups[row.group].name)];
    if (task < 0) return null;
    const wait = waitAt(waits, task, time);
    const pairs = taskFigures(this.run, task);
    if (wait >= 0)
      pairs.push(
        ["Here", causes[waits.cause[wait]].activity],
        ["On", texts.get(waits.object[wait])],
      );
    return [el("b", "", texts.get(tasks.label[task])), pairList(pairs)];
  }

  /** @param {number} task @param {number} y @param {boolean} isOnTriangle */
  choose(task, y, isOnTriangle) {
    const row = this.rowAt(y);
    if (row?.isHeading) this.fold({ toggled: toggledIn(state.toggled, -1 - row.group) });
    else if (isOnTriangle && this.rows().descendants?.[task])
      this.fold({ toggled: toggledIn(state.toggled, task) });
    else update({ task });
  }

  /** If that hides the selected task, the one that it is folded into takes its place.
   * @param {Partial<State>} patch */
  fold(patch) {
    const hadRow = this.rows().rowOf[state.task] >= 0;
    update(patch);
    let task = state.task;
    while (hadRow && task >= 0 && this.rows().rowOf[task] < 0) task = this.run.tasks.parent[task];
    update({ task });
  }

  /** The task to show: the selected one, or else the first of the matches; or -1. */
  target() {
    return state.task >= 0 || !state.matches ? state.task : (chosenTasks(this.run)[0] ?? -1);
  }

  /** Undoes the folds and the filter that hide it, and scrolls the rows to it. */
  reveal() {
    const { parent, group } = this.run.tasks;
    const task = this.target();
    if (task < 0) return;
    if (state.only && !chosenTasks(this.run).includes(task)) update({ only: false });
    if (this.rows().rowOf[task] < 0) {
      const above = [-1 - group[task]];
      for (let id = parent[task]; id >= 0 && state.layout === "tree"; id = parent[id])
        above.push(id);
      for (const key of above.filter(this.isFolded)) toggleFold(key);
    }
    this.resize();
    const top = this.rows().rowOf[task] * ROW_HEIGHT;
    const shown = this.scroller.clientHeight;
    const isOnShow = top >= this.scroll() && top + ROW_HEIGHT <= this.scroll() + shown;
    if (!isOnShow) this.scroller.scrollTop = (top - shown / 3) / this.gearing();
  }

  /** Where its row is in the window; NaN if it is not on show. */
  topOfRow() {
    const top = this.rows().rowOf[this.target()] * ROW_HEIGHT - this.scroll();
    const isOnShow = top > -ROW_HEIGHT && top < this.scroller.clientHeight;
    return isOnShow ? this.scroller.getBoundingClientRect().top + top : NaN;
  }

  /** Selects the nearest task in the next row up or down. @param {number} step */
  moveSelection(step) {
    const rows = this.rows();
    const current = rows.rowOf[state.task] ?? -1;
    let row = current < 0 ? Math.floor(this.scroll() / ROW_HEIGHT) : current + step;
    while (row >= 0 && row < rows.count && rows.first[row] === rows.first[row + 1]) row += step;
    if (row < 0 || row >= rows.count) return;
    const [from, to] = current < 0 ? state.view : taskSpan(this.run.tasks, state.task);
    const time = clamp((from + to) / 2, ...state.view);
    goToTask(this.run, rows.task[nearestItem(rows, rows.first[row], rows.first[row + 1], time)]);
  }
}

/** @param {Rows} rows @param {number} item @param {number} time */
function distance(rows, item, time) {
  return Math.max(rows.start[item] - time, time - rows.end[item], 0);
}

/** @param {Rows} rows @param {number} first @param {number} after @param {number} time */
function nearestItem(rows, first, after, time) {
  const next = Math.min(firstAbove(rows.end, time, first, after), after - 1);
  return next > first && distance(rows, next - 1, time) < distance(rows, next, time)
    ? next - 1
    : next;
}

/** @param {TaskChart} chart */
function followInput(chart) {
  const { run, bars, names, scroller } = chart;
  /** @type {(y: number) => number} */
  const namedAt = (y) => (chart.rows().depth ? chart.taskAt(0, y) : -1);
  addTooltip(bars, (x, y) => chart.describe(chart.taskAt(x, y), y, timeAt(x / bars.clientWidth)));
  addTooltip(names, (_, y) => chart.describe(namedAt(y), y, NaN));
  onClick(bars, (x, y) => chart.choose(chart.taskAt(x, y), y, false));
  onClick(names, (x, y) =>
    chart.choose(namedAt(y), y, x < indentOf(chart.rows(), namedAt(y)) + 12),
  );
  bars.addEventListener("dblclick", ({ offsetX, offsetY }) => {
    const task = chart.taskAt(offsetX, offsetY);
    if (task >= 0) zoomTo(run, taskSpan(run.tasks, task));
  });
  scroller.addEventListener("keydown", (event) => {
    if (event.key === "ArrowDown" || event.key === "ArrowUp")
      chart.moveSelection(event.key === "ArrowUp" ? -1 : 1);
    else if (event.key === "Enter" && state.task >= 0) toggleFold(state.task);
    else return;
    event.preventDefault();
  });

  bindControl(byId("layout", HTMLSelectElement), "layout");
  bindControl(byId("colour", HTMLSelectElement), "colour");
  bindControl(byId("only", HTMLInputElement), "only");
  const isFlat = run.tasks.parent.every((parent) => parent < 0);
  byId("fold").onclick = () => {
    chart.fold({ folded: !state.folded, toggled: [] });
    if (state.task >= 0) reveal();
  };
  byId("layout").addEventListener("input", () => state.task >= 0 && reveal());
  watch(["folded", "layout"], () => {
    byId("fold").textContent = state.folded ? "Unfold all" : "Fold all";
    byId("fold").hidden = run.groups.length < 2 && (state.layout === "lanes" || isFlat);
  });
}

/** @param {Run} run @returns {TaskRows} */
export function showTaskChart(run) {
  const chart = new TaskChart(run);
  const draw = whenVisible(chart.scroller, () => chart.draw());
  /** @type {(keyof State)[]} */
  const rowKeys = ["layout", "folded", "toggled", "only", "matches"];
  byId("task-count").textContent = formatCount(run.tasks.count, run.taskNoun);
  if (run.taskNoun !== "process")
    byId("colour", HTMLSelectElement).options[0].text = "Colour by name";
  followInput(chart);
  watch(["colour"], () => showLegend(run, chart.colouring()));
  watch(rowKeys, () => chart.resize());
  watch(["range", "rank"], () => {
    if (!state.only) return;
    chart.resize();
    draw();
  });
  watch([...rowKeys, "view", "task", "colour", "look"], draw);
  chart.scroller.addEventListener("scroll", draw);
  return chart;
}
