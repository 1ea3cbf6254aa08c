// The run, read from the page's data. The order of columns is that of src/report/page.

import { parseJson, Reader, readTexts, unpackBlock } from "./decode.js";
import { formatDuration, formatNumber, formatTime } from "./format.js";
import { Path } from "./path.js";

const BLOCKS = [
  "meta",
  "texts",
  "tasks",
  "task-series",
  "series",
  "gpu-codes",
  "figures",
  "finding-tasks",
  "path",
  "launches",
  "profile",
];

/** As in src/report/page/tasks.c. */
export const TaskFlag = {
  failed: 1,
  unfinished: 2,
  estimated: 4,
  forked: 8,
  withChildren: 16,
  outOfMemory: 32,
  notWork: 64,
  commandCut: 128,
  nested: 256,
  kernel: 512,
  /** It failed, and was no probe or the like whose failure its parent expected. */
  harmful: 1024,
};

/** @param {Reader} reader @returns {Tasks} */
function readTasks(reader) {
  const byStart = reader.ids();
  const columns = {
    count: byStart.length,
    byStart,
    start: reader.numbers(),
    duration: reader.numbers(),
    cpu: reader.numbers(),
    cpuBefore: reader.numbers(),
    memory: reader.numbers(),
    read: reader.numbers(),
    written: reader.numbers(),
    pid: reader.numbers(),
    parent: reader.ids(),
    group: reader.ids(),
    exitCode: reader.ids(),
    signal: reader.ids(),
    flags: reader.ids(),
    label: reader.ids(),
    program: reader.ids(),
    kind: reader.ids(),
    command: reader.ids(),
  };
  const mask = TaskFlag.kernel | TaskFlag.notWork;
  return {
    ...columns,
    kernels: byStart.filter((id) => (columns.flags[id] & mask) === TaskFlag.kernel),
  };
}

/** @param {Reader} reader @param {number} causeCount @returns {{ path: Path, waits: Waits }} */
function readPath(reader, causeCount) {
  const segments = {
    times: reader.numbers(),
    task: reader.ids(),
    cause: reader.ids(),
    object: reader.ids(),
    part: reader.ids(),
  };
  const waits = {
    first: reader.ids(),
    start: reader.numbers(),
    end: reader.numbers(),
    cause: reader.ids(),
    object: reader.ids(),
  };
  return { path: new Path(segments, causeCount), waits };
}

/** Reads a column of indices and one of their values. The rest are -1.
 * @param {Reader} reader @param {number} length */
function readSparse(reader, length) {
  const [indices, values] = [reader.ids(), reader.ids()];
  const all = new Int32Array(length).fill(-1);
  indices.forEach((index, i) => (all[index] = values[i]));
  return all;
}

/** @param {Reader} reader @returns {Profile} */
function readProfile(reader) {
  const [name, module, caller, frame] = [reader.ids(), reader.ids(), reader.ids(), reader.ids()];
  const source = readSparse(reader, name.length);
  const line = readSparse(reader, frame.length);
  // Native frames belong to the line that called them.
  for (let stack = 0; stack < line.length; stack++)
    if (line[stack] < 0 && caller[stack] >= 0) line[stack] = line[caller[stack]];
  return {
    name,
    module,
    source,
    caller,
    frame,
    line,
    samples: {
      time: reader.numbers(),
      count: reader.numbers(),
      weight: reader.numbers(),
      stack: reader.ids(),
      event: reader.ids(),
      task: reader.ids(),
      program: reader.ids(),
      length: reader.numbers(),
    },
  };
}

/** A task's series are decoded when they are first drawn. @param {Reader} reader */
function taskStepsReader(reader) {
  const offsets = reader.numbers();
  const base = reader.at;
  /** @type {Map<number, Map<number, Steps>>} */
  const cache = new Map();

  return (/** @type {number} */ task) => {
    if (!(offsets[task] >= 0)) return undefined;
    let lines = cache.get(task);
    if (lines) return lines;
    cache.set(task, (lines = new Map()));
    reader.at = base + offsets[task];
    for (let kind = reader.count(); kind > 0; kind = reader.count())
      lines.set(kind - 1, reader.steps());
    return lines;
  };
}

