// The critical path and the causes: a script that downloads twice, compresses and waits for a lock.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";

import { fixture, recorded, run, scratch } from "./browser.js";
import { longBuild } from "./inputs.js";
import {
  clickAt,
  eventually,
  hasSpan,
  heightsOf,
  isInWindow,
  pageTest,
  shows,
  SMALL_WINDOW,
  tooltipShows,
} from "./support.js";

const waits = () => fixture("waits");
const ROW = 20;

/** Waits for a colour to be in just those tenths of a canvas's width. */
function hasColourIn(page, selector, colour, tenths) {
  return eventually(async () => {
    const heights = await heightsOf(page, selector, colour);
    const has = (tenth) => heights[Math.floor(((tenth + 0.5) / 10) * heights.length)] >= 0;
    assert.deepEqual([...Array(10).keys()].filter(has), tenths);
  });
}

pageTest("the page opens with the summary's first lines", waits, async (page) => {
  const words = (text) => text.replaceAll("`", "").replace(/\s+/g, " ");
  const summary = words(String(run("runchart", "summary", "waits")));
  for (const key of ["time", "cause", "try"]) {
    const line = await page.locator(`.line-${key} .text`).innerText();
    const sentence = words(key === "cause" ? line.replace(/^\S+ /, "") : line);
    assert.ok(sentence.length > 30 && summary.includes(sentence), sentence);
  }
  await shows(page, ".line-cause", /127\.0\.0\.1:8080/);
  await shows(page, ".line-try", /could save up to 7.00 s \(70%\)/);
});

pageTest("the path and the waits have the colours of their causes", waits, async (page) => {
  await shows(
    page,
    "#path-legend",
    /^waiting for the network 70.0% computing 20.0% waiting for a lock 10.0%$/,
  );
  await shows(
    page,
    "#task-legend",
    /on the critical path waiting for the network waiting for a lock/,
  );
  for (const canvas of ["#path", "#bars"]) {
    await hasColourIn(page, canvas, "cause-network", [0, 1, 2, 5, 6, 7, 8]);
    await hasColourIn(page, canvas, "cause-lock", [9]);
  }
  await hasColourIn(page, "#path", "cause-cpu", [3, 4]);
  await tooltipShows(page, /^curl.* waiting for the network On 127.0.0.1:8080/, "#path", 0.7, 25);
  await tooltipShows(
    page,
    /^flock.* Here waiting for a lock On \/srv\/db/,
    "#bars",
    0.95,
    4.5 * ROW,
  );
});

pageTest("a cause, a part and a finding show their stretch and tasks", waits, async (page) => {
  const hasTasks = (pattern) => shows(page, "#task-table tbody", pattern);
  await page.locator("#path-legend").getByText("network").click();
  await hasSpan(page, "range", [0, 9]);
  await shows(page, "#details", /^Waiting for the network .* 7.00 s in 2 processes curl.* 4.00 s/);
  await hasTasks(/^curl[^g]* curl[^g]*$/);
  await hasColourIn(page, "#path", "cause-lock", []);

  await page.getByLabel("Critical path", { exact: true }).getByText("/srv/db").click();
  await hasSpan(page, "range", [9, 10]);
  await hasTasks(/^flock[^c]*$/);

  await page.locator(".line-cause button").click();
  await shows(page, "#match-count", /^\d of 2 matches$/);
  await shows(page, "#details", /^curl.* Waited for as sampled 127.0.0.1:8080 .* Of the finding 2/);

  await page.keyboard.press("Escape");
  await page.keyboard.press("0");
  await clickAt(page, "#path", 0.4, 8);
  await shows(page, "#details", /^gzip.* On the critical path 2.00 s computing/);
});

pageTest(
  "the tables of the path and of scaling have the summary's figures",
  () => fixture("build"),
  async (page) => {
    const { scaling } = JSON.parse(run("runchart", "summary", "--json", "build"));
    const table = page.getByLabel("On other numbers of cores");
    await table.scrollIntoViewIfNeeded();
    await shows(page, "[aria-label='Critical path'] tbody", /^ld -o app computing 6.00 s 60%/);
    await eventually(async () => {
      const cells = await table.locator("td").allInnerTexts();
      const expected = scaling.flatMap((row) => [row.cores, row.min_s, row.max_s]);
      assert.equal(cells.length, expected.length);
      cells.forEach((cell, i) => assert.ok(Math.abs(parseFloat(cell) - expected[i]) < 0.06, cell));
    });
  },
);

function failedBuild() {
  writeFileSync(scratch("bad.c"), "int main(void) { return missing; }\n");
  writeFileSync(
    scratch("build.sh"),
    "for i in 1 2 3; do grep -q absent bad.c; done\nsleep 0.2\ncc -c bad.c\nexit\n",
  );
  return recorded("failed", "--capture=ptrace", "--", "sh", "build.sh");
}

pageTest("a failed build links to the step that failed it", failedBuild, async (page) => {
  await page.setViewportSize(SMALL_WINDOW);
  await isInWindow(page, ".line-failed button");
  await page.click(".line-failed button");
  await shows(page, "#details", /^cc1 bad.c .* exit 1/);

  await page.getByRole("button", { name: "6 failed" }).click();
  await shows(page, "#match-count", /^6 matches$/);
  await page.getByRole("button", { name: "3 that mattered" }).click();
  await shows(page, "#match-count", /^3 matches$/);
  assert.equal(await page.inputValue("#search"), "is:failed");
  await page.locator("#task-table").scrollIntoViewIfNeeded();
  await shows(page, "#task-table tbody", /^(?!.*grep).*cc1 bad.c/);
  assert.match(await page.textContent("#help"), /is:failed/);
});

pageTest("the sizing is the summary's, and can be read whole", longBuild, async (page) => {
  const [options] = /--cpus-per-task=\S+/.exec(run("runchart", "summary", "--markdown", "long"));
  await page.setViewportSize({ width: 400, height: 768 });
  await page.getByLabel("Sizing").scrollIntoViewIfNeeded();
  const cell = page.getByLabel("Sizing").getByText(options);
  assert.ok(await cell.evaluate((text) => text.scrollWidth <= text.clientWidth));
});
