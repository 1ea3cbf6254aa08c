// Inputs that several tests share. Each gives the path of its page.

import { mkdirSync, writeFileSync } from "node:fs";

import { once, report, run, scratch } from "./browser.js";

/** Twelve ranks on two hosts, as make_rank in tests/tools/page_fixture.c describes them. */
export const job = once(() => {
  const ranks = Array.from({ length: 12 }, (_, rank) => {
    writeFileSync(scratch(`job.${rank}`), run("tests/page_fixture", "rank", String(rank)));
    return `job.${rank}`;
  });
  run("runchart", "merge", ...ranks, "-o", "twelve");
  return report("twelve");
});

/** A build of more processes than fit the window. */
export const longBuild = once(() => {
  run("tests/generate_run", "--processes", "281", "--gpus", "2", "long");
  return report("long");
});

/** Two steps of 10 ms. Each launches a kernel every 10 µs: one only "gemm", one mostly "relu". */
function trainingEvents(kernelLength) {
  const thread = { ph: "X", pid: 9, tid: 9 };
  const stream = { ph: "X", cat: "kernel", pid: 0, tid: 7, dur: kernelLength };
  const launch = (ts, name) => [
    { ...thread, cat: "cpu_op", name: `aten::${name}`, ts, dur: 1 },
    {
      ...thread,
      cat: "cuda_runtime",
      name: "cudaLaunchKernel",
      ts,
      dur: 0.5,
      args: { correlation: ts + 1 },
    },
    { ...stream, name, ts: ts + 1, args: { device: 0, stream: 7, correlation: ts + 1 } },
  ];
  return [0, 1].flatMap((step) => [
    { ...thread, name: `ProfilerStep#${step}`, ts: step * 10000, dur: 10000 },
    ...Array.from({ length: 1000 }, (_, i) =>
      launch(step * 10000 + i * 10, step && i % 4 ? "relu" : "gemm"),
    ).flat(),
  ]);
}

export const training = once(() => {
  writeFileSync(scratch("training.json"), JSON.stringify({ traceEvents: trainingEvents(2) }));
  return report("training.json");
});

/** The same on two ranks, each with its own GPU 0. The second's kernels take twice as long. */
export const trainingRanks = once(() => {
  mkdirSync(scratch("ranks"));
  for (const rank of [0, 1]) {
    const trace = { distributedInfo: { rank }, traceEvents: trainingEvents(2 + 2 * rank) };
    writeFileSync(scratch(`ranks/${rank}.json`), JSON.stringify(trace));
  }
  return report("ranks");
});
