// The timeline of a build: four compilers for 4 s, one killed at 2 s, then a linker for 6 s.

import assert from "node:assert/strict";

import { fixture, isFirefox } from "./browser.js";
import {
  addressOf,
  chart,
  clickAt,
  drag,
  eventually,
  hasHeight,
  hasSpan,
  heightsOf,
  pageTest,
  pointAt,
  shows,
  tooltipShows,
} from "./support.js";

const build = () => fixture("build");
const ROW = 20;

pageTest("a finding zooms to its time and selects its task", build, async (page) => {
  await shows(
    page,
    "#totals",
    /Wall time 10.0 s CPU time 20.0 s .*Peak memory 400 MiB Processes 6 1 failed/,
  );
  await page.getByRole("button", { name: /^serial/ }).click();
  await hasSpan(page, "range", [4, 10]);
  await hasSpan(page, "view", [3.04, 10]);
  await shows(page, "#details h3", /^ld -o app$/);
  await page.getByRole("button", { name: /^killed/ }).click();
  await shows(page, "#details", /^cc1 huge.c .*killed by SIGKILL/);
});

pageTest("keys and the mouse zoom and pan", build, async (page) => {
  await page.keyboard.press("w");
  await hasSpan(page, "view", [1.5, 8.5]);
  await page.keyboard.press("d");
  await hasSpan(page, "view", [2.55, 9.55]);
  await drag(page, "#bars", 0.5, 0.7);
  await hasSpan(page, "view", [1.15, 8.15]);
  assert.equal(addressOf(page).get("task"), null, "a drag is no click");
  await page.keyboard.press("0");
  await shows(page, "#shown", /^10.0 s/);

  await pointAt(page, "#bars", 0.8);
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -100);
  await page.keyboard.up("Control");
  await hasSpan(page, "view", [2.27, 9.43]);
  await page.reload();
  await shows(page, "#shown", /^7.17 s/);
});

pageTest("a search narrows the table and steps through its matches", build, async (page) => {
  await page.keyboard.press("/");
  await page.keyboard.type("CC1 er.c");
  await shows(page, "#match-count", /^2 matches$/);
  await shows(page, "#task-table tbody", /^cc1 lexer.c [^c]* cc1 parser.c [^c]*$/);
  await page.keyboard.press("Shift+Enter");
  await shows(page, "#details h3", /parser.c/);
  await page.check("#only");
  await hasHeight(page, "#task-rows", 2 * ROW);

  for (const [query, count] of [
    ["-DNAME", 1],
    ["105", 1],
    ["is:failed", 1],
    ["=cc1", 4],
    ["=cc", 0],
    ["linker", 1],
    ["(", 0],
  ]) {
    await page.fill("#search", query);
    await shows(page, "#task-table-scope", new RegExp(`“${query.replace("(", "\\(")}”`));
    await shows(page, "#match-count", new RegExp(`(^| of )${count} match`));
  }
});

pageTest("a task shows its figures on hover, and its command to copy", build, async (page) => {
  await tooltipShows(
    page,
    /^cc1 lexer.c .*CPU time 4.00 s \(100% of a core\)/,
    "#bars",
    0.2,
    1.5 * ROW,
  );
  await clickAt(page, "#bars", 0.2, 1.5 * ROW);
  await shows(page, ".command", /lexer.c/);
  assert.doesNotMatch(await page.innerText("#details"), /Read|Written/, "unknown is not 0 B");
  await page.getByRole("button", { name: "Copy" }).click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  assert.equal(
    await page.evaluate(() => navigator.clipboard.readText()),
    "cc1 '-DNAME=two words' lexer.c",
  );
  await page.focus("#task-rows");
  await page.keyboard.press("ArrowDown");
  await shows(page, "#details h3", /parser.c/);
});

