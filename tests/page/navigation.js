// Getting about the page: what is selected is in sight, by mouse or keyboard, and after a reload.

import assert from "node:assert/strict";

import { fixture, written } from "./browser.js";
import { job, longBuild } from "./inputs.js";
import {
  addressOf,
  eventually,
  hasHeight,
  heightsOf,
  isInWindow,
  pageTest,
  reload,
  shows,
  SMALL_WINDOW,
} from "./support.js";

const build = () => fixture("build");
const ROW = 20;
const PHONE = { width: 400, height: 768 };

/** Waits until the name of the selected task, and the top of its details, can both be seen. */
async function selectionIsInSight(page) {
  await isInWindow(page, "#details h3");
  await eventually(async () => {
    const top = (await heightsOf(page, "#task-names", "band"))[1];
    const box = await page.locator("#task-names").boundingBox();
    const point = [box.x + 5, box.y + box.height - top + ROW / 2];
    assert.ok(top > 0, "no row is selected");
    assert.equal(
      await page.evaluate((at) => document.elementFromPoint(...at)?.id, point),
      "task-names",
    );
  });
}

pageTest("Esc clears a search box together with its filter", build, async (page) => {
  for (const [box, text, table, all] of [
    ["#search", "lexer", "#task-table", /^6 of 6$/],
    ["#function-search", "look", "#function-table", /^6 of 6$/],
  ]) {
    await page.fill(box, text);
    await shows(page, `${table} .table-foot`, /^1 of 1$/);
    await page.keyboard.press("Escape");
    await shows(page, `${table} .table-foot`, all);
    assert.equal(await page.inputValue(box), "");
  }
});

pageTest(
  "Enter goes to the matches in the selected range",
  () => fixture("waits"),
  async (page) => {
    await page.fill("#search", "curl");
    await shows(page, "#match-count", /^1 match, and 1 outside the selection$/);
    await page.keyboard.press("Enter");
    await page.keyboard.press("Enter");
    await shows(page, "#details", /^curl.* Start 5.000 s/);
  },
  "range=4,8",
);

pageTest(
  "a filter never hides the task that a finding or a link goes to",
  build,
  async (page) => {
    await hasHeight(page, "#task-rows", 2 * ROW);
    await page.getByRole("button", { name: /^serial/ }).click();
    await shows(page, "#details h3", /^ld -o app/);
    await selectionIsInSight(page);
    await page.locator("#details").getByRole("button", { name: /^make/ }).click();
    await shows(page, "#details h3", /^make/);
    await selectionIsInSight(page);
  },
  "query=lexer&only=true",
);

for (const size of [SMALL_WINDOW, { width: 1000, height: 768 }, PHONE]) {
  pageTest(
    `a chosen task and its details are in sight at ${size.width} px`,
    longBuild,
    async (page) => {
      await page.setViewportSize(size);
      for (const row of [14, 0]) {
        await page.locator("#task-table").scrollIntoViewIfNeeded();
        await page.locator("#task-table tbody td:first-child").nth(row).click();
        await selectionIsInSight(page);
        await page.locator("#details").evaluate((pane) => (pane.scrollTop = 1000));
      }
      await page.evaluate(() => scrollTo(0, 1e6));
      await page.keyboard.press("/");
      await page.keyboard.type("unit139.c");
      await page.keyboard.press("Enter");
      await shows(page, "#details h3", /unit139.c/);
      await selectionIsInSight(page);
    },
  );
}

pageTest("names sort with their numbers in order, and each table for itself", job, async (page) => {
  const sort = async (table, column) => {
    await page.getByLabel(table, { exact: true }).scrollIntoViewIfNeeded();
    await page.getByLabel(table, { exact: true }).getByRole("button", { name: column }).click();
  };
  await sort("Phases", "Name");
  await shows(
    page,
    "[aria-label=Phases] tbody",
    /^builder rank 0 · train .* builder rank 0 · warm-up/,
  );
  await sort("Ranks", "Name");
  await shows(page, "[aria-label=Ranks] th[aria-sort=ascending]", /^Name/);
  await sort("Ranks", "Name");
  await shows(
    page,
    "[aria-label=Ranks] tbody",
    /^helper rank 11 .* helper rank 10 .* helper rank 9 /,
  );
  await shows(page, "[aria-label=Phases] th[aria-sort=ascending]", /^Name/);
});

pageTest("sections and folds outlast a reload", longBuild, async (page) => {
  await page.setViewportSize(SMALL_WINDOW);
  await page.getByText("More charts").click();
  await page.locator("#charts summary").first().click();
  await page.fill("#search", "cc1 unit100.c");
  await page.keyboard.press("Enter");
  await shows(page, "#details h3", /unit100.c/);
  await page.click("#fold");
  await shows(page, "#details h3", /^make/);
  await eventually(() => assert.equal(addressOf(page).get("folded"), "true"));

  const openSections = () => page.locator("details[open] > summary").allTextContents();
  const before = await openSections();
  await reload(page);
  assert.deepEqual(await openSections(), before);
  assert.match(before.join(), /^(?!Resources).*More charts/);
  await hasHeight(page, "#task-rows", 2 * ROW);
  await selectionIsInSight(page);
});

pageTest("the keyboard alone will do in a narrow window", longBuild, async (page) => {
  const focusIs = (id) =>
    eventually(async () => assert.equal(await page.evaluate(() => document.activeElement.id), id));
  await page.setViewportSize(PHONE);
  await page.locator("#task-table").scrollIntoViewIfNeeded();
  await page.locator("#task-table th button").last().focus();
  await page.keyboard.press("Tab");
  await isInWindow(page, "tr:focus td:first-child");
  await page.keyboard.press("Enter");
  await focusIs("task-rows");
  const ring = await page
    .locator("#task-rows .screen")
    .evaluate((screen) => getComputedStyle(screen, "::after").borderLeftWidth);
  assert.equal(ring, "2px");
  await page.keyboard.press("ArrowDown");
  await selectionIsInSight(page);
  await page.keyboard.press("i");
  await focusIs("details");
  await selectionIsInSight(page);
  await page.keyboard.press("i");
  await focusIs("task-rows");

  const brokenWords = await page.locator(".names b, .gutter b, h2").evaluateAll((titles) =>
    titles.flatMap(({ firstChild }) =>
      [...firstChild.data.matchAll(/\w+/g)].flatMap(({ 0: word, index }) => {
        const range = new Range();
        range.setStart(firstChild, index);
        range.setEnd(firstChild, index + word.length);
        return new Set([...range.getClientRects()].map(({ top }) => top)).size > 1 ? [word] : [];
      }),
    ),
  );
  assert.deepEqual(brokenWords, []);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
});

pageTest(
  "a click on a function finds that one alone",
  () => written("parse.folded", "main;parse 1\nmain;reparse 2\nmain;parse_header 7\n"),
  async (page) => {
    await page.locator("#function-table").getByText("parse", { exact: true }).click();
    await shows(page, "#function-share", /^in 10.0%$/);
    await page.fill("#function-search", "parse");
    await shows(page, "#function-share", /^in 100.0%$/);
  },
);

pageTest("an address that was just entered outlasts an earlier change", build, async (page) => {
  // The address is there before its event, which is held back until the page has drawn a search.
  await page.evaluate(async () => {
    const search = document.querySelector("#search");
    search.value = "cc";
    search.dispatchEvent(new Event("input"));
    history.replaceState(null, "", `${location.href.split("#")[0]}#range=4,8`);
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
    dispatchEvent(new Event("hashchange"));
  });
  await shows(page, "#details", /Duration 4\.00 s/);
});
