// The flame graph of a real Python run: a phase that computes, and a child that sleeps in the next.

import { writeFileSync } from "node:fs";

import { report, run, scratch } from "./browser.js";
import { chart, clickAt, pageTest, shows, tooltipShows } from "./support.js";

const PROGRAM = `import os, time
def compute():
    while time.thread_time() < 0.6: sum(range(5000))
def rest():
    time.sleep(1.5)
print("phase first", flush=True)
compute()
print("phase second", flush=True)
if os.fork() == 0:
    rest()
else:
    os.wait()
`;

function recording() {
  writeFileSync(scratch("job.py"), PROGRAM);
  const flags = ["-q", "-o", "job", "--phase-pattern", "^phase (.*)"];
  run("runchart", "record", ...flags, "--", "/usr/bin/python3", "-S", "job.py");
  return report("job");
}

pageTest("Python's lines follow the clock, the phase and the process", recording, async (page) => {
  const rows = "#function-table tbody";
  await shows(page, rows, /rest \(job.py:5\) job.py .*/);
  await shows(page, "#profile-scope", /^\S+ s of Python's threads$/);
  await page.selectOption("#event", { label: "Python, CPU time" });
  await shows(page, rows, /^compute \(job.py:3\) job.py (9\d|100)/);
  await tooltipShows(page, /^compute \(job.py:3\) Share/, "#flame", 0.5, 2.5 * 19);

  await page.selectOption("#event", { label: "Python, wall time" });
  await clickAt(page, chart("Phases"), 0.03);
  await shows(page, rows, /^compute \(job.py:3\) job.py (9\d|100)/);
  await page.click("#all-samples");
  await clickAt(page, "#bars", 0.95, 30);
  await shows(page, rows, /^rest \(job.py:5\) job.py (9\d|100)/);
});
