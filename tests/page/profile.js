// The flame graph: 100 samples in a recursive parser, then 300 in a linker, split 75 to 25.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";

import { fixture, report, scratch } from "./browser.js";
import { chart, clickAt, drag, hasBox, hasHeight, LEVEL, pageTest, shows } from "./support.js";

const build = () => fixture("build");

pageTest("the flame graph zooms, searches and inverts", build, async (page) => {
  await hasHeight(page, "#flame", 5 * LEVEL);
  await shows(
    page,
    "#function-table tbody",
    /^lookup tools 75.0% 300 75.0% 300 next_token tools 25.0% 100/,
  );
  await shows(page, "#function-table tbody", /parse tools 0.0% 0 25.0% 100/);
  await hasBox(page, 0.5, 2, /^relocate Share 56.2% Samples 225 cpu-clock 2.25 s/);

  await clickAt(page, "#flame", 0.9, 2.5 * LEVEL);
  await hasBox(page, 0.1, 3, /^lookup Share 18.8%/);
  await page.click("#unfocus");
  await hasBox(page, 0.1, 3, /^parse /);

  await page.fill("#function-search", "PARSE");
  await shows(page, "#function-share", /^in 25.0%$/);
  await shows(page, "#function-table .table-foot", /^1 of 1$/);

  await page.check("#inverted");
  await hasBox(page, 0.7, 1, /^lookup Share 75.0%/);
  await hasBox(page, 0.7, 2, /^write_output Share 18.8%/);
});

pageTest(
  "the profile follows the range, phase, process and program",
  build,
  async (page) => {
    await shows(page, "#profile-scope", /^75 samples from 7.50 s to 9.00 s$/);
    await hasBox(page, 0.5, 2, /^write_output Share 100.0%/);
    await clickAt(page, chart("Phases"), 0.9);
    await shows(page, "#function-table tbody", /relocate tools 0.0% 0 75.0% 225/);
    await page.click("#all-samples");
    await shows(page, "#profile-scope", /^400 samples$/);
    await clickAt(page, "#bars", 0.2, 30);
    await shows(page, "#profile-scope", /^100 samples in cc1 lexer.c/);
    await shows(page, "#details", /Hottest functions Flame graph next_token 100.0%/);
    await clickAt(page, "#bars", 0.2, 50);
    await shows(page, "#profile-scope", /^0 samples in cc1 parser.c/);
    await clickAt(page, "#bars", 0.2, 10);
    await shows(page, "#profile-scope", /^400 samples in make/);
    await page.selectOption("#program", { label: "ld" });
    await shows(page, "#profile-scope", /^300 samples/);
  },
  "range=7.5,9",
);

function perfScript() {
  const sample = (time, name) =>
    `app 7 ${time}: 1000 cpu-clock:\n\t1 ${name} (/app)\n\t2 main (/app)\n\n`;
  writeFileSync(scratch("perf.txt"), sample("5.000000", "early") + sample("7.000000", "late"));
  return report("perf.txt");
}

pageTest("a profile with times has a chart to select on", perfScript, async (page) => {
  await shows(page, "#profile-scope", /^2 samples$/);
  await drag(page, chart("Stack samples"), 0.5, 1.005);
  await shows(page, "#function-table tbody", /^late app 100.0% 1 /);
});

function folded() {
  writeFileSync(scratch("stacks.folded"), "main;a 3\nmain;b 1\n");
  return report("stacks.folded");
}

pageTest("a profile without times has no timeline", folded, async (page) => {
  await shows(page, "#function-table tbody", /^a 75.0% 3 75.0% 3 b 25.0%/);
  await shows(page, "#title", /stacks.folded/);
  await shows(page, ".line-hottest", /^Hottest a has 75%/);
  assert.equal(await page.isVisible("#timeline"), false);
});

pageTest("parts that were never scrolled to are printed", build, async (page) => {
  await page.setViewportSize({ width: 1300, height: 300 });
  await page.reload();
  await page.waitForSelector("body[data-state]");
  assert.doesNotMatch(await page.innerText("#function-table"), /lookup/);
  await page.pdf();
  assert.match(await page.innerText("#function-table"), /lookup/);
});
