// The short lists in the pane of details.

import { button, clipped, el } from "../ui/dom.js";
import { formatDuration } from "../data/format.js";
import { goToTask } from "../ui/selection.js";
import { shareBar } from "../tables/table.js";

const MOST_ROWS = 8;

/** @typedef {{ name: () => string | Node, ns: number }} Amount */

/** @param {string} text @param {() => void} action */
export function link(text, action) {
  return button("link", action, clipped(text));
}

/** A link with a faint line below it. @param {Node} link @param {string} text */
export function withRemark(link, text) {
  return el("div", "", link, el("div", "faint remark", clipped(text)));
}

/** A task's name, as a link to it. @param {Run} run @param {number} id */
export function taskLink(run, id) {
  return link(run.texts.get(run.tasks.label[id]), () => goToTask(run, id));
}

/**
 * The largest amounts with their shares of `total`, and then the others together.
 * @param {string} title @param {string} note @param {Amount[]} amounts @param {number} total
 * @returns {Node[]}
 */
export function amountList(title, note, amounts, total) {
  if (amounts.length === 0) return [];
  amounts.sort((a, b) => b.ns - a.ns);
  const rest = amounts.length > MOST_ROWS + 1 ? amounts.splice(MOST_ROWS) : [];
  if (rest.length > 0)
    amounts.push({ name: () => "others", ns: rest.reduce((sum, { ns }) => sum + ns, 0) });
  const rows = amounts.map(({ name, ns }) =>
    el(
      "tr",
      "",
      el("td", "text", name()),
      el("td", "", formatDuration(ns)),
      el("td", "", shareBar(ns, total)),
    ),
  );
  return [el("h4", "", title, el("span", "faint", note)), el("table", "programs", ...rows)];
}
