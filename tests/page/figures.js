// The page's figures are those of the summary: of the whole run, and of a range with --from and --to.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { basename } from "node:path";

import { fixture, recorded, report, run, scratch, written } from "./browser.js";
import { job, longBuild, trainingRanks } from "./inputs.js";
import { chart, clickAt, eventually, hasSpan, pageTest, shows } from "./support.js";

const SCALES = { ns: 1e-9, µs: 1e-6, ms: 1e-3, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 };

/** The number that a text begins with, in seconds, bytes or percent. */
function quantity(text) {
  const minutes = /^(\d+)m (\d+)s/.exec(text);
  if (minutes) return 60 * minutes[1] + Number(minutes[2]);
  const [, digits, unit] = /^([\d.,]*\d) ?([^\s,]*)/.exec(text) ?? [];
  return digits ? Number(digits.replaceAll(",", "")) * (SCALES[unit] ?? 1) : null;
}

/** The summary's figures, by the page's labels. */
function figuresOf(summary) {
  const ofGpus = (key, join) => {
    const values = summary.gpus.map((gpu) => gpu[key]).filter((value) => value !== null);
    return values.length ? join(values) : null;
  };
  const sum = (values) => values.reduce((a, b) => a + b);
  return {
    "CPU time": summary.cpu_s,
    "Peak memory": summary.peak_memory_bytes,
    Read: summary.read_bytes,
    Written: summary.write_bytes,
    "Host CPU": summary.host.cpu_busy_pct,
    "Host read": summary.read_bytes === null ? summary.host.disk_read_bytes : null,
    "GPU utilization": ofGpus("mean_utilization_pct", (values) => sum(values) / values.length),
    "GPU busy": ofGpus("busy_s", sum),
    "Peak GPU memory": ofGpus("peak_memory_bytes", (values) => Math.max(...values)),
    "GPU energy": ofGpus("energy_j", sum),
  };
}

/** `text` has three digits, or whole seconds or bytes. */
function assertNear(label, text, expected) {
  const slack = Math.max(0.006 * expected, / B$|\dm /.test(text) ? 1 : 1e-8);
  assert.ok(Math.abs(quantity(text) - expected) <= slack, `${label} is ${text}, not ${expected}`);
}

function paneAgrees(page, summary, isRange) {
  return eventually(async () => {
    const texts = await page.locator("#details > dl > *").allTextContents();
    const shown = new Map(texts.flatMap((text, i) => (i % 2 ? [] : [[text, texts[i + 1]]])));
    const expected = figuresOf(summary);
    if (isRange) {
      const noun = ["Processes", "Tasks", "Spans"].find((label) => shown.has(label));
      expected.Duration = summary.duration_s;
      if (noun || summary.task_count) expected[noun] = summary.task_count;
    }
    for (const [label, value] of Object.entries(expected)) {
      if (value !== null) assertNear(label, shown.get(label) ?? "absent", value);
      else assert.equal(quantity(shown.get(label) ?? ""), null, label);
    }
  });
}

function figuresTest(name, make) {
  pageTest(`the figures of ${name} are the summary's`, make, async (page) => {
    const input = basename(new URL(page.url()).pathname, ".html");
    const summarize = (...flags) =>
      JSON.parse(run("runchart", "summary", "--json", input, ...flags));
    const whole = summarize();
    await paneAgrees(page, whole, false);
    for (const shares of [
      [0, 0.371],
      [0.16, 0.19],
      [0.213, 0.687],
      [0.559, 2],
    ]) {
      const [from, to] = shares.map((share) => (share * whole.duration_s).toFixed(9));
      await page.evaluate((range) => (location.hash = `range=${range}`), `${from},${to}`);
      await paneAgrees(page, summarize("--from", from, "--to", to), true);
    }
  });
}

/** Hosts of unlike sizes, which start at different times. */
function threeHosts() {
  const ranks = ["a", "b", "c"].map((host, rank) => {
    const options = {
      processes: 41 + 20 * rank,
      jobs: 2 ** rank,
      offset: rank,
      host,
      rank,
      seed: rank,
    };
    const flags = Object.entries(options).map(([key, value]) => `--${key}=${value}`);
    run("tests/generate_run", ...flags, "--gpus=1", `host-${host}`);
    return `host-${host}`;
  });
  run("runchart", "merge", ...ranks, "-o", "hosts");
  return report("hosts");
}

function writeFolder(name, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(scratch(`${name}/${path}/..`), { recursive: true });
    writeFileSync(scratch(`${name}/${path}`), text);
  }
  return report(name);
}

/** init had used 5 s before the log began, and the machine does more than its processes show. */
function boot() {
  const log = (lines) =>
    Array.from({ length: 21 }, (_, i) => `${500 + 50 * i}\n${lines(i)}\n\n`).join("");
  const stat = (pid, name, ticks, start) =>
    `${pid} (${name}) S ${pid > 1 ? 1 : 0} 0 0 0 0 0 0 0 0 0 ${ticks} 0 0 0 20 0 1 0 ${start} 4096 9`;
  return writeFolder("boot", {
    header: "title = boot\nsystem.cpu = x (2)\n",
    "proc_stat.log": log((i) => `cpu ${900 + 2 * i * i} 0 0 ${100 * i - 2 * i * i} 0 0 0`),
    "proc_ps.log": log(
      (i) => `${stat(1, "init", 500 + 5 * i, 0)}\n${stat(7, "udevd", i * i, 400)}`,
    ),
    "proc_diskstats.log": log((i) => `8 0 sda ${i} 0 ${64 * i * i} 0 0 0 0 0 0 ${i} 0`),
  });
}

