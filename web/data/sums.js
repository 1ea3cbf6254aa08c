// The figures of a stretch of time. They are those that `summary --from --to` gives for it.

import { rankOf, TaskFlag, taskOverlaps, taskSpan } from "./run.js";
import { summarize } from "./steps.js";

/** @param {Span} outer @param {Span} inner */
export function covers(outer, inner) {
  return outer[0] <= inner[0] && outer[1] >= inner[1];
}

/** The sum is unknown only if both are. @param {number} a @param {number} b */
function addKnown(a, b) {
  return Number.isNaN(a) ? b : a + (b || 0);
}

/** The share of a task's CPU time that lies in a span. @param {Run} run @param {number} id @param {Span} span */
function shareOfCpu(run, id, span) {
  const steps = run.taskSteps(id)?.get(0);
  if (!steps) return NaN;
  const [start, end] = taskSpan(run.tasks, id);
  const whole = summarize(steps, [Math.max(start, run.span[0]), end]).area;
  return (summarize(steps, span).area || 0) / whole;
}

/**
 * Counts the tasks of a scope, and adds up their figures, also by `keys`: their programs or kinds.
 * A task that crosses the scope's edge gives a share of its totals.
 * @param {Run} run @param {Scope} scope @param {Int32Array} keys
 */
export function addUpTasks(run, { span, rank }, keys) {
  const { tasks } = run;
  const sums = {
    live: 0,
    started: 0,
    failed: 0,
    cpu: NaN,
    read: NaN,
    written: NaN,
    isEstimate: false,
  };
  const keyCount = keys.reduce((most, id) => Math.max(most, id), -1) + 1;
  const cpuByKey = new Float64Array(keyCount);
  const timeByKey = new Float64Array(keyCount);
  const isWhole = covers(span, run.span);
  for (let id = 0; id < tasks.count; id++) {
    if (!(isWhole || taskOverlaps(tasks, id, span)) || (rank >= 0 && rankOf(run, id) !== rank))
      continue;
    const start = tasks.start[id];
    // The command's own end may be noted a moment after the run's.
    const end = Math.min(start + tasks.duration[id], Math.max(start, run.span[1]));
    const overlap = Math.max(Math.min(end, span[1]) - Math.max(start, span[0]), 0);
    const isPart = !isWhole && (start < span[0] || end > span[1]);
    const share = isPart ? overlap / tasks.duration[id] : 1;
    const flags = tasks.flags[id];
    sums.live++;
    if (start >= span[0]) sums.started++;
    if (flags & TaskFlag.failed && (isWhole || end <= span[1])) sums.failed++;
    if (flags & TaskFlag.notWork) continue;

    const parent = flags & TaskFlag.nested ? tasks.parent[id] : -1;
    if (parent >= 0 && !(tasks.flags[parent] & TaskFlag.notWork))
      timeByKey[keys[parent]] -= overlap;
    timeByKey[keys[id]] += overlap;
    sums.read = addKnown(sums.read, share * tasks.read[id]);
    sums.written = addKnown(sums.written, share * tasks.written[id]);
    if (Number.isNaN(tasks.cpu[id])) continue;
    const sampled = isPart ? shareOfCpu(run, id, span) : NaN;
    const cpu = (tasks.cpu[id] - tasks.cpuBefore[id]) * (sampled >= 0 ? sampled : share);
    cpuByKey[keys[id]] += cpu;
    sums.cpu = addKnown(sums.cpu, cpu);
    sums.isEstimate ||= tasks.cpu[id] > 0 && (isPart || (flags & TaskFlag.estimated) > 0);
  }
  return { ...sums, cpuByKey, timeByKey };
}

/**
 * The kernels of a scope by GPU and name, the longest first, and the GPUs' time in any kernel.
 * @param {Run} run @param {Scope} scope
 */
export function addUpKernels(run, { span, rank }) {
  const { tasks, groups } = run;
  /** @type {Map<string, { busyUntil: number, byName: Map<number, KernelSum> }>} */
  const gpus = new Map();
  let kernelTime = 0;
  for (const id of tasks.kernels) {
    if (!taskOverlaps(tasks, id, span) || (rank >= 0 && rankOf(run, id) !== rank)) continue;
    const { gpu = "" } = groups[tasks.group[id]];
    const name = tasks.program[id];
    const start = Math.max(tasks.start[id], span[0]);
    const end = Math.min(tasks.start[id] + tasks.duration[id], span[1]);
    let ofGpu = gpus.get(gpu);
    if (!ofGpu) gpus.set(gpu, (ofGpu = { busyUntil: start, byName: new Map() }));
    let sum = ofGpu.byName.get(name);
    if (!sum) ofGpu.byName.set(name, (sum = { gpu, name, ns: 0, count: 0 }));
    sum.ns += end - start;
    sum.count++;
    kernelTime += Math.max(end - Math.max(start, ofGpu.busyUntil), 0);
    ofGpu.busyUntil = Math.max(ofGpu.busyUntil, end);
  }
  const kernels = [...gpus.values()].flatMap(({ byName }) => [...byName.values()]);
  return { kernelTime, kernels: kernels.sort((a, b) => b.ns - a.ns) };
}

/**
 * A figure for a part of the run or rank that it is of; NaN if it is not known there.
 * @param {Figure} figure @param {Span} span @param {Record<TaskSum, number>} taskSums
 */
export function figureIn({ rule, whole, peakTime, taskSum, weights, curves }, span, taskSums) {
  if (peakTime !== null && covers(span, [peakTime, peakTime])) return whole;
  const parts = curves
    .map((steps, i) => ({ ...summarize(steps, span), weight: weights[i] }))
    .filter(({ high }) => !Number.isNaN(high));
  if (parts.length === 0) return taskSum ? taskSums[taskSum] : NaN;
  /** @type {(term: (part: typeof parts[0]) => number) => number} */
  const weighted = (term) => parts.reduce((sum, part) => sum + part.weight * term(part), 0);
  if (rule === "sum") return weighted(({ area }) => area);
  if (rule === "mean") return weighted(({ mean }) => mean) / weighted(() => 1);
  return parts.reduce((most, { high }) => Math.max(most, high), -Infinity);
}
