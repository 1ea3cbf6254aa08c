// The critical path: what held it in a stretch of time, and why.

import { firstAbove } from "./steps.js";

/** Running totals are kept for every so many segments, so that any stretch is quick to add up. */
const CHECKPOINT = 64;

export class Path {
  /** @param {PathColumns} columns @param {number} causeCount */
  constructor({ times, task, cause, object, part }, causeCount) {
    this.count = task.length;
    this.times = times;
    this.task = task;
    this.cause = cause;
    this.object = object;
    this.part = part;
    this.causeCount = causeCount;
    this.checkpoints = new Float64Array(Math.ceil(this.count / CHECKPOINT) * causeCount);
    /** By segment: the first one after it that another task holds. */
    this.holdEnds = new Int32Array(this.count);
    const sums = new Float64Array(causeCount);
    for (let i = 0; i < this.count; i++) {
      if (i % CHECKPOINT === 0) this.checkpoints.set(sums, (i / CHECKPOINT) * causeCount);
      sums[cause[i]] += times[i + 1] - times[i];
    }
    for (let i = this.count - 1; i >= 0; i--)
      this.holdEnds[i] = task[i + 1] === task[i] ? this.holdEnds[i + 1] : i + 1;
  }

  /** The segment that holds the time, or else the first or the last. @param {number} time */
  indexAt(time) {
    return firstAbove(this.times, time, 1, this.count) - 1;
  }

  /** The time of each cause up to a moment. @param {number} time */
  causesBefore(time, out = new Float64Array(this.causeCount)) {
    const { times, cause, causeCount } = this;
    const last = this.indexAt(time);
    const checkpoint = Math.floor(last / CHECKPOINT);
    for (let i = 0; i < causeCount; i++) out[i] = this.checkpoints[checkpoint * causeCount + i];
    for (let i = checkpoint * CHECKPOINT; i <= last; i++)
      out[cause[i]] += Math.max(Math.min(times[i + 1], time) - times[i], 0);
    return out;
  }

  /** The causes that have time in a span, the longest first. @param {Span} span */
  causesIn([from, to]) {
    if (this.count === 0) return [];
    const before = this.causesBefore(from);
    return Array.from(this.causesBefore(to), (ns, cause) => ({ cause, ns: ns - before[cause] }))
      .filter(({ ns }) => ns > 0)
      .sort((a, b) => b.ns - a.ns);
  }

  /**
   * Visits the stretches in which one task holds the path, from left to right in a view that has
   * `width` columns. Of several that share a column, the first stands for all.
   * @param {Span} view @param {number} width
   * @param {(task: number, left: number, right: number) => void} visit
   */
  eachHold([from, to], width, visit) {
    const scale = width / (to - from);
    for (let left = 0; left < width && this.count > 0;) {
      const first = this.indexAt(from + (left + 0.5) / scale);
      const end = Math.round((this.times[this.holdEnds[first]] - from) * scale);
      const right = Math.min(Math.max(end, left + 1), width);
      if (this.task[first] >= 0) visit(this.task[first], left, right);
      left = right;
    }
  }

  /**
   * Adds up some of the segments: their time in all and by task, and from the first to the last.
   * @param {(segment: number) => boolean} isWanted
   */
  addUp(isWanted) {
    /** @type {Map<number, { ns: number, longest: number }>} */
    const byTask = new Map();
    /** @type {Span} */
    const span = [Infinity, -Infinity];
    /** @type {(segment: number) => number} */
    const lengthOf = (segment) => this.times[segment + 1] - this.times[segment];
    let ns = 0;
    for (let i = 0; i < this.count; i++) {
      if (!isWanted(i)) continue;
      span[0] = Math.min(span[0], this.times[i]);
      span[1] = this.times[i + 1];
      ns += lengthOf(i);
      let sum = byTask.get(this.task[i]);
      if (!sum) byTask.set(this.task[i], (sum = { ns: 0, longest: i }));
      sum.ns += lengthOf(i);
      if (lengthOf(i) > lengthOf(sum.longest)) sum.longest = i;
    }
    byTask.delete(-1);
    return { ns, span, byTask };
  }
}

/** The wait of a task at a time, or -1. @param {Waits} waits @param {number} task @param {number} time */
export function waitAt({ first, start, end }, task, time) {
  const wait = firstAbove(end, time, first[task], first[task + 1]);
  return wait < first[task + 1] && start[wait] <= time ? wait : -1;
}
