// Arranges tasks in rows: as a tree, or packed into lanes. Either way they stay in their groups.

import { TaskFlag } from "./run.js";

/**
 * Sorts items by a small key, keeping their order. Those with key k are then items[first[k]] to
 * items[first[k + 1] - 1].
 * @param {Int32Array} unsorted @param {number} keyCount @param {(item: number) => number} keyOf
 */
export function bucket(unsorted, keyCount, keyOf) {
  const first = new Int32Array(keyCount + 1);
  for (let i = 0; i < unsorted.length; i++) first[keyOf(unsorted[i]) + 1]++;
  for (let key = 0; key < keyCount; key++) first[key + 1] += first[key];
  const next = first.slice();
  const items = new Int32Array(unsorted.length);
  for (let i = 0; i < unsorted.length; i++) items[next[keyOf(unsorted[i])]++] = unsorted[i];
  return { first, items };
}

/** When each lane is next free, as a tree of minima, so that finding one takes logarithmic time. */
class Lanes {
  size = 1;
  ends = new Float64Array(2).fill(-Infinity);
  used = 0;

  grow() {
    const leaves = this.ends.subarray(this.size);
    this.size *= 2;
    this.ends = new Float64Array(2 * this.size).fill(-Infinity);
    this.ends.set(leaves, this.size);
    for (let node = this.size - 1; node > 0; node--) this.takeEarliestEnd(node);
  }

  /** @param {number} node */
  takeEarliestEnd(node) {
    this.ends[node] = Math.min(this.ends[2 * node], this.ends[2 * node + 1]);
  }

  /** Takes the first free lane from `lowest` on. @param {number} lowest @param {number} start @param {number} end */
  take(lowest, start, end) {
    while (this.size <= Math.max(this.used, lowest)) this.grow();
    let node = this.size + lowest;
    while (this.ends[node] > start) node = node & 1 ? (node + 1) >> 1 : node + 1;
    while (node < this.size) node = this.ends[2 * node] <= start ? 2 * node : 2 * node + 1;
    const lane = node - this.size;
    this.ends[node] = end;
    while ((node >>= 1)) this.takeEarliestEnd(node);
    this.used = Math.max(this.used, lane + 1);
    return lane;
  }
}

/**
 * @typedef {(key: number) => boolean} IsFolded Takes a task's id, or -1 - g for group g.
 * @typedef {{ row: Int32Array, groups: number[], placed: Int32Array, depth: Int32Array | null,
 *   descendants: Int32Array | null }} Placement
 */

/** @param {Tasks} tasks @param {Placement} placement @returns {Rows} */
function gather(tasks, { row, groups, placed, depth, descendants }) {
  const { first, items } = bucket(placed, groups.length, (id) => row[id]);
  const start = new Float64Array(items.length);
  const end = new Float64Array(items.length);
  for (let i = 0; i < items.length; i++) {
    start[i] = tasks.start[items[i]];
    end[i] = start[i] + tasks.duration[items[i]];
  }
  const group = Int32Array.from(groups);
  return {
    count: groups.length,
    first,
    group,
    depth,
    descendants,
    task: items,
    start,
    end,
    rowOf: row,
  };
}

/**
 * Calls `place` for each group that is open and has tasks, after adding its heading if there are
 * several groups. Returns the list of each row's group, to which `place` adds.
 * @param {Run} run @param {Int32Array} ids @param {IsFolded} isFolded
 * @param {(members: Int32Array, group: number, groups: number[]) => void} place
 */
function eachGroup(run, ids, isFolded, place) {
  /** @type {number[]} */
  const groups = [];
  const hasHeadings = run.groups.length > 1;
  const { first, items } = bucket(ids, run.groups.length, (id) => run.tasks.group[id]);
  for (let group = 0; group < run.groups.length; group++) {
    const members = items.subarray(first[group], first[group + 1]);
    if (members.length === 0) continue;
    if (hasHeadings) groups.push(group);
    if (!hasHeadings || !isFolded(-1 - group)) place(members, group, groups);
  }
  return groups;
}

