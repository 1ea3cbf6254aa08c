// Thin rows of named stretches on the time axis: findings, phases, marks and gaps.

import { drawFitted, prepareBlank } from "../ui/canvas.js";
import { byId, clipped, el, pairList, whenVisible } from "../ui/dom.js";
import { bindFold } from "../ui/folds.js";
import { formatCell } from "../data/format.js";
import { gpuStretches } from "../data/gpu_codes.js";
import { onClick } from "./pointer.js";
import { formatLength, formatSpan } from "../data/run.js";
import { goToFinding, select, selectPhase } from "../ui/selection.js";
import { watch } from "../ui/state.js";
import { BAR_COLOURS, theme } from "../ui/theme.js";
import { addTooltip } from "../ui/tooltip.js";
import { shareAt, zoomTo } from "../ui/view.js";

/**
 * @typedef {Interval & { colour: number, details?: [string, string][], choose?: () => void }} Item
 */

const LEAST_WIDTH = 3;
const MOST_ROWS_OF_A_KIND = 4;
/** The table has the phases of any further ones. */
const MOST_PHASE_ROWS = 1000;

/** @param {Item} item @param {number} width */
function extent(item, width) {
  const left = Math.min(shareAt(item.start) * width, width - LEAST_WIDTH);
  const isOnShow = shareAt(item.start) <= 1 && shareAt(item.end) >= 0;
  if (!isOnShow) return null;
  return [
    Math.max(left, 0),
    Math.min(Math.max(shareAt(item.end) * width, left + LEAST_WIDTH), width),
  ];
}

/** @param {HTMLCanvasElement} canvas @param {Item[]} items In the order of their starts. */
function drawBand(canvas, items) {
  const { context, width, height } = prepareBlank(canvas);
  let drawnLeft = -Infinity;
  let drawnRight = -Infinity;
  items.forEach((item, index) => {
    const [left, right] = extent(item, width) ?? [NaN, NaN];
    if (!(left >= drawnLeft + 1 || right >= drawnRight + 1)) return;
    const standsAlone = left > drawnRight + 1;
    [drawnLeft, drawnRight] = [left, right];
    context.fillStyle = theme.paper;
    context.fillRect(left - 1, 2, right - left, height - 4);
    context.fillStyle = theme.bars[item.colour];
    context.globalAlpha = right - left > 2 * LEAST_WIDTH ? 0.6 : 1;
    context.fillRect(left, 2, right - left, height - 4);
    context.globalAlpha = 1;

    const next = Math.min(shareAt(items[index + 1]?.start ?? Infinity), 1) * width;
    const isInstant = item.start === item.end || (standsAlone && right - left <= LEAST_WIDTH);
    const room = (isInstant ? next : Math.min(right, next)) - left - 9;
    context.fillStyle = theme.ink;
    if (room > 15) drawFitted(context, item.name, left + 6, height / 2, room);
  });
}

/** @param {Run} run @param {string} title @param {Item[]} items */
function bandRow(run, title, items) {
  const canvas = el("canvas", "plot");
  items.sort((a, b) => a.start - b.start);
  /** @type {(x: number) => Item | undefined} */
  const itemAt = (x) => {
    const width = canvas.clientWidth;
    return items.findLast((item) => {
      const [left, right] = extent(item, width) ?? [NaN, NaN];
      return x >= left - 1 && x <= right + 1;
    });
  };

  addTooltip(canvas, (x) => {
    const item = itemAt(x);
    if (!item) return null;
    /** @type {Span} */
    const span = [item.start, item.end];
    const length = item.end > item.start ? formatLength(run, span) : "";
    const details = pairList([
      ["When", formatSpan(run, span)],
      ["Duration", length],
      ["Of", item.owner ?? ""],
      ...(item.details ?? []),
    ]);
    return [el("b", "", item.name), details];
  });
  onClick(canvas, (x) => {
    const item = itemAt(x);
    if (item?.choose) item.choose();
    else if (item && item.end > item.start) select(run, { range: [item.start, item.end] });
  });
  canvas.addEventListener("dblclick", (event) => {
    const item = itemAt(event.offsetX);
    if (item) zoomTo(run, [item.start, item.end]);
  });
  watch(
    ["view", "look"],
    whenVisible(canvas, () => drawBand(canvas, items)),
  );

  const row = el("div", "row band", el("div", "gutter", clipped(title)), canvas);
  row.dataset.title = title;
  return row;
}

