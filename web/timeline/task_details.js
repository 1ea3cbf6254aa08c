// All that is known of one task.

import { button, clipped, el, pairList } from "../ui/dom.js";
import { formatBytes, formatDuration, formatTime, formatValue } from "../data/format.js";
import { drawPlot, valueRange } from "./plot.js";
import { TaskFlag, taskOutcome, taskSpan } from "../data/run.js";
import { update } from "../ui/state.js";
import { summarize } from "../data/steps.js";
import { goToTask, zoomTo } from "../ui/view.js";

/** @type {[flag: number, text: string][]} */
const NOTES = [
  [TaskFlag.estimated, "Its times and totals are estimates."],
  [TaskFlag.unfinished, "Its end was not seen."],
  [TaskFlag.forked, "It was forked and ran no program of its own, so the command is its parent's."],
  [TaskFlag.withChildren, "Its totals include the processes that it started."],
  [TaskFlag.notWork, "It is a wait, or repeats other spans, and counts in no total."],
  [TaskFlag.commandCut, "The command was longer than what is stored."],
];

/** The figures that the source gives. @param {Run} run @param {number} id @returns {[string, string][]} */
export function taskFigures(run, id) {
  const { tasks, texts } = run;
  /** @type {(bytes: number) => string} */
  const size = (bytes) => (Number.isNaN(bytes) ? "" : formatBytes(bytes));
  const about = tasks.flags[id] & TaskFlag.estimated ? "≈ " : "";
  const cores = tasks.cpu[id] / tasks.duration[id];
  const use = Number.isFinite(cores) ? ` (${(100 * cores).toFixed(0)}% of a core)` : "";
  const kind = texts.get(tasks.kind[id]);
  return [
    ["Start", formatTime(tasks.start[id], Math.min(tasks.duration[id] / 10, 1e6))],
    ["Duration", about + formatDuration(tasks.duration[id])],
    ["CPU time", Number.isNaN(tasks.cpu[id]) ? "" : about + formatDuration(tasks.cpu[id]) + use],
    ["Peak RSS", size(tasks.memory[id])],
    ["Read", size(tasks.read[id])],
    ["Written", size(tasks.written[id])],
    ["Outcome", taskOutcome(run, id)],
    ["PID", Number.isNaN(tasks.pid[id]) ? "" : String(tasks.pid[id])],
    ["Kind", kind],
  ];
}

/** A task's name, as a link to it. @param {Run} run @param {number} id */
export function taskLink(run, id) {
  return button("link", () => goToTask(run, id), clipped(run.texts.get(run.tasks.label[id])));
}

/** @param {HTMLElement} source @param {HTMLElement} control */
async function copyText(source, control) {
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    control.textContent = "Copied";
  } catch {
    // A page served over plain HTTP has no clipboard.
    getSelection()?.selectAllChildren(source);
    control.textContent = "Press Ctrl+C";
  }
}

/** @param {Run} run @param {number} id */
function commandBox(run, id) {
  const text = el("pre", "command");
  const copy = button("", () => copyText(text, copy), "Copy");
  run.commands().then((commands) => (text.textContent = commands.get(run.tasks.command[id])));
  return el("div", "", el("h4", "", "Command", copy), text);
}

/** A small chart over the task's life. @param {Run} run @param {number} id @param {number} kind @param {Steps} steps */
function taskPlot(run, id, kind, steps) {
  const { name, unit, perSecond } = run.taskLines[kind];
  const panel = {
    title: name,
    unit,
    perSecond,
    limit: null,
    lines: [{ name, filled: true, steps }],
  };
  const [from, to] = taskSpan(run.tasks, id);
  /** @type {Span} */
  const span = [Math.max(from, run.span[0]), Math.max(Math.min(to, run.span[1]), from + 1)];
  const canvas = el("canvas", "small-plot");
  const peak = el("span", "faint", `peak ${formatValue(summarize(steps, span).high, panel)}`);
  queueMicrotask(() => drawPlot(canvas, panel, span, valueRange(panel), []));
  return el("div", "", el("h4", "", name, peak), canvas);
}

/** @param {Run} run @param {number} id @param {Node[]} functions */
export function taskDetails(run, id, functions) {
  const { tasks } = run;
  const parent = tasks.parent[id];
  const span = taskSpan(tasks, id);
  const actions = [
    button("", () => zoomTo(run, span), "Zoom"),
    button("", () => update({ range: span, task: -1, finding: -1 }), "Select its time"),
    button("", () => update({ task: -1 }), "Close"),
  ];
  const notes = NOTES.filter(([flag]) => tasks.flags[id] & flag).map(([, text]) =>
    el("p", "faint", text),
  );
  const plots = [...(run.taskSteps(id) ?? [])].map(([kind, steps]) =>
    taskPlot(run, id, kind, steps),
  );
  return [
    el("h3", "", run.texts.get(tasks.label[id])),
    el("div", "actions", ...actions),
    pairList([
      ...taskFigures(run, id),
      ["Parent", parent < 0 ? "" : taskLink(run, parent)],
      ["Ran on", run.groups.length > 1 ? run.groups[tasks.group[id]] : ""],
    ]),
    ...notes,
    ...(tasks.command[id] < 0 ? [] : [commandBox(run, id)]),
    ...functions,
    ...plots,
  ];
}
