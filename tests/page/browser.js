// Makes pages with the build in RUNCHART_BUILD, and opens them in a browser that is on PATH.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import { chromium, firefox } from "playwright-core";

const BUILD = resolve(
  process.env.RUNCHART_BUILD ?? fileURLToPath(new URL("../../build", import.meta.url)),
);
const folder = mkdtempSync(join(tmpdir(), "runchart-page-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

/** A file in a folder that goes when the process ends. @param {string} name */
export function scratch(name) {
  return join(folder, name);
}

/** Runs a program of the build in that folder. @param {string} program @param {...string} args */
export function run(program, ...args) {
  return execFileSync(join(BUILD, program), args, { cwd: folder, stdio: "pipe", maxBuffer: 1e8 });
}

/** Writes the page of an input, and returns its path. @param {string} input @param {...string} flags */
export function report(input, ...flags) {
  run("runchart", "report", input, "-o", `${input}.html`, ...flags);
  return scratch(`${input}.html`);
}

/** The page of a case of tests/tools/page_fixture.c. @param {string} name */
export function fixture(name) {
  if (existsSync(scratch(`${name}.html`))) return scratch(`${name}.html`);
  writeFileSync(scratch(name), run("tests/page_fixture", name));
  return report(name);
}

/** Writes a file, and returns the path of its page. @param {string} name @param {string} text */
export function written(name, text) {
  writeFileSync(scratch(name), text);
  return report(name);
}

/** Records a command, which follows any flags and "--". Returns the path of its page.
 * @param {string} name @param {...string} command */
export function recorded(name, ...command) {
  const flags = ["record", "-q", "-o", name, "--report", `${name}.html`];
  spawnSync(join(BUILD, "runchart"), [...flags, ...command], { cwd: folder });
  return scratch(`${name}.html`);
}

/** Calls `make` only the first time. @template T @param {() => T} make @returns {() => T} */
export function once(make) {
  /** @type {T | undefined} */
  let made;
  return () => (made ??= make());
}

/** @param {...string} names */
export function findProgram(...names) {
  const places = (process.env.PATH ?? "").split(delimiter);
  return names.flatMap((name) => places.map((place) => join(place, name))).find(existsSync);
}

export const isFirefox = () => process.env.PAGE_BROWSER === "firefox";

/** Playwright drives a stock Firefox through WebDriver BiDi, under the channel "moz-firefox". */
export function launch() {
  const executablePath = isFirefox()
    ? findProgram("firefox", "firefox-esr")
    : findProgram("chromium", "chromium-browser", "google-chrome");
  assert.ok(executablePath, "the browser is not on PATH");
  return isFirefox()
    ? firefox.launch({ executablePath, channel: "moz-firefox" })
    : chromium.launch({ executablePath, args: ["--disable-gpu"] });
}

/** From now on, lists every console message, error, dialog and request for anything but a page.
 * @param {import("playwright-core").Page} page */
export function listProblems(page) {
  /** @type {string[]} */
  const problems = [];
  page.on("console", (message) => problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(String(error.stack)));
  page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`));
  page.on("request", (request) => {
    if (!/^file:[^#]*\.html\?\d+(#|$)/.test(request.url())) problems.push(request.url());
  });
  return problems;
}

let visits = 0;

/** Loads a file anew, even if the page has it open.
 * @param {import("playwright-core").Page} page @param {string} path @param {string} [fragment] */
export async function visit(page, path, fragment = "") {
  await page.goto(`${pathToFileURL(path).href}?${visits++}#${fragment}`);
  await page.waitForSelector("body[data-state]");
}