/** Lanes of busy tasks come first, so that they show how parallel the work was. */
const LANE_CLASSES = [
  { leastCores: 0.25, title: "Busy: over 25% of a core" },
  { leastCores: 0.01, title: "Light: 1% to 25%" },
  { leastCores: -Infinity, title: "Waiting: under 1%" },
];

/** @param {Tasks} tasks @param {number} id */
function laneClass({ cpu, duration, flags }, id) {
  const cores = flags[id] & TaskFlag.nested ? NaN : cpu[id] / (duration[id] || 1);
  let index = 0;
  while (cores < LANE_CLASSES[index].leastCores) index++;
  return index;
}

/** A span stays below its parent. @param {Run} run @param {Int32Array} ids By start. @param {IsFolded} isFolded */
export function packLanes(run, ids, isFolded) {
  const { start, duration, parent, flags, cpu } = run.tasks;
  const row = new Int32Array(run.tasks.count).fill(-1);
  /** @type {Map<number, string>} */
  const titles = new Map();
  const groups = eachGroup(run, ids, isFolded, (members, group, rows) => {
    const { first, items } = bucket(members, LANE_CLASSES.length, (id) => laneClass(run.tasks, id));
    LANE_CLASSES.forEach(({ title }, index) => {
      const lanes = new Lanes();
      const top = rows.length;
      for (let i = first[index]; i < first[index + 1]; i++) {
        const id = items[i];
        const isNested = flags[id] & TaskFlag.nested && parent[id] >= 0 && row[parent[id]] >= top;
        const lowest = isNested ? row[parent[id]] - top + 1 : 0;
        row[id] = top + lanes.take(lowest, start[id], start[id] + duration[id]);
        if (i === first[index] && cpu[id] >= 0 && !(flags[id] & TaskFlag.nested))
          titles.set(top, title);
      }
      for (let lane = 0; lane < lanes.used; lane++) rows.push(group);
    });
  });
  const placed = ids.filter((id) => row[id] >= 0);
  return { ...gather(run.tasks, { row, groups, placed, depth: null, descendants: null }), titles };
}

/** Each task's nearest ancestor among `ids` in its own group, or -1. @param {Tasks} tasks @param {Int32Array} ids */
function shownParents(tasks, ids) {
  const isShown = new Uint8Array(tasks.count);
  for (let i = 0; i < ids.length; i++) isShown[ids[i]] = 1;
  const parents = new Int32Array(tasks.count).fill(-1);
  const descendants = new Int32Array(tasks.count);
  for (let id = 0; id < tasks.count; id++) {
    const parent = tasks.parent[id];
    if (parent >= 0 && tasks.group[parent] === tasks.group[id])
      parents[id] = isShown[parent] ? parent : parents[parent];
  }
  for (let id = tasks.count - 1; id >= 0; id--)
    if (isShown[id] && parents[id] >= 0) descendants[parents[id]] += descendants[id] + 1;
  return { parents, descendants };
}

/** @param {Run} run @param {Int32Array} ids By start. @param {IsFolded} isFolded */
export function unfoldTree(run, ids, isFolded) {
  const { count } = run.tasks;
  const { parents, descendants } = shownParents(run.tasks, ids);
  const children = bucket(ids, count + 1, (id) => parents[id] + 1);
  const row = new Int32Array(count).fill(-1);
  const depth = new Int32Array(count);
  const groups = eachGroup(run, ids, isFolded, (members, group, rows) => {
    const waiting = Array.from(members.filter((id) => parents[id] < 0)).reverse();
    for (let id = waiting.pop(); id !== undefined; id = waiting.pop()) {
      row[id] = rows.push(group) - 1;
      depth[id] = parents[id] < 0 ? 0 : depth[parents[id]] + 1;
      if (descendants[id] === 0 || isFolded(id)) continue;
      for (let at = children.first[id + 2] - 1; at >= children.first[id + 1]; at--)
        waiting.push(children.items[at]);
    }
  });
  const placed = ids.filter((id) => row[id] >= 0);
  return gather(run.tasks, { row, groups, placed, depth, descendants });
}
