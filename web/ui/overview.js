// The top of the page and its foot: what ran, its totals, its findings, and the facts about it.

import { button, byId, el, pairList } from "./dom.js";
import { formatCount } from "../data/format.js";
import { formatSpan } from "../data/run.js";
import { state, watch } from "./state.js";
import { goToFinding } from "./view.js";

const FINDINGS_AT_FIRST = 5;
const WARNINGS_AT_FIRST = 2;
/** @type {Record<string, string>} */
const TONES = { killed: "bad", "memory-peak": "notable" };

/** A finding quotes commands between backticks. @param {string} text */
function withCode(text) {
  return text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? el("code", "", part) : part));
}

/** @param {HTMLElement} list @param {HTMLElement[]} items @param {number} count @param {string} noun */
function showFirst(list, items, count, noun) {
  list.hidden = items.length === 0;
  list.append(...items.slice(0, count));
  if (items.length <= count) return;
  const showRest = () => {
    more.remove();
    for (const item of items.slice(count)) list.append(item);
  };
  const more = button(
    "link more",
    showRest,
    `Show ${formatCount(items.length - count, `more ${noun}`)}`,
  );
  list.append(more);
}

/** @param {Run} run */
function showFindings(run) {
  const items = run.findings.map(({ kind, text, start, end }, index) => {
    const follow = () => {
      goToFinding(run, index);
      byId("timeline").scrollIntoView({ block: "start" });
    };
    return button(
      "finding",
      follow,
      el("span", `badge ${TONES[kind] ?? "warning"}`, kind),
      el("span", "text", ...withCode(text)),
      el("span", "faint when", start === null ? "" : formatSpan(run, [start, end ?? start])),
    );
  });
  showFirst(byId("findings"), items, FINDINGS_AT_FIRST, "finding");
  watch(["finding"], () =>
    items.forEach((item, i) => (item.ariaCurrent = String(i === state.finding))),
  );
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
  byId("status").append(...run.status.map(({ text, tone }) => el("span", `badge ${tone}`, text)));
  byId("about").textContent = run.about.join(" · ");
  for (const { label, value, note } of run.totals) {
    const parts = [el("span", "faint", label), el("b", "", value), el("span", "faint", note)];
    byId("totals").append(el("div", "total", ...parts));
  }
  const warnings = run.warnings.map((text) => el("p", "", text));
  showFirst(byId("warnings"), warnings, WARNINGS_AT_FIRST, "warning");
  showFindings(run);
  byId("facts-section").addEventListener("toggle", () => showFacts(run), { once: true });
}
