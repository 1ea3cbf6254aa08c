// Inputs that several tests share. Each gives the path of its page.

import { writeFileSync } from "node:fs";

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

/** Two steps of 10 ms. Each launches a brief kernel every 10 µs: one "gemm", and one "relu". */
export const training = once(() => {
  const traceEvents = [0, 1].flatMap((step) => [
    { ph: "X", name: `ProfilerStep#${step}`, pid: 9, tid: 9, ts: step * 10000, dur: 10000 },
    ...Array.from({ length: 1000 }, (_, i) => ({
      ph: "X",
      cat: "kernel",
      name: step && i % 4 ? "relu" : "gemm",
      pid: 0,
      tid: 7,
      ts: step * 10000 + i * 10,
      dur: 2,
      args: { device: 0, stream: 7 },
    })),
  ]);
  writeFileSync(scratch("training.json"), JSON.stringify({ traceEvents }));
  return report("training.json");
});
