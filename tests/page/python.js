// A script sleeps for 6 s, then parses in a library for 4 s, while a child computes for 2 s.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";

import { fixture, recorded, run, scratch } from "./browser.js";
import { chart, clickAt, hasBox, pageTest, shows } from "./support.js";

const script = () => fixture("python");

pageTest("the flame graph has Python's lines, by wall time or CPU time", script, async (page) => {
  await shows(page, "#profile-scope", /^12.0 s of Python's threads$/);
  await hasBox(
    page,
    0.2,
    2,
    /^fetch \(etl.py:5\) Share 50.0% .* 6.00 s .* Source time.sleep\(6\)$/,
  );
  await shows(
    page,
    "#details",
    /Python lines wall time fetch \(etl.py:5\) time.sleep\(6\) 6.00 s 50.0% <module> \(etl.py:21\) .* 4.00 s/,
  );

  await page.selectOption("#event", { label: "Python, CPU time" });
  await hasBox(page, 0.2, 2, /^loads \(json.py:346\) Share 66.7% Python, CPU time 4.00 s/);
  await shows(page, "#details", /Python lines CPU time <module> \(etl.py:21\) (?!.*etl.py:5)/);
});

pageTest(
  "Python's lines follow the range, phase and process",
  script,
  async (page) => {
    await shows(
      page,
      "#function-table tbody",
      /^loads \S+ json.py 60.0% 1.50 s .* fetch \S+ etl.py 40.0% 1.00 s/,
    );
    await clickAt(page, chart("Phases"), 0.9);
    await shows(page, "#profile-scope", /^6.00 s of Python's threads from 6.00 s to 10.00 s$/);
    await clickAt(page, "#bars", 0.9, 30);
    await hasBox(page, 0.2, 1, /^<module> \(sum.py:3\) Share 100.0%/);
    await shows(
      page,
      "#details",
      /Python lines wall time \S+ \(sum.py:3\) total \+= i 2.00 s 100.0%/,
    );
  },
  "range=5,7.5",
);

function realScript() {
  writeFileSync(scratch("nap.py"), "import time\ndef nap():\n    time.sleep(0.6)\nnap()\n");
  return recorded("nap", "--", "python3", "-S", "nap.py");
}

pageTest(
  "a real script's line is the summary's, and leads to its box",
  realScript,
  async (page) => {
    const { top_lines } = JSON.parse(run("runchart", "summary", "--json", "nap")).python;
    const row = page.getByLabel("Python's time by line").locator("tr", { hasText: "nap.py:3" });
    await page.getByLabel("Python's time by line").scrollIntoViewIfNeeded();
    const [, time, unit] = /time.sleep\(0.6\)\s+sleeping\s+(\S+) (m?s)/.exec(await row.innerText());
    const { wall_s } = top_lines.find(({ function: name }) => name === "nap");
    assert.ok(Math.abs(time / (unit === "s" ? 1 : 1000) / wall_s - 1) < 0.006);
    await row.click();
    await shows(page, "#function-table [aria-current=true]", /^nap \(nap.py:3\)/);
  },
);