/** The machine's log begins 10 s before the first task, and no task runs from 3 s to 4 s. */
function buildstats() {
  const task = (start, end, cpu) =>
    `Event: TaskStarted\nStarted: ${1e9 + start}\nrusage ru_utime: ${cpu}\nrusage ru_stime: 0\n` +
    `IO read_bytes: ${cpu * 1e6}\nIO write_bytes: 4096\nStatus: PASSED\nEnded: ${1e9 + end}\n`;
  const load = Array.from({ length: 31 }, (_, i) => `${1e9 + i}\n${i < 10 ? 0 : i / 50} 0 0\n\n`);
  return writeFolder("stats", {
    build_stats: `Build Started: ${1e9}\n`,
    "zlib-1.3-r0/do_compile": task(10, 13, 2),
    "xz-5.4-r0/do_compile": task(14, 22, 7),
    "curl-8.0-r0/do_compile": task(14, 30, 4),
    "reduced_proc_stat.log": load.join(""),
  });
}

function gpuLog() {
  const rows = Array.from({ length: 40 }, (_, i) => {
    const time = `2024/05/01 10:00:${String(i >> 1).padStart(2, "0")}.000`;
    return `${time}, ${i % 2}, ${(i * 37) % 100} %, ${100 + ((i * 53) % 900)} MiB, ${50 + i} W\n`;
  });
  const head = "timestamp, index, utilization.gpu [%], memory.used [MiB], power.draw [W]\n";
  return written("gpus.csv", head + rows.join(""));
}

const SCRIPT = "for i in 1 2 3; do head -c 300000 /dev/urandom | xz -1 > packed; sleep 0.1; done";

figuresTest("a real recording", () => recorded("packing", "-i", "20ms", "--", "sh", "-c", SCRIPT));
figuresTest("a build with GPUs", longBuild);
figuresTest("a job on three hosts", threeHosts);
figuresTest("a boot", boot);
figuresTest("a BitBake build", buildstats);
figuresTest("a GPU log", gpuLog);
figuresTest("the traces of two ranks", trainingRanks);

pageTest("a chart's mean over the whole run is the header's", buildstats, async (page) => {
  const mean = /Host CPU (\S+)/.exec((await page.innerText("#totals")).replace(/\s+/g, " "))[1];
  await shows(page, "#details .series", new RegExp(`Host CPU mean max busy ${mean}`));
});

pageTest("a boot has one CPU time, which its programs add up to", boot, async (page) => {
  await shows(page, "#totals", /CPU time 8.00 s/);
  await shows(
    page,
    "#details",
    /CPU time 8.00 s .* udevd 4.00 s .* in no process seen 3.00 s .* init 1.00 s/,
  );
});

pageTest(
  "a job's range has the figures of all its ranks, and a rank or its phase those of one",
  job,
  async (page) => {
    await shows(page, "#details", /CPU time 15.6 s \(7.80 cores\) Peak memory 780 MiB/);
    await shows(page, "#details .series", /Memory of the job mean max sum of 12 780 MiB/);

    await page.getByLabel("Ranks").scrollIntoViewIfNeeded();
    await page.getByLabel("Ranks").getByText("rank 2").click();
    await shows(page, "#details", /^builder rank 2 .* Processes 1, .* CPU time 3.00 s .* 30.0 MiB/);
    await shows(page, "#details", /Hottest functions Flame graph work_2 100.0%/);

    await clickAt(page, chart("Phases · builder rank 0"), 0.2);
    await hasSpan(page, "range", [0, 4]);
    await shows(
      page,
      "#details",
      /^Phase builder rank 0 · warm-up .* CPU time 400 ms .* work_0 100/,
    );
  },
  "range=1,3",
);

pageTest(
  "every open chart has figures",
  job,
  async (page) => {
    const charts = await page.locator("#charts .chart").count();
    assert.ok(charts > 36);
    assert.equal(await page.locator("#details .series th.text").count(), charts);
  },
  `sections=owners,${Array.from({ length: 13 }, (_, i) => i + 1)}`,
);

pageTest(
  "a sampled peak says that it is one",
  () => fixture("waits"),
  (page) => shows(page, "#details", /Peak RSS 10.0 MiB .* Resident memory highest sample 2.00 MiB/),
  "task=2",
);

pageTest(
  "a range is cut to the run, or dropped",
  () => fixture("build"),
  async (page) => {
    await shows(page, "#details", /^Whole run/);
    await page.evaluate(() => (location.hash = "range=-5,4"));
    await shows(page, "#details", /Duration 4.00 s \(40.0%\)/);
  },
  "range=100,200",
);
