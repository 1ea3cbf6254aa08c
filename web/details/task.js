// All that is known of one task.

import { button, el, pairList } from "../ui/dom.js";
import { formatCount, formatValue } from "../data/format.js";
import { topKernels } from "./kernels.js";
import { amountList, taskLink } from "./lists.js";
import { pathOfTask, waitsOfTask } from "./path.js";
import { drawPlot, valueRange } from "../timeline/plot.js";
import { rankOf, TaskFlag, taskSpan } from "../data/run.js";
import { goToLaunches, select, selectedScope } from "../ui/selection.js";
import { state, update } from "../ui/state.js";
import { summarize } from "../data/steps.js";
import { addUpKernels } from "../data/sums.js";
import { taskFigures } from "../timeline/task_figures.js";
import { zoomTo } from "../ui/view.js";

/** @type {[flag: number, text: string][]} */
const NOTES = [
  [TaskFlag.estimated, "Its times and totals are estimates."],
  [TaskFlag.unfinished, "Its end was not seen."],
  [TaskFlag.forked, "It was forked and ran no program of its own, so the command is its parent's."],
  [TaskFlag.withChildren, "Its totals include the processes that it started."],
  [TaskFlag.notWork, "It is a wait, or repeats other spans, and counts in no total."],
  [TaskFlag.commandCut, "The command was longer than what is stored."],
];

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
  const peak = el(
    "span",
    "faint",
    `highest sample ${formatValue(summarize(steps, span).high, panel)}`,
  );
  queueMicrotask(() => drawPlot(canvas, panel, span, valueRange(panel), []));
  return el("div", "", el("h4", "", name, peak), canvas);
}

/** Those of the selected finding, if it is about several. @param {Run} run */
function tasksOfFinding(run) {
  const ids = run.findings[state.finding]?.tasks ?? [];
  const amounts = Array.from(ids, (id) => ({
    name: () => taskLink(run, id),
    ns: run.tasks.duration[id],
  }));
  const total = amounts.reduce((sum, { ns }) => sum + ns, 0);
  return ids.length < 2
    ? []
    : amountList("Of the finding", formatCount(ids.length, run.taskNoun), amounts, total);
}

/** @param {Run} run @param {number} id @param {Node[]} functions */
export function taskDetails(run, id, functions) {
  const { tasks } = run;
  const parent = tasks.parent[id];
  const launch = run.launches[id];
  const span = taskSpan(tasks, id);
  const actions = [
    button("", () => zoomTo(run, span), "Zoom"),
    button("", () => select(run, { range: span, rank: rankOf(run, id) }), "Select its time"),
    button("", () => update({ task: -1 }), "Close"),
  ];
  const isKernel = tasks.flags[id] & TaskFlag.kernel;
  const showLaunches = () => goToLaunches(run, tasks.program[id], selectedScope(run));
  if (isKernel) actions.splice(1, 1, button("", showLaunches, "Its launches"));
  const scope = { span, rank: rankOf(run, id) };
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
      [
        "Launched by",
        launch < 0 ? "" : taskLink(run, tasks.parent[launch] < 0 ? launch : tasks.parent[launch]),
      ],
      ["Ran on", run.groups.length > 1 ? run.groups[tasks.group[id]].name : ""],
    ]),
    ...notes,
    ...(tasks.command[id] < 0 ? [] : [commandBox(run, id)]),
    ...(isKernel ? [] : topKernels(run, scope, addUpKernels(run, scope).kernels)),
    ...pathOfTask(run, id),
    ...waitsOfTask(run, id),
    ...tasksOfFinding(run),
    ...functions,
    ...plots,
  ];
}