pageTest(
  "a range has statistics that leave gaps out",
  build,
  async (page) => {
    await shows(
      page,
      "#details",
      /^Selected range .*Duration 6.00 s \(60.0%\) Processes 5, 1 started here/,
    );
    await shows(
      page,
      "#details",
      /CPU time 8.00 s .* CPU by program estimated ld 5.00 s 62.5% cc1 3.00 s 37.5%/,
    );
    await shows(
      page,
      "#details",
      /in use 1.33 cores 3 cores Memory mean max in use 200 MiB 400 MiB/,
    );
    await drag(page, chart("CPU"), 0.65, 0.75);
    await hasSpan(page, "range", [6.5, 7.5]);
    await shows(page, "#details", /Memory mean max in use n\/a n\/a/);
    await clickAt(page, chart("Phases"), 0.2);
    await shows(page, "#details", /^Phase compile .*Processes 5, .*CPU time 14.0 s/);
    await page.keyboard.press("Escape");
    await shows(page, "#details", /^Whole run/);
  },
  "range=3,9",
);

pageTest("a gap is not drawn or read as zero", build, async (page) => {
  await tooltipShows(page, /no data/, chart("Memory"), 0.7);
  const heights = await heightsOf(page, chart("Memory"), "line-0");
  const at = (share) => heights[Math.floor(share * heights.length)];
  assert.deepEqual([at(0.61), at(0.7), at(0.79)], [-1, -1, -1]);
  assert.ok(at(0.2) > at(0.9) && at(0.9) > at(0.5) && at(0.5) > 0);
});

pageTest("tasks fold, pack into lanes and sort", build, async (page) => {
  await hasHeight(page, "#task-rows", 6 * ROW);
  await clickAt(page, "#task-names", 0.05);
  await hasHeight(page, "#task-rows", 2 * ROW);
  await page.locator("#task-table").getByText("ld -o app").click();
  await hasHeight(page, "#task-rows", 6 * ROW);
  await page.selectOption("#layout", "lanes");
  await hasHeight(page, "#task-rows", 5 * ROW);
  await page.selectOption("#colour", "kind");
  await shows(page, "#task-legend", /^compiler linker build tool ✕ failed/);

  const sortByDuration = () =>
    page.locator("#task-table").getByRole("button", { name: "Duration" }).click();
  await sortByDuration();
  await shows(page, "#task-table tbody", /^make /);
  await sortByDuration();
  await shows(page, "#task-table tbody", /^cc1 huge.c /);
});

pageTest("the theme follows the system and the button", build, async (page) => {
  const hasTheme = (name) =>
    eventually(async () => {
      assert.equal(await page.getAttribute("html", "data-theme"), name);
      assert.ok((await heightsOf(page, chart("CPU"), "line-0")).every((height) => height > 0));
    });
  await hasTheme("light");
  // Playwright cannot change a stock Firefox's scheme, so there the button does it.
  await (isFirefox() ? page.click("#theme") : page.emulateMedia({ colorScheme: "dark" }));
  await hasTheme("dark");
  await page.click("#theme");
  await hasTheme("light");
  await page.emulateMedia({ colorScheme: "light" });
});

pageTest(
  "a garbled address gives the first view",
  build,
  async (page) => {
    await shows(page, "#shown", /^10.0 s/);
    await shows(page, "#details", /^Whole run/);
    await shows(page, "#profile-scope", /^400 samples$/);
    await page.evaluate(() => (location.hash = "task=5"));
    await shows(page, "#details", /^ld -o app/);
  },
  "view=9,NaN&range=5&task=99&finding=-3&layout=x&focus=7,a,99&event=4&program=77&sort=%ff&toggled=x",
);

pageTest(
  "phases nest, and like ones lead to their slowest",
  () => fixture("epochs"),
  async (page) => {
    await tooltipShows(page, /^epoch 7 .* Inside train$/, chart("Inner phases"), 0.5);
    await clickAt(page, chart("Phases"), 0.5);
    await shows(
      page,
      "#details",
      /^Phase train .* Inner phases epoch 7 4.50 s 45.0% epoch 1 500 ms/,
    );

    await page.getByLabel("Like phases").scrollIntoViewIfNeeded();
    await shows(
      page,
      "[aria-label='Like phases'] tbody",
      /^epoch \* 12 10.0 s 500 ms .* epoch 7, 4.50 s$/,
    );
    await page.getByLabel("Like phases").getByText("epoch *").click();
    await shows(page, "#details", /^Phase train › epoch 7 .* CPU time 4.50 s/);
  },
);
