// The first lines of the page, which are those of the summary, and then the other findings.

import { causeBar } from "./causes.js";
import { button, byId, el, showFirst } from "./dom.js";
import { formatSpan } from "../data/run.js";
import { clearSelection, goToFinding, goToTask } from "./selection.js";
import { state, watch } from "./state.js";

const OTHER_FINDINGS_AT_FIRST = 2;
/** @type {Record<string, string>} */
const TONES = { killed: "bad", "memory-peak": "notable" };

/** A sentence quotes names between backticks. @param {string} text */
function withCode(text) {
  return text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? el("code", "", part) : part));
}

/** @param {string} key @param {string} label @param {...(string | Node)} content */
function line(key, label, ...content) {
  return el("div", `line line-${key}`, el("b", "", label), el("div", "", ...content));
}

/** @param {Run} run @param {number} index @param {boolean} withAdvice */
function findingButton(run, index, withAdvice) {
  const { kind, text, advice, start, end } = run.findings[index];
  const sentences = [el("span", `badge ${TONES[kind] ?? "warning"}`, kind), " ", ...withCode(text)];
  if (withAdvice && advice) sentences.push(" ", el("span", "faint advice", ...withCode(advice)));
  const element = button(
    "finding",
    () => goToFinding(run, index),
    el("span", "text", ...sentences),
    el("span", "when", start === null ? "" : formatSpan(run, [start, end ?? start])),
  );
  watch(["finding"], () => (element.ariaCurrent = String(index === state.finding)));
  return element;
}

/** @param {Run} run */
export function goToFailure(run) {
  clearSelection();
  goToTask(run, run.failure);
}

/** @param {Run} run @param {Meta["opening"][0]} given */
function openingLine(run, { key, label, text }) {
  const sentence = el("span", "text", ...withCode(text));
  if (key === "cause") return line(key, label, findingButton(run, run.leadingFinding, false));
  // With kernels, the sentence divides a GPU's time and not the path's.
  if (key === "time" && run.tasks.kernels.length === 0)
    return line(key, label, sentence, causeBar(run));
  if (key !== "failed") return line(key, label, sentence);
  const link = button("finding", () => goToFailure(run), sentence, el("span", "when", "Show it"));
  return line(key, label, link);
}

/** @param {Run} run */
export function showOpening(run) {
  const holder = byId("findings");
  const others = [...run.findings.keys()]
    .filter((index) => index !== run.leadingFinding)
    .map((index, place) => line("also", place ? "" : "Also", findingButton(run, index, true)));
  holder.append(...run.opening.map((given) => openingLine(run, given)));
  showFirst(holder, others, OTHER_FINDINGS_AT_FIRST, "finding");
}
