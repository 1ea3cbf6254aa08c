// Runs of other kinds and sizes, and bad input.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";

import { fixture, recorded, report, run, scratch, written } from "./browser.js";
import {
  chart,
  clickAt,
  eventually,
  hasHeight,
  heightsOf,
  pageTest,
  pointAt,
  shows,
  tooltipShows,
} from "./support.js";

const ROW = 20;

pageTest(
  "fewer points hide no peak, and keep the mean",
  () => fixture("spike"),
  async (page) => {
    await shows(page, "#details", /in use 100 MiB 1.00 GiB/);
    const heights = await heightsOf(page, chart("Memory"), "line-0");
    const peak = Math.floor((123457 / 500000) * heights.length);
    assert.ok(Math.max(heights[peak - 1], heights[peak]) > 5 * heights[10] && heights[10] > 0);
  },
);

pageTest(
  "users' text stays text",
  () => fixture("hostile"),
  async (page) => {
    const text = String.raw`</script><img src=x onerror=alert(1)><!--data-->&amp;"'\x1b[31m\xff\né`;
    await page.click("#facts-section summary");
    await clickAt(page, "#bars", 0.5);
    const places = [
      "#title",
      "#warnings",
      "#details h3",
      "#task-table",
      "#task-legend",
      "#function-table",
      "#tables",
      "#facts",
      "#charts",
    ];
    for (const place of places)
      await eventually(async () =>
        assert.ok((await page.textContent(place)).includes(text), place),
      );
    await tooltipShows(page, /script/, "#flame", 0.5, 30);
    assert.ok((await page.textContent("#tooltip")).includes(text));
    assert.equal(await page.title(), `${text} · runchart`);
    assert.equal(await page.locator("img").count(), 0);
  },
);

pageTest(
  "an empty run says so",
  () => fixture("empty"),
  (page) => shows(page, "#notice", /holds no tasks/),
);

for (const [name, title] of [
  ["one-sample", "Memory"],
  ["zeros", "CPU"],
]) {
  pageTest(
    `${name} draws cleanly`,
    () => fixture(name),
    async (page) => {
      await eventually(async () =>
        assert.ok((await heightsOf(page, chart(title), "line-0"))[0] >= 0),
      );
      await page.keyboard.press("w");
      await pointAt(page, chart(title), 0.5);
      assert.doesNotMatch(await page.innerText("body"), /NaN|undefined|Infinity/);
    },
  );
}

function damaged() {
  const text = readFileSync(fixture("zeros"), "utf8").replace(/(id="data-tasks">.{20}).{8}/, "$1");
  writeFileSync(scratch("damaged.html"), text);
  return scratch("damaged.html");
}

pageTest("a damaged page says so", damaged, async (page, problems) => {
  await shows(page, "#notice", /damaged.*runchart report/);
  // Firefox also reports the damage itself.
  if (/input data is corrupted/.test(problems[0])) problems.shift();
});

pageTest(
  "GPUs have charts, totals and throttle reasons",
  () => fixture("gpus"),
  async (page) => {
    await shows(page, "#totals", /GPU utilization 50% mean of 2 GPUs/);
    await shows(
      page,
      "[aria-label=GPUs] tbody",
      /^GPU 0 · Model X 40% 80% GPU 1 · Model X 60% 80%$/,
    );
    await tooltipShows(page, /GPU 0 0% GPU 1 40%/, chart("GPU utilization"), 0.75);
    await tooltipShows(page, /^power cap When 2.00 s to 5.00 s/, chart("GPU 1 throttled"), 0.3);
    assert.equal(await page.locator(chart("GPU 0 throttled")).count(), 0);
  },
);

function merged() {
  const ranks = [
    ["b", 2],
    ["a", 1],
    ["a", 0],
  ].map(([host, rank]) => {
    run(
      "tests/generate_run",
      "--processes",
      "3",
      "--host",
      host,
      "--rank",
      String(rank),
      `rank${rank}`,
    );
    return `rank${rank}`;
  });
  run("runchart", "merge", ...ranks, "-o", "job");
  return report("job");
}