/** Fills in the parts of `meta` that have blocks of their own. @param {Meta} meta @param {Record<string, Reader>} readers */
function readIntoMeta(meta, readers) {
  for (const panel of meta.sections.flatMap((section) => section.panels))
    for (const line of panel.lines) line.steps = readers.series.steps();
  for (const code of meta.gpuCodes) code.steps = readers["gpu-codes"].steps();
  for (const figure of [meta, ...meta.ranks].flatMap(({ figures }) => figures))
    figure.curves = figure.weights.map(() => readers.figures.steps());
  for (const finding of meta.findings) finding.tasks = readers["finding-tasks"].ids();
}

/** @returns {Promise<Run>} */
export async function loadRun() {
  /** @type {Record<string, Reader>} */
  const readers = {};
  await Promise.all(
    BLOCKS.map(async (name) => (readers[name] = new Reader(await unpackBlock(name)))),
  );
  /** @type {Meta} */
  const meta = parseJson(readers.meta.bytes);
  readIntoMeta(meta, readers);
  /** @type {(key: string) => Table | undefined} */
  const table = (key) => meta.tables.find((each) => each.key === key);

  const tasks = readTasks(readers.tasks);
  /** @type {Promise<Texts> | undefined} */
  let commands;
  return {
    ...meta,
    ...readPath(readers.path, meta.causes.length),
    sections: meta.sections.filter(({ panels }) => panels.length > 0),
    parts: table("parts")?.rows ?? [],
    phases: table("phases")?.rows ?? [],
    phaseColumns: table("phases")?.columns ?? [],
    texts: readTexts(readers.texts.bytes),
    commands: () => (commands ??= unpackBlock("commands").then(readTexts)),
    tasks,
    launches: readSparse(readers.launches, tasks.count),
    taskSteps: taskStepsReader(readers["task-series"]),
    profile: readProfile(readers.profile),
  };
}

/** The index of a task's rank, or -1. @param {Run} run @param {number} id */
export function rankOf({ groups, tasks }, id) {
  return groups[tasks.group[id]].rank;
}

/** A row's name in full: with its owner, and a phase's with its thread and the phase around it.
 * @param {TableRow[]} rows @param {number} id */
export function rowName(rows, id) {
  const { owner, thread, parent, name } = rows[id];
  const outer = parent === undefined ? "" : `${rows[parent].name} › `;
  return [owner, thread, outer + name].filter(Boolean).join(" · ");
}

/** @param {Tasks} tasks @param {number} id @returns {Span} */
export function taskSpan(tasks, id) {
  return [tasks.start[id], tasks.start[id] + tasks.duration[id]];
}

/** @param {Tasks} tasks @param {number} id @param {Span} span */
export function taskOverlaps(tasks, id, span) {
  const start = tasks.start[id];
  const end = start + tasks.duration[id];
  return end > start ? start < span[1] && end > span[0] : start >= span[0] && start <= span[1];
}

/** How a task ended; empty if that is not known. @param {Run} run @param {number} id */
export function taskOutcome({ tasks, texts }, id) {
  const flags = tasks.flags[id];
  if (flags & TaskFlag.outOfMemory) return "killed, out of memory";
  if (tasks.signal[id] >= 0) return `killed by ${texts.get(tasks.signal[id])}`;
  if (tasks.exitCode[id] >= 0) return `exit ${tasks.exitCode[id]}`;
  if (flags & TaskFlag.failed) return "failed";
  return flags & TaskFlag.unfinished ? "unfinished" : "";
}

/** A place on the axis, which counts readings if the source has no times.
 * @param {Run} run @param {number} time @param {number} step */
export function formatMoment(run, time, step) {
  if (!run.readingStep) return formatTime(time, step);
  return `reading ${formatNumber(Math.floor(time / run.readingStep) + 1)}`;
}

/** @param {Run} run @param {Span} span */
export function formatSpan(run, [from, to]) {
  const step = (to - from || Math.abs(to)) / 100;
  if (from === to) return `at ${formatMoment(run, from, step)}`;
  return `${formatMoment(run, from, step)} to ${formatMoment(run, to, step)}`;
}

/** @param {Run} run @param {Span} span */
export function formatLength(run, [from, to]) {
  if (!run.readingStep) return formatDuration(to - from);
  return `${formatNumber(Math.round((to - from) / run.readingStep))} readings`;
}
