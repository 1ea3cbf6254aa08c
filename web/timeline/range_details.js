// Statistics of a stretch of time: the selected range, or else the whole run.

import { openSections } from "./charts.js";
import { button, clipped, el, pairList } from "../ui/dom.js";
import { formatDuration, formatNumber, formatShare, formatValue, plural } from "../data/format.js";
import { formatLength, formatSpan, TaskFlag, taskOverlaps, taskSpan } from "../data/run.js";
import { state, update } from "../ui/state.js";
import { summarize } from "../data/steps.js";
import { shareBar } from "../tables/table.js";
import { colourKeys } from "./task_colours.js";
import { clearSelection, zoomTo } from "../ui/view.js";

const MOST_PROGRAMS = 8;
const MOST_CHARTS = 24;

/** A task's CPU time in a span that it partly overlaps. @param {Run} run @param {number} id @param {Span} span @param {number} overlap */
function partOfCpu(run, id, span, overlap) {
  const steps = run.taskSteps(id)?.get(0);
  const whole = steps ? summarize(steps, taskSpan(run.tasks, id)).area : NaN;
  const share =
    steps && whole > 0
      ? (summarize(steps, span).area || 0) / whole
      : overlap / run.tasks.duration[id];
  return run.tasks.cpu[id] * share;
}

/** Counts the tasks in a span, and adds up their time and CPU time by program or kind. @param {Run} run @param {Span} span */
export function addUpTasks(run, span) {
  const { tasks } = run;
  const keys = colourKeys(tasks);
  const sums = { live: 0, started: 0, failed: 0, isEstimate: false };
  const programCount = keys.reduce((most, id) => Math.max(most, id), -1) + 1;
  const cpu = new Float64Array(programCount);
  const time = new Float64Array(programCount);
  for (let id = 0; id < tasks.count; id++) {
    if (!taskOverlaps(tasks, id, span)) continue;
    const start = tasks.start[id];
    // The command's own end may be noted a moment after the run's.
    const end = Math.min(start + tasks.duration[id], Math.max(start, run.span[1]));
    const overlap = Math.min(end, span[1]) - Math.max(start, span[0]);
    const isPart = start < span[0] || end > span[1];
    const flags = tasks.flags[id];
    sums.live++;
    if (start >= span[0]) sums.started++;
    if (flags & TaskFlag.failed && end <= span[1]) sums.failed++;
    if (flags & TaskFlag.notWork) continue;

    const parent = flags & TaskFlag.nested ? tasks.parent[id] : -1;
    if (parent >= 0 && !(tasks.flags[parent] & TaskFlag.notWork)) time[keys[parent]] -= overlap;
    time[keys[id]] += overlap;
    if (!(tasks.cpu[id] > 0)) continue;
    cpu[keys[id]] += isPart ? partOfCpu(run, id, span, overlap) : tasks.cpu[id];
    sums.isEstimate ||= isPart || (flags & TaskFlag.estimated) > 0;
  }
  return { ...sums, cpu, time };
}

/** @param {Run} run @param {ReturnType<typeof addUpTasks>} sums */
function programList(run, sums) {
  const hasCpu = sums.cpu.some((ns) => ns > 0);
  const amounts = hasCpu ? sums.cpu : sums.time;
  const total = amounts.reduce((sum, ns) => sum + Math.max(ns, 0), 0);
  if (total === 0) return [];
  /** @type {number[]} */
  const programs = [];
  amounts.forEach((ns, program) => ns > 0 && programs.push(program));
  programs.sort((a, b) => amounts[b] - amounts[a]);

  const rows = programs.slice(0, MOST_PROGRAMS).map((program) => {
    const name = run.texts.get(program);
    const link = button("link", () => update({ query: `=${name}` }), clipped(name));
    const share = shareBar(amounts[program], total);
    return el(
      "tr",
      "",
      el("td", "text", link),
      el("td", "", formatDuration(amounts[program])),
      el("td", "", share),
    );
  });
  const sum = (hasCpu && sums.isEstimate ? "estimated, " : "") + formatDuration(total);
  const heading = el("h4", "", hasCpu ? "CPU time" : "Own time", el("span", "faint", sum));
  return [heading, el("table", "programs", ...rows)];
}

/** @param {Panel} panel @param {Span} span */
function seriesRows(panel, span) {
  const rows = panel.lines.flatMap(({ name, steps }) => {
    const { mean, high, area } = summarize(steps, span);
    /** @type {(title: string, ...values: string[]) => HTMLElement} */
    const row = (title, ...values) =>
      el("tr", "", el("td", "text", clipped(title)), ...values.map((value) => el("td", "", value)));
    const figures = row(
      name,
      formatValue(panel.unit === "code" ? NaN : mean, panel),
      formatValue(high, panel),
    );
    if (!panel.perSecond || !(area > 0)) return [figures];
    return [figures, row("   in all", formatValue(area / 1e9, { ...panel, perSecond: false }), "")];
  });
  const head = [el("th", "text", clipped(panel.title)), el("th", "", "mean"), el("th", "", "peak")];
  return [el("tr", "", ...head), ...rows];
}

/** Those of the sections that are open. @param {Run} run @param {Span} span */
function seriesTable(run, span) {
  const panels = openSections(run).flatMap(({ title, isOwned, panels }) =>
    panels.map((panel) => (isOwned ? { ...panel, title: `${title}: ${panel.title}` } : panel)),
  );
  return el(
    "table",
    "series",
    ...panels.slice(0, MOST_CHARTS).flatMap((panel) => seriesRows(panel, span)),
  );
}

/** @param {Run} run @param {Node[]} functions */
export function rangeDetails(run, functions) {
  const span = state.range ?? run.span;
  const sums = addUpTasks(run, span);
  const phase = run.phases.find(({ start, end }) => start === state.range?.[0] && end === span[1]);
  const noun = plural(run.taskNoun).replace(/^./, (letter) => letter.toUpperCase());
  /** @type {[string, string][]} */
  const figures = [
    ["Range", formatSpan(run, span)],
    [
      "Duration",
      `${formatLength(run, span)} (${formatShare(span[1] - span[0], run.span[1] - run.span[0])})`,
    ],
    [
      noun,
      run.tasks.count
        ? `${formatNumber(sums.live)}, ${formatNumber(sums.started)} started here`
        : "",
    ],
    ["Failed", sums.failed ? formatNumber(sums.failed) : ""],
  ];
  const head = state.range
    ? [
        el("h3", "", phase ? `Phase ${phase.name}` : "Selected range"),
        el(
          "div",
          "actions",
          button("", () => zoomTo(run, span), "Zoom"),
          button("", clearSelection, "Clear"),
        ),
        pairList(figures),
      ]
    : [el("h3", "", "Whole run"), el("p", "faint", "Drag across a chart to select a range.")];
  return [...head, ...programList(run, sums), ...functions, seriesTable(run, span)];
}