pageTest("a job is grouped by host and rank", merged, async (page) => {
  await shows(page, "#about", /2 hosts · 3 ranks/);
  await page.getByText("By host, rank and GPU").click();
  await shows(page, ".owners", /GPU a .* a rank 0 .* a rank 1 .* b .* b rank 2/);
  await page.locator("#bars").scrollIntoViewIfNeeded();
  await hasHeight(page, "#task-rows", 12 * ROW);
  await tooltipShows(page, /^a rank 1$/, "#task-names", 0.5, 4.5 * ROW);
  await clickAt(page, "#task-names", 0.5, 4.5 * ROW);
  await hasHeight(page, "#task-rows", 9 * ROW);
  await page.locator("[aria-label=Ranks]").scrollIntoViewIfNeeded();
  await shows(page, "[aria-label=Ranks] tbody", /^a rank 0 .* a rank 1 .* b rank 2/);
});

function trace() {
  const span = (name, tid, ts, dur) => ({ ph: "X", pid: 1, name, tid, ts, dur });
  const traceEvents = [
    span("step", 1, 0, 100),
    span("forward", 1, 0, 40),
    span("add", 1, 10, 10),
    span("load", 2, 0, 50),
  ];
  return written("trace.json", JSON.stringify({ traceEvents }));
}

pageTest("spans nest under their thread", trace, async (page) => {
  await hasHeight(page, "#task-rows", 6 * ROW);
  await tooltipShows(page, /^add Start 10 µs Duration 10.0 µs/, "#bars", 0.15, 3.5 * ROW);
  await shows(
    page,
    "#details",
    /Own time 150 µs step 60.0 µs 40.0% load 50.0 µs 33.3% forward 30.0 µs/,
  );
});

pageTest(
  "readings without times are counted, not timed",
  () => written("gpu.csv", "index, utilization.gpu [%]\n0, 10 %\n0, 20 %\n0, 60 %\n"),
  async (page) => {
    await shows(page, "#shown", /^3 readings/);
    await shows(page, "#details", /30% 60%/);
    await tooltipShows(page, /at reading 2 .*20%/, chart("GPU utilization"), 0.5);
  },
);

function kernels() {
  const kernel = (ts) => ({
    ph: "X",
    cat: "kernel",
    name: "gemm",
    pid: 0,
    tid: 7,
    ts,
    dur: 25,
    args: { device: 0, stream: 7 },
  });
  return written("kernels.json", JSON.stringify({ traceEvents: [kernel(0), kernel(75)] }));
}

pageTest("kernels give a GPU's busy time", kernels, async (page) => {
  await shows(page, "#details", /Kernel running mean max GPU 0 50% 100%/);
  await shows(page, "[aria-label='Top kernels'] tbody", /gemm 50.0 µs 2$/);
});

function large() {
  run("tests/generate_run", "--processes", "20000", "large");
  return report("large");
}

pageTest("the last of many rows can be reached", large, async (page) => {
  await page.selectOption("#layout", "tree");
  await page.fill("#search", "unit9000.c");
  await shows(page, "#match-count", /^2 matches$/);
  await page.keyboard.press("Enter");
  await shows(page, "#details h3", /unit9000.c/);
  await eventually(async () => {
    assert.ok((await page.locator("#task-rows").evaluate((rows) => rows.scrollTop)) > 17000 * ROW);
    assert.ok((await heightsOf(page, "#bars", "ink")).some((height) => height > 0));
  });
});

const crashed = () => recorded("real", "--", "sh", "-c", "sh -c 'kill -SEGV $$'; sleep 0.1");

pageTest("a real recording shows its killed process", crashed, async (page) => {
  await shows(page, "#details", /CPU by program (?!estimated)/); // exact, so not called an estimate
  await page.getByRole("button", { name: /^killed/ }).click();
  await shows(page, "#details", /killed by SIGSEGV.*kill -SEGV \$\$/);
});
