// The stack samples that the user's choices select, added up.

import { Calls } from "./calls.js";
import { NARROW_FRAMES } from "./flame.js";
import { formatBytes, formatCount, formatDuration, formatNumber } from "../data/format.js";
import { formatSpan, rankOf } from "../data/run.js";
import { derived, state } from "../ui/state.js";

const SAMPLES_A_STEP = 10;
const MOST_STEPS = 500;
/** Their samples are stretches of time, whose count means nothing. */
const PYTHON_EVENTS = new Map([
  ["python-wall", "Python, wall time"],
  ["python-cpu", "Python, CPU time"],
]);

/** @param {string} name */
export function eventTitle(name) {
  return PYTHON_EVENTS.get(name) ?? name;
}

/** Flags a task and all that it started. @param {Tasks} tasks @param {number} root */
function withDescendants({ count, parent }, root) {
  const flags = new Uint8Array(count);
  flags[root] = 1;
  for (let id = root + 1; id < count; id++) flags[id] = parent[id] >= 0 ? flags[parent[id]] : 0;
  return flags;
}

/** @param {Run} run @param {number} task @param {number} rank Either may be -1, for all. */
function tasksInScope(run, task, rank) {
  if (task >= 0) return withDescendants(run.tasks, task);
  return rank < 0
    ? null
    : new Uint8Array(run.tasks.count).map((_, id) => Number(rankOf(run, id) === rank));
}

export class Samples {
  /** @param {Run} run */
  constructor(run) {
    const { samples } = run.profile;
    const hasTimes = !samples.time.every(Number.isNaN);
    const hasTasks = samples.task.some((task) => task >= 0);
    this.run = run;
    this.calls = new Calls(run.profile, run.texts);
    this.range = () => (hasTimes ? state.range : null);
    this.task = () => (hasTasks ? state.task : -1);
    this.rank = () => (hasTasks ? state.rank : -1);
    this.followsSelection = () =>
      this.range() === state.range && this.task() === state.task && this.rank() === state.rank;
    this.byStack = derived(
      () => [this.range(), this.task(), this.rank(), state.event, state.program],
      () => {
        const tasks = tasksInScope(run, this.task(), this.rank());
        return this.calls.addUp({
          event: state.event,
          program: state.program,
          range: this.range(),
          tasks,
        });
      },
    );
    this.byFunction = derived(
      () => [this.byStack()],
      () => this.calls.byFunction(this.byStack()),
    );
    const topDown = derived(
      () => [this.byStack()],
      () => this.calls.topDown(this.byStack()),
    );
    const bottomUp = derived(
      () => [this.byStack()],
      () => this.calls.bottomUp(this.byStack()),
    );
    this.tree = () => (state.inverted ? bottomUp() : topDown());
    /** Tests for the frames that stand out: the chosen one, or else those of the search. */
    this.isMatch = () =>
      state.frame < 0 ? this.isFound() : (/** @type {number} */ frame) => frame === state.frame;
    this.isFound = derived(
      () => [state.functionQuery],
      () => {
        if (!state.functionQuery) return null;
        const found = run.texts.find(state.functionQuery);
        return (/** @type {number} */ frame) =>
          found[run.profile.name[frame]] || found[run.profile.module[frame]];
      },
    );
  }

  /** @param {number} frame */
  name(frame) {
    if (frame === NARROW_FRAMES) return "(functions too narrow to draw)";
    return frame < 0 ? "all" : this.run.texts.get(this.run.profile.name[frame]);
  }

  /** @param {number} frame */
  module(frame) {
    return frame < 0 ? "" : this.run.texts.get(this.run.profile.module[frame]);
  }

  /** The text of a Python line, if that is known. @param {number} frame */
  source(frame) {
    return frame < 0 ? "" : this.run.texts.get(this.run.profile.source[frame]);
  }

  /** A weight in the event's unit; empty if that says no more than the count. @param {number} weight */
  amount(weight) {
    const { unit } = this.run.events[state.event];
    if (unit === "nanoseconds") return formatDuration(weight);
    if (unit === "bytes") return formatBytes(weight);
    return this.byStack().weight === this.byStack().count ? "" : formatNumber(weight);
  }

  isPython() {
    return PYTHON_EVENTS.has(this.run.events[state.event].name);
  }

  /** Whether there is a number of samples to show. */
  isCounted() {
    const { count, weight } = this.byStack();
    return !this.isPython() && (count > 0 || weight === 0);
  }

  describe() {
    const { run } = this;
    const range = this.range();
    const { count, weight } = this.byStack();
    const parts = [this.isCounted() ? formatCount(count, "sample") : this.amount(weight)];
    if (this.isPython()) parts.push("of Python's threads");
    if (range) parts.push(`from ${formatSpan(run, range)}`);
    if (this.task() >= 0)
      parts.push(`in ${run.texts.get(run.tasks.label[this.task()])} and what it started`);
    else if (this.rank() >= 0) parts.push(`in ${run.ranks[this.rank()].name}`);
    return parts.join(" ");
  }
}

/**
 * A chart of when the samples were taken, for a run that has no other on which to select a range.
 * @param {Run} run @returns {Section[]}
 */
export function sampleRateSections({ profile: { samples }, span: [from, to], readingStep }) {
  if (readingStep || samples.time.every(Number.isNaN)) return [];
  const count = Math.ceil(Math.min(samples.time.length / SAMPLES_A_STEP, MOST_STEPS));
  const length = (to - from) / count;
  const times = Float64Array.from({ length: count + 1 }, (_, i) => from + i * length);
  const isCounted = samples.count.some((each) => each > 0);
  const rates = new Float32Array(count);
  samples.time.forEach((time, i) => {
    if (samples.event[i] === 0 && time >= from)
      rates[Math.min(Math.floor((time - from) / length), count - 1)] +=
        (isCounted ? samples.count[i] * 1e9 : samples.weight[i]) / length;
  });
  const title = isCounted ? "Stack samples" : "Seconds profiled";
  const lines = [
    { name: title, filled: true, steps: { times, means: rates, lows: rates, highs: rates } },
  ];
  /** @type {Panel} */
  const panel = { title, unit: "count", perSecond: true, limit: null, lines };
  return [
    { title: "Profile", isMain: true, isCompact: false, isOwned: false, rank: -1, panels: [panel] },
  ];
}
