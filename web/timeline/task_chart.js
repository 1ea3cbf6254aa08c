// The tasks on the time axis: scrolling, folding, hovering and selecting.

import { ticks } from "./axis.js";
import { byId, el, pairList, whenVisible } from "../ui/dom.js";
import { clamp, formatCount } from "../data/format.js";
import { onClick } from "./pointer.js";
import { packLanes, rowOf, unfoldTree } from "../data/rows.js";
import { taskSpan } from "../data/run.js";
import { chosenTasks } from "../ui/search.js";
import { bindControl, derived, state, update, watch } from "../ui/state.js";
import { firstAbove } from "../data/steps.js";
import { drawBars, drawNames, indentOf, rankTasks, ROW_HEIGHT } from "./task_bars.js";
import { assignColours, showLegend } from "./task_colours.js";
import { taskFigures } from "./task_details.js";
import { addTooltip } from "../ui/tooltip.js";
import { goToTask, timeAt, zoomTo } from "../ui/view.js";

/** Browsers cap an element's height, so beyond this the scroll bar covers more ground a pixel. */
const TALLEST = 8e6;
const HOVER_SLACK = 3;

/** @param {number} key */
function toggleFold(key) {
  const others = state.toggled.filter((other) => other !== key);
  update({ toggled: others.length < state.toggled.length ? others : [...others, key] });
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

  /** @param {number} task @param {number} y */
  describe(task, y) {
    const { tasks, texts, groups } = this.run;
    const row = this.rowAt(y);
    if (row?.isHeading) return [el("b", "", groups[row.group])];
    if (task < 0) return null;
    return [el("b", "", texts.get(tasks.label[task])), pairList(taskFigures(this.run, task))];
  }

  /** @param {number} task @param {number} y @param {boolean} isOnTriangle */
  choose(task, y, isOnTriangle) {
    const row = this.rowAt(y);
    if (row?.isHeading) toggleFold(-1 - row.group);
    else if (isOnTriangle && this.rows().descendants?.[task]) toggleFold(task);
    else update({ task });
  }

  /** Unfolds what hides the selected task, and scrolls to it. */
  reveal() {
    const { parent, group } = this.run.tasks;
    if (state.task < 0) return;
    const above = [-1 - group[state.task]];
    for (let id = parent[state.task]; id >= 0; id = parent[id]) above.push(id);
    for (const key of above.filter(this.isFolded)) toggleFold(key);
    this.resize();
    const top = rowOf(this.rows(), state.task) * ROW_HEIGHT;
    const shown = this.scroller.clientHeight;
    const isOnShow = top >= this.scroll() && top + ROW_HEIGHT <= this.scroll() + shown;
    if (top >= 0 && !isOnShow) this.scroller.scrollTop = (top - shown / 3) / this.gearing();
    // The page scrolls too, if charts push the row below the window.
    const below =
      this.scroller.getBoundingClientRect().top +
      top -
      this.scroll() +
      3 * ROW_HEIGHT -
      innerHeight;
    if (top >= 0 && below > 0) scrollBy(0, below);
  }

  /** Selects the nearest task in the next row up or down. @param {number} step */
  moveSelection(step) {
    const rows = this.rows();
    const current = rowOf(rows, state.task);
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
  addTooltip(bars, (x, y) => chart.describe(chart.taskAt(x, y), y));
  addTooltip(names, (_, y) => chart.describe(namedAt(y), y));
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
  byId("fold").onclick = () => update({ folded: !state.folded, toggled: [] });
  watch(["folded", "layout"], () => {
    byId("fold").textContent = state.folded ? "Unfold all" : "Fold all";
    byId("fold").hidden = run.groups.length < 2 && (state.layout === "lanes" || isFlat);
  });
}

/** @param {Run} run */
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
  watch(["range"], () => {
    if (!state.only) return;
    chart.resize();
    draw();
  });
  watch(["reveal", "layout"], () => chart.reveal());
  watch([...rowKeys, "view", "task", "colour", "look"], draw);
  chart.scroller.addEventListener("scroll", draw);
}
