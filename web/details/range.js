// The details of a stretch of time: the selected range, phase, rank or cause, or else the whole run.

import { button, el, pairList } from "../ui/dom.js";
import { capital, fixed, formatCell, formatNumber, formatShare, plural } from "../data/format.js";
import { launches, topKernels } from "./kernels.js";
import { amountList, link } from "./lists.js";
import { causesOfSpan, tasksOnPath } from "./path.js";
import { innerPhases } from "./phases.js";
import { formatLength, formatSpan, rowName } from "../data/run.js";
import { clearSelection, selectedScope } from "../ui/selection.js";
import { chartFigures } from "./series.js";
import { state, update } from "../ui/state.js";
import { addUpKernels, addUpTasks, covers, figureIn } from "../data/sums.js";
import { colourKeys } from "../timeline/task_colours.js";
import { zoomTo } from "../ui/view.js";

/** Less of the CPU time than this gets no row for being in no task. */
const LEAST_UNPLACED_SHARE = 0.005;

/** @typedef {ReturnType<typeof addUpTasks> & { kernelTime: number }} Sums */

/** @param {Run} run */
function title(run) {
  if (state.cause >= 0) return capital(run.causes[state.cause].activity);
  if (state.part >= 0) return run.parts[state.part].name;
  if (state.kernel >= 0) return run.texts.get(state.kernel);
  if (state.phase >= 0) return `Phase ${rowName(run.phases, state.phase)}`;
  if (state.rank >= 0) return run.ranks[state.rank].name;
  return state.range ? "Selected range" : "Whole run";
}

/** By label. A phase has some of its own. @param {Run} run @param {Scope} scope @param {Sums} sums */
function figureValues(run, { span, rank }, sums) {
  const owner = run.ranks[rank] ?? { figures: run.figures, start: run.span[0], end: run.span[1] };
  const isWhole = covers(span, [owner.start, owner.end]);
  const ofPhase = run.phases[state.phase]?.values ?? [];
  return new Map(
    owner.figures.map((figure) => {
      const own = ofPhase[run.phaseColumns.findIndex(({ title }) => title === figure.label)];
      const value = own ?? (isWhole ? figure.whole : figureIn(figure, span, sums));
      return [figure.label, { ...figure, value: Number(value) }];
    }),
  );
}

/** @param {Run} run @param {Span} span @param {Sums} sums @returns {[string, string][]} */
function extentPairs(run, span, sums) {
  const share = formatShare(span[1] - span[0], run.span[1] - run.span[0]);
  const tasks = `${formatNumber(sums.live)}, ${formatNumber(sums.started)} started here`;
  return [
    ["Range", formatSpan(run, span)],
    ["Duration", `${formatLength(run, span)} (${share})`],
    [capital(plural(run.taskNoun)), run.tasks.count ? tasks : ""],
    ["Failed", sums.failed ? formatNumber(sums.failed) : ""],
  ];
}

/** @param {Run} run @param {Sums} sums @param {number} cpu That of the whole scope, or NaN. */
function programList(run, sums, cpu) {
  const hasCpu = sums.cpu > 0;
  /** @type {import("./lists.js").Amount[]} */
  const amounts = [];
  (hasCpu ? sums.cpuByKey : sums.timeByKey).forEach((ns, key) => {
    const name = () => link(run.texts.get(key), () => update({ query: `=${run.texts.get(key)}` }));
    if (ns > 0) amounts.push({ name, ns });
  });
  if (hasCpu && cpu - sums.cpu > LEAST_UNPLACED_SHARE * cpu)
    amounts.push({ name: () => `in no ${run.taskNoun} seen`, ns: cpu - sums.cpu });
  const total = amounts.reduce((sum, { ns }) => sum + ns, 0);
  if (!hasCpu) return amountList("Own time", formatCell(total, "nanoseconds"), amounts, total);
  return amountList(`CPU by ${state.colour}`, sums.isEstimate ? "estimated" : "", amounts, total);
}

/** @param {Run} run @param {Node[]} functions @returns {Node[]} */
export function rangeDetails(run, functions) {
  const scope = selectedScope(run);
  const { span, rank } = scope;
  const { kernelTime, kernels } = addUpKernels(run, scope);
  const sums = { ...addUpTasks(run, scope, colourKeys(run.tasks)), kernelTime };
  const values = figureValues(run, scope, sums);
  const cpu = values.get("CPU time")?.value ?? NaN;
  const pairs = state.range ? extentPairs(run, span, sums) : [];
  for (const [label, { value, unit, isEstimate }] of values) {
    const cores = `${fixed(value / (span[1] - span[0]), 2)} cores`;
    const note = label === "CPU time" ? cores : isEstimate && "estimated";
    pairs.push([label, formatCell(value, unit) + (note && value >= 0 ? ` (${note})` : "")]);
  }
  const actions = [
    button("", () => zoomTo(run, span), "Zoom"),
    button("", clearSelection, "Clear"),
  ];
  return [
    el("h3", "", title(run)),
    state.range
      ? el("div", "actions", ...actions)
      : el("p", "faint", "Drag across a chart to select a range."),
    ...(state.cause >= 0 || state.part >= 0 ? tasksOnPath(run) : []),
    ...(state.kernel >= 0 && !state.query ? launches(run, span) : []),
    pairList(pairs),
    ...(state.phase >= 0 ? innerPhases(run, state.phase) : []),
    ...(rank < 0 ? causesOfSpan(run, span) : []),
    ...topKernels(run, scope, kernels),
    ...functions,
    ...programList(run, sums, cpu),
    ...chartFigures(run, scope),
  ];
}
