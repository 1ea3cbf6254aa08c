// Seeded property tests of the page's arithmetic, against plain versions of it.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Calls } from "../../web/profile/calls.js";
import { formatBytes, formatDuration, formatTime } from "../../web/data/format.js";
import { packLanes, unfoldTree } from "../../web/data/rows.js";
import { TaskFlag } from "../../web/data/run.js";
import { summarize, toColumns } from "../../web/data/steps.js";
import { firstInOrder } from "../../web/tables/table.js";

function property(name, check) {
  test(name, () => {
    let state = 1;
    const below = (limit) => (state = (state * 48271) % 2147483647) % limit;
    for (let round = 0; round < 200; round++) check(below);
  });
}

const list = (length, make) => Array.from({ length }, (_, i) => make(i));
const sum = (values) => values.reduce((a, b) => a + b, 0);

function randomRun(below, flag) {
  const count = 1 + below(60);
  const start = [];
  const parent = list(count, (id) => below(id + 1) - 1);
  for (const above of parent) start.push((start[above] ?? 0) + below(20));
  const tasks = {
    count,
    start,
    parent,
    duration: list(count, () => below(30)),
    cpu: list(count, () => below(10)),
    flags: list(count, () => flag),
    group: list(count, () => below(2)),
  };
  return [
    { tasks, groups: ["a", "b"] },
    Int32Array.from(start.keys()).sort((a, b) => start[a] - start[b] || a - b),
  ];
}

property("lanes hold every task once, without overlap, and spans below their parents", (below) => {
  const flag = below(2) * TaskFlag.nested;
  const [run, ids] = randomRun(below, flag);
  const rows = packLanes(run, ids, () => false);
  assert.deepEqual([...rows.task].sort(), [...ids].sort());
  for (let row = 0; row < rows.count; row++)
    for (let i = rows.first[row] + 1; i < rows.first[row + 1]; i++)
      assert.ok(rows.end[i - 1] <= rows.start[i]);
  run.tasks.parent.forEach((parent, id) => {
    assert.equal(rows.group[rows.rowOf[id]], run.tasks.group[id]);
    if (flag && run.tasks.group[parent] === run.tasks.group[id])
      assert.ok(rows.rowOf[parent] < rows.rowOf[id]);
  });
});

property("folding a task hides exactly the descendants that it counts", (below) => {
  const [run, all] = randomRun(below, 0);
  const ids = all.filter((id) => id === 0 || below(4));
  const folded = ids[below(ids.length)];
  const open = unfoldTree(run, ids, () => false);
  const shut = unfoldTree(run, ids, (key) => key === folded);
  const at = open.task.indexOf(folded);
  assert.deepEqual([...open.task].sort(), [...ids].sort());
  const unhidden = [...open.task];
  unhidden.splice(at + 1, open.descendants[folded]);
  assert.deepEqual([...shut.task], unhidden);
});

property("columns keep the extremes, and means leave gaps out", (below) => {
  const means = Float32Array.from(
    list(2 + below(2000), (i) => (i && !below(5) ? NaN : below(1000))),
  );
  let time = 0;
  const times = Float64Array.from([0, ...list(means.length, () => (time += 1 + below(50)))]);
  const steps = { times, means, lows: means, highs: means };
  const known = [...means.keys()].filter((i) => means[i] >= 0);
  const length = (i) => times[i + 1] - times[i];

  const { highs, lows } = toColumns(steps, [0, time], 1 + below(40));
  assert.equal(Math.max(...highs.filter(Number.isFinite)), Math.max(...known.map((i) => means[i])));
  assert.equal(Math.min(...lows.filter(Number.isFinite)), Math.min(...known.map((i) => means[i])));
  assert.equal(
    summarize(steps, [0, time]).mean,
    sum(known.map((i) => means[i] * length(i))) / sum(known.map(length)),
  );
});

property("a table's first rows are those of a full sort, with unknown last", (below) => {
  const values = list(below(300), () => (below(6) ? below(50) : NaN));
  const direction = below(2) ? 1 : -1;
  const count = 1 + below(20);
  const key = (id) => (Number.isNaN(values[id]) ? 1000 : direction * values[id]);
  const expected = [...values.keys()].sort((a, b) => key(a) - key(b)).slice(0, count);
  assert.deepEqual(
    firstInOrder(Int32Array.from(values.keys()), count, (id) => values[id], direction),
    expected,
  );
});

property("call trees and function totals agree with the samples", (below) => {
  const caller = Int32Array.from(list(1 + below(40), (id) => below(id + 1) - 1));
  const frame = caller.map(() => below(5));
  const stack = list(30, () => below(caller.length));
  const weight = stack.map(() => 1 + below(9));
  const samples = { stack, weight, count: weight, event: stack.map(() => 0) };
  const calls = new Calls({ name: [0, 1, 2, 3, 4], caller, frame, samples }, { get: String });
  const sums = calls.addUp({ event: 0, program: -1, range: null, tasks: null });
  const outward = (id) => (id < 0 ? [] : [frame[id], ...outward(caller[id])]);
  const weightOf = (accepts) => sum(weight.filter((_, i) => accepts(outward(stack[i]))));

  const { self, inclusive } = calls.byFunction(sums);
  for (let id = 0; id < 5; id++) {
    assert.equal(
      self.weight[id],
      weightOf((path) => path[0] === id),
    );
    assert.equal(
      inclusive.weight[id],
      weightOf((path) => path.includes(id)),
    );
    assert.equal(
      calls.weightWith(sums, (other) => other === id),
      inclusive.weight[id],
    );
  }
  const check = (call, prefix) => {
    assert.equal(
      call.weight,
      weightOf((path) => prefix.every((id, i) => path[i] === id)),
    );
    for (const child of call.children()) check(child, [...prefix, child.frame]);
  };
  check(calls.bottomUp(sums), []);
  assert.equal(
    sum(
      calls
        .topDown(sums)
        .children()
        .map((call) => call.weight),
    ),
    sum(weight),
  );
});

test("quantities round into the next unit", () => {
  assert.deepEqual([999.6e6, 99.96e9, 3599.6e9, NaN].map(formatDuration), [
    "1.00 s",
    "1m 40s",
    "1h 00m",
    "n/a",
  ]);
  assert.deepEqual([1023, 1023.6, NaN].map(formatBytes), ["1023 B", "1.00 KiB", "n/a"]);
  assert.deepEqual([68.25e9, 68.75e9, 1.125e9].map(formatDuration), ["68.2 s", "68.8 s", "1.12 s"]);
  assert.equal(formatTime(59.9996e9, 1e6), "1m 00.000s");
  assert.equal(formatTime(3660e9, 60e9), "1h 01m");
  assert.equal(formatTime(1.5e9 + 200, 100), "1.5000002 s");
});
