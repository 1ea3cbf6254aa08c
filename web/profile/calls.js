// Stack samples added up: by function, and as trees of calls that are unfolded only where drawn.

import { bucket } from "../data/rows.js";

/**
 * @typedef {{ event: number, program: number, range: Span | null, tasks: Uint8Array | null }} SampleFilter
 * @typedef {{ weight: Float64Array, count: Float64Array }} Amounts
 * @typedef {{ self: Amounts, inclusive: Amounts, weight: number, count: number }} Sums
 */

/** @param {number} size @returns {Amounts} */
function zeros(size) {
  return { weight: new Float64Array(size), count: new Float64Array(size) };
}

/** @template T @param {() => T} compute @returns {() => T} */
function once(compute) {
  /** @type {T | undefined} */
  let value;
  return () => (value ??= compute());
}

/** @param {Profile["samples"]} samples @param {number} i @param {Span} span */
function shareWithin({ time, length }, i, [from, to]) {
  if (i >= length.length || length[i] === 0) return Number(time[i] >= from && time[i] <= to);
  const overlap = Math.min(time[i] + length[i] / 2, to) - Math.max(time[i] - length[i] / 2, from);
  return overlap >= 1 ? overlap / length[i] : 0;
}

export class Calls {
  /** @param {Profile} profile @param {Texts} texts */
  constructor(profile, texts) {
    const { caller, frame } = profile;
    this.profile = profile;
    const names = Array.from(profile.name, (id) => texts.get(id));
    const byName = names
      .map((_, id) => id)
      .sort((a, b) => (names[a] < names[b] ? -1 : Number(names[a] > names[b])));
    const place = new Int32Array(names.length);
    byName.forEach((id, index) => (place[id] = index));
    const stacks = bucket(
      frame.map((_, stack) => stack),
      names.length,
      (stack) => place[frame[stack]],
    ).items;
    // The stacks that stack s calls are in bucket s + 1, by name, and the outermost in bucket 0.
    this.callees = bucket(stacks, frame.length + 1, (stack) => caller[stack] + 1);
    this.isRecursive = once(() => this.findRecursion());
  }

  /** For each stack, whether its innermost function is also further out. */
  findRecursion() {
    const { frame, name } = this.profile;
    const { first, items } = this.callees;
    const isRecursive = new Uint8Array(frame.length);
    const open = new Int32Array(name.length);
    const waiting = Array.from(items.subarray(0, first[1]));
    for (let stack = waiting.pop(); stack !== undefined; stack = waiting.pop()) {
      if (stack < 0) {
        open[frame[~stack]]--;
        continue;
      }
      if (open[frame[stack]]++) isRecursive[stack] = 1;
      waiting.push(~stack);
      for (let at = first[stack + 1]; at < first[stack + 2]; at++) waiting.push(items[at]);
    }
    return isRecursive;
  }

  /** @param {SampleFilter} filter @returns {Sums} By stack. */
  addUp({ event, program, range, tasks }) {
    const { caller, samples } = this.profile;
    const sums = {
      self: zeros(caller.length),
      inclusive: zeros(caller.length),
      weight: 0,
      count: 0,
    };
    for (let i = 0; i < samples.stack.length; i++) {
      if (samples.event[i] !== event || (program >= 0 && samples.program[i] !== program)) continue;
      const share = range ? shareWithin(samples, i, range) : 1;
      if (!share || (tasks && !tasks[samples.task[i]])) continue;
      sums.self.weight[samples.stack[i]] += share * samples.weight[i];
      sums.self.count[samples.stack[i]] += share * samples.count[i];
      sums.weight += share * samples.weight[i];
      sums.count += share * samples.count[i];
    }
    for (const key of /** @type {const} */ (["weight", "count"])) {
      const inclusive = sums.inclusive[key];
      inclusive.set(sums.self[key]);
      for (let stack = caller.length - 1; stack >= 0; stack--)
        if (caller[stack] >= 0) inclusive[caller[stack]] += inclusive[stack];
    }
    return sums;
  }

  /** A recursive call counts once. @param {Sums} byStack @returns {Sums} By frame. */
  byFunction(byStack) {
    const { frame, name } = this.profile;
    const isRecursive = this.isRecursive();
    const sums = { ...byStack, self: zeros(name.length), inclusive: zeros(name.length) };
    for (const key of /** @type {const} */ (["weight", "count"])) {
      const [self, inclusive] = [sums.self[key], sums.inclusive[key]];
      const [stackSelf, stackInclusive] = [byStack.self[key], byStack.inclusive[key]];
      for (let stack = 0; stack < frame.length; stack++) {
        self[frame[stack]] += stackSelf[stack];
        if (!isRecursive[stack]) inclusive[frame[stack]] += stackInclusive[stack];
      }
    }
    return sums;
  }

  /** The weight of the stacks that hold any of the frames. @param {Sums} sums @param {(frame: number) => unknown} isWanted */
  weightWith(sums, isWanted) {
    const { caller, frame } = this.profile;
    const holds = new Uint8Array(frame.length);
    let weight = 0;
    for (let stack = 0; stack < frame.length; stack++) {
      if (!isWanted(frame[stack]) && !(caller[stack] >= 0 && holds[caller[stack]])) continue;
      holds[stack] = 1;
      weight += sums.self.weight[stack];
    }
    return weight;
  }

  /** Callers above those that they call. @param {Sums} sums @param {number} stack @returns {Call} */
  topDown(sums, stack = -1) {
    const { first, items } = this.callees;
    const { weight, count } = sums.inclusive;
    const children = once(() => {
      const calls = [];
      for (let at = first[stack + 1]; at < first[stack + 2]; at++)
        if (weight[items[at]] > 0) calls.push(this.topDown(sums, items[at]));
      return calls;
    });
    if (stack < 0) return { frame: -1, weight: sums.weight, count: sums.count, children };
    return {
      frame: this.profile.frame[stack],
      weight: weight[stack],
      count: count[stack],
      children,
    };
  }

  /** The functions that were running, above their callers. @param {Sums} sums @returns {Call} */
  bottomUp(sums) {
    const { caller, frame } = this.profile;
    /**
     * `paths` holds pairs: a sampled stack, and how far out along it the walk has come.
     * @param {number[]} paths @returns {Call[]}
     */
    const split = (paths) => {
      /** @type {Map<number, Call & { paths: number[] }>} */
      const calls = new Map();
      for (let i = 0; i < paths.length; i += 2) {
        const [sampled, reached] = [paths[i], paths[i + 1]];
        let call = calls.get(frame[reached]);
        if (!call) {
          /** @type {number[]} */
          const further = [];
          call = {
            frame: frame[reached],
            weight: 0,
            count: 0,
            paths: further,
            children: once(() => split(further)),
          };
          calls.set(call.frame, call);
        }
        call.weight += sums.self.weight[sampled];
        call.count += sums.self.count[sampled];
        if (caller[reached] >= 0) call.paths.push(sampled, caller[reached]);
      }
      return [...calls.values()].sort((a, b) => b.weight - a.weight || a.frame - b.frame);
    };
    /** @type {number[]} */
    const leaves = [];
    sums.self.weight.forEach((weight, stack) => weight > 0 && leaves.push(stack, stack));
    return {
      frame: -1,
      weight: sums.weight,
      count: sums.count,
      children: once(() => split(leaves)),
    };
  }
}
