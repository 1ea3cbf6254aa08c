// Sums and extremes of a series. Unknown stretches count for nothing.

/**
 * The first index from `low` to `high` whose value is above `limit`, or `high`.
 * @param {Float64Array} sorted @param {number} limit @param {number} low @param {number} high
 */
export function firstAbove(sorted, limit, low, high) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] > limit) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The first step that reaches the time. @param {Steps} steps @param {number} time */
function firstStep({ times }, time) {
  return firstAbove(times, time - 0.5, 1, times.length) - 1;
}

/**
 * `area` is the sum of value times nanoseconds. All are NaN if nothing is known in the span.
 * @param {Steps} steps @param {Span} span
 */
export function summarize(steps, [from, to]) {
  const { times, means, lows, highs } = steps;
  let area = 0;
  let observed = 0;
  let low = Infinity;
  let high = -Infinity;
  for (let i = firstStep(steps, from); i < means.length && times[i] <= to; i++) {
    const overlap = Math.min(times[i + 1], to) - Math.max(times[i], from);
    const onlyTouches = overlap <= 0 && times[i + 1] > times[i];
    if (Number.isNaN(means[i]) || onlyTouches) continue;
    area += means[i] * overlap;
    observed += overlap;
    low = Math.min(low, lows[i]);
    high = Math.max(high, highs[i]);
  }
  if (high < low) return { area: NaN, mean: NaN, low: NaN, high: NaN };
  return { area, mean: observed > 0 ? area / observed : (low + high) / 2, low, high };
}

/** Joins the steps that lie within one `grain` of time. @param {Steps} steps @param {number} grain @returns {Steps} */
function coarsen({ times, means, lows, highs }, grain) {
  /** @type {Record<string, number[]>} */
  const out = { times: [], means: [], lows: [], highs: [] };
  for (let i = 0; i < means.length;) {
    const start = times[i];
    let [low, high, area, observed] = [NaN, NaN, 0, 0];
    do {
      if (Number.isNaN(means[i])) continue;
      if (!(lows[i] >= low)) low = lows[i];
      if (!(highs[i] <= high)) high = highs[i];
      area += means[i] * (times[i + 1] - times[i]);
      observed += times[i + 1] - times[i];
    } while (++i < means.length && times[i + 1] <= start + grain);
    out.times.push(start);
    out.means.push(observed > 0 ? area / observed : high);
    out.lows.push(low);
    out.highs.push(high);
  }
  return {
    times: new Float64Array([...out.times, times[means.length]]),
    means: new Float32Array(out.means),
    lows: new Float32Array(out.lows),
    highs: new Float32Array(out.highs),
  };
}

/** @type {WeakMap<Steps, Map<number, Steps>>} */
const coarseCopies = new WeakMap();

/** The steps, or a copy with few enough of them for columns of that length. @param {Steps} steps @param {number} columnNs */
function forColumns(steps, columnNs) {
  const { times } = steps;
  const grain = 2 ** Math.floor(Math.log2(columnNs));
  if (times.length < 1000 || times.length * grain < 3 * (times[times.length - 1] - times[0]))
    return steps;
  const copies = coarseCopies.get(steps) ?? new Map();
  coarseCopies.set(steps, copies);
  if (!copies.has(grain)) copies.set(grain, coarsen(steps, grain));
  return /** @type {Steps} */ (copies.get(grain));
}

/**
 * The mean, least and greatest value in each of `width` equal columns; NaN where nothing is known.
 * Every step marks at least one column, so that no peak is lost however brief it is.
 * @param {Steps} all @param {Span} view @param {number} width @returns {Columns}
 */
export function toColumns(all, [from, to], width) {
  const steps = forColumns(all, (to - from) / width);
  const { times } = steps;
  const areas = new Float64Array(width);
  const observed = new Float64Array(width);
  const lows = new Float32Array(width).fill(NaN);
  const highs = new Float32Array(width).fill(NaN);
  const scale = width / (to - from);
  for (let i = firstStep(steps, from); i < steps.means.length && times[i] <= to; i++) {
    const mean = steps.means[i];
    if (Number.isNaN(mean)) continue;
    const start = (times[i] - from) * scale;
    const end = (times[i + 1] - from) * scale;
    const left = Math.min(Math.max(Math.floor(start), 0), width - 1);
    const right = Math.min(Math.max(Math.floor(end), left + 1), width);
    const low = steps.lows[i];
    const high = steps.highs[i];
    for (let x = left; x < right; x++) {
      if (!(lows[x] <= low)) lows[x] = low;
      if (!(highs[x] >= high)) highs[x] = high;
    }
    for (let x = left; x < end && x < width; x++) {
      const part = Math.min(end, x + 1) - Math.max(start, x);
      areas[x] += mean * part;
      observed[x] += part;
    }
  }
  const means = highs.map((high, x) =>
    high >= lows[x] && observed[x] > 0 ? areas[x] / observed[x] : high,
  );
  return { means, lows, highs };
}
