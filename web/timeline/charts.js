// The charts on the time axis, in sections that fold.

import { ticks } from "./axis.js";
import { byId, clipped, el, pairList, swatch, whenVisible } from "../ui/dom.js";
import { bindFold, isOpen } from "../ui/folds.js";
import { formatValue } from "../data/format.js";
import { drawPlot, lineColour, valueRange } from "./plot.js";
import { onClick } from "./pointer.js";
import { formatMoment } from "../data/run.js";
import { clearSelection } from "../ui/selection.js";
import { state, watch } from "../ui/state.js";
import { summarize } from "../data/steps.js";
import { addTooltip } from "../ui/tooltip.js";
import { timeAt } from "../ui/view.js";

const OWNERS = "owners";

/** @param {Line} line @param {number} index */
function lineName(line, index) {
  return el("span", "key", swatch(lineColour(index)), clipped(line.name));
}

/** What one column of pixels holds. @param {Run} run @param {Panel} panel @param {Span} column */
function readout(run, panel, column) {
  /** @type {[Node, string][]} */
  const pairs = panel.lines.map((line, index) => {
    const { mean, low, high } = summarize(line.steps, column);
    const [least, most] = [formatValue(low, panel), formatValue(high, panel)];
    const extremes = line.isOnOrOff || least === most ? "" : ` (${least} to ${most})`;
    const value = formatValue(mean, panel) + extremes;
    return [lineName(line, index), Number.isNaN(high) ? "no data" : value];
  });
  if (panel.limit && panel.unit !== "percent")
    pairs.push([new Text("Limit"), formatValue(panel.limit, panel)]);
  const moment = formatMoment(run, column[0], column[1] - column[0]);
  return [el("b", "", `${panel.title} at ${moment}`), pairList(pairs)];
}

/** @param {Run} run @param {Panel} panel */
function chartRow(run, panel) {
  const canvas = el("canvas", "plot");
  const values = valueRange(panel);
  const isPlain = panel.lines.length === 1 && panel.lines[0].name === panel.title;
  const legend = el("div", "legend", ...(isPlain ? [] : panel.lines.map(lineName)));
  const names = el("div", "names", el("b", "", panel.title), legend);
  const scale = el(
    "div",
    "scale",
    ...[1, 0].map((end) => el("span", "", values[end] ? formatValue(values[end], panel) : "0")),
  );

  canvas.role = "img";
  canvas.ariaLabel = `Chart of ${panel.title}`;
  addTooltip(canvas, (x) => {
    const left = Math.floor(x);
    return readout(run, panel, [
      timeAt(left / canvas.clientWidth),
      timeAt((left + 1) / canvas.clientWidth),
    ]);
  });
  onClick(canvas, clearSelection);
  const draw = () =>
    drawPlot(canvas, panel, state.view, values, ticks(run, canvas.clientWidth).times);
  watch(["view", "look"], whenVisible(canvas, draw));

  const row = el("div", "row chart", el("div", "gutter", names, scale), canvas);
  row.dataset.title = panel.title;
  return row;
}

/** @param {Run} run @param {Section} section */
function isOpenAtFirst(run, { isMain, isOwned }) {
  return isMain || (!isOwned && run.tasks.count === 0);
}

/** Its charts are made when it is first opened. @param {Run} run @param {Section} section @param {number} index */
function sectionElement(run, section, index) {
  const { title, panels } = section;
  const contents = el("span", "faint contents", panels.map((panel) => panel.title).join(", "));
  const element = el(
    "details",
    section.isCompact ? "compact" : "",
    el("summary", "", title, " ", contents),
  );
  const fill = () => element.append(...panels.map((panel) => chartRow(run, panel)));
  return bindFold(element, String(index), isOpenAtFirst(run, section), fill);
}

/** The sections that the user has open. @param {Run} run */
export function openSections(run) {
  return run.sections.filter(
    (section, index) =>
      isOpen(String(index), isOpenAtFirst(run, section)) &&
      (!section.isOwned || isOpen(OWNERS, false)),
  );
}

/** @param {Run} run */
export function showCharts(run) {
  const owned = el("details", "owners", el("summary", "", "By host, rank and GPU"));
  run.sections.forEach((section, index) =>
    (section.isOwned ? owned : byId("charts")).append(sectionElement(run, section, index)),
  );
  if (owned.childElementCount > 1) byId("charts").append(bindFold(owned, OWNERS));
  byId("charts").classList.toggle("roomy", run.tasks.count === 0);
}