/** @param {string} key @param {string} title @param {HTMLElement[]} rows */
function folded(key, title, rows) {
  return bindFold(el("details", "", el("summary", "", title), ...rows), key);
}

/** @param {Run} run @param {number} id @returns {Omit<Item, "colour">} */
function phaseItem(run, id) {
  const phase = run.phases[id];
  const { parent, values } = phase;
  /** @type {[string, string][]} */
  const figures = run.phaseColumns.map(({ title, unit }, i) => [
    title,
    formatCell(values[i], unit),
  ]);
  const details = figures.slice(2);
  if (parent !== undefined) details.push(["Inside", run.phases[parent].name]);
  return { ...phase, details, choose: () => selectPhase(run, id) };
}

/** @param {Run} run */
function phaseRows(run) {
  /** @type {{ title: string, items: Item[] }[]} */
  const bands = [];
  run.phases.forEach(({ parent, owner, thread, band = 0 }, id) => {
    const kind = parent === undefined ? "Phases" : "Inner phases";
    const title = [kind, owner, thread].filter(Boolean).join(" · ");
    const { items } = (bands[band] ??= { title, items: [] });
    items.push({ ...phaseItem(run, id), colour: items.length % 2 ? 5 : 0 });
  });
  const rows = bands
    .slice(0, MOST_PHASE_ROWS)
    .map(({ title, items }) => bandRow(run, title, items));
  if (rows.length <= MOST_ROWS_OF_A_KIND) return rows;
  const ofFirst = bands.filter(({ items }) => items[0].owner === bands[0].items[0].owner);
  const shown = Math.min(ofFirst.length, MOST_ROWS_OF_A_KIND);
  return [...rows.slice(0, shown), folded("phases", "Phases of the others", rows.slice(shown))];
}

/** @param {Run} run */
function gpuRows(run) {
  const rows = run.gpuCodes.flatMap((code) => {
    const { title, items } = gpuStretches(code);
    return items.length ? [bandRow(run, title, items)] : [];
  });
  return rows.length > MOST_ROWS_OF_A_KIND
    ? [folded("gpu-states", "GPU states and throttling", rows)]
    : rows;
}

/** Findings may overlap, so each takes the first row that has room. @param {Run} run */
function findingRows(run) {
  /** @type {Item[][]} */
  const rows = [];
  const margin = (run.span[1] - run.span[0]) / 200;
  run.findings.forEach(({ kind, text, start, end }, index) => {
    if (start === null) return;
    const name = `${kind}: ${text.replaceAll("`", "")}`;
    const item = {
      name,
      start,
      end: end ?? start,
      colour: kind === "killed" ? 6 : 1,
      choose: () => goToFinding(run, index),
    };
    const row = rows.find((others) =>
      others.every((o) => o.start > item.end + margin || o.end + margin < start),
    );
    if (row) row.push(item);
    else rows.push([item]);
  });
  return rows.map((items, index) => bandRow(run, index ? "" : "Findings", items));
}

/** @param {Run} run */
export function showBands(run) {
  /** @type {(title: string, items: Interval[], colour: number) => HTMLElement[]} */
  const plainRow = (title, items, colour) =>
    items.length
      ? [
          bandRow(
            run,
            title,
            items.map((item) => ({ ...item, colour })),
          ),
        ]
      : [];
  byId("bands").append(
    ...gpuRows(run),
    ...findingRows(run),
    ...phaseRows(run),
    ...plainRow("Marks", run.marks, 3),
    ...plainRow("Missing data", run.gaps, BAR_COLOURS),
  );
}
