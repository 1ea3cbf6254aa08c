// The top of the page and its foot: what ran, its totals, and the facts about it.

import { button, byId, el, pairList, showFirst } from "./dom.js";
import { bindFold } from "./folds.js";
import { formatNumber, plural } from "../data/format.js";
import { goToFailure } from "./opening.js";
import { TaskFlag } from "../data/run.js";
import { goToSearch } from "./selection.js";

const WARNINGS_AT_FIRST = 2;

/** How many tasks failed or never ended, as links to them. @param {Run} run */
function outcomeLinks(run) {
  /** @type {(flag: number) => number} */
  const count = (flag) => run.tasks.flags.reduce((sum, flags) => sum + (flags & flag ? 1 : 0), 0);
  const [failed, harmful] = [count(TaskFlag.failed), count(TaskFlag.harmful)];
  /** @type {[number, string, string][]} */
  const links = [
    [failed, "failed", harmful < failed ? "is:nonzero" : "is:failed"],
    [harmful < failed ? harmful : 0, "that mattered", "is:failed"],
    [count(TaskFlag.unfinished), "unfinished", "is:unfinished"],
  ];
  return links
    .filter(([number]) => number > 0)
    .flatMap(([number, words, query], place) => [
      place ? ", " : "",
      button("link", () => goToSearch(run, query), `${formatNumber(number)} ${words}`),
    ]);
}

/** @param {Run} run */
function showTotals(run) {
  for (const { label, value, note } of run.totals) {
    const isOfTasks = label.toLowerCase() === plural(run.taskNoun);
    const parts = [
      el("span", "faint", label),
      el("b", "", value),
      el("span", "faint", note, ...(isOfTasks ? outcomeLinks(run) : [])),
    ];
    byId("totals").append(el("div", "total", ...parts));
  }
}

/** @param {Run} run */
function showFacts(run) {
  /** @type {Map<string, [string, string][]>} */
  const owners = new Map();
  for (const { owner, key, value } of run.facts) {
    if (!owners.has(owner)) owners.set(owner, []);
    owners.get(owner)?.push([key, value]);
  }
  for (const [owner, pairs] of owners)
    byId("facts").append(el("div", "", el("h3", "", owner), pairList(pairs)));
}

/** @param {Run} run */
export function showOverview(run) {
  byId("title").title = byId("title").textContent ?? "";
  for (const { text, tone } of run.status) {
    const isLink = tone === "bad" && run.failure >= 0;
    byId("status").append(
      isLink
        ? button("badge bad", () => goToFailure(run), text)
        : el("span", `badge ${tone}`, text),
    );
  }
  byId("about").textContent = run.about.join(" · ");
  showTotals(run);
  const warnings = run.warnings.map((text) => el("p", "", text));
  showFirst(byId("warnings"), warnings, WARNINGS_AT_FIRST, "warning");
  bindFold(byId("facts-section", HTMLDetailsElement), "facts", false, () => showFacts(run));
}
