// The means and greatest values of the charts that are open.

import { openSections } from "../timeline/charts.js";
import { clipped, el } from "../ui/dom.js";
import { formatValue } from "../data/format.js";
import { summarize } from "../data/steps.js";
import { covers } from "../data/sums.js";

/** @param {Panel} panel @param {Span} span */
function panelRows(panel, span) {
  /** @type {(title: string, ...values: string[]) => HTMLElement} */
  const row = (title, ...values) =>
    el("tr", "", el("td", "text", clipped(title)), ...values.map((value) => el("td", "", value)));
  const rows = panel.lines.flatMap(({ name, steps }) => {
    const { mean, high, area } = summarize(steps, span);
    const figures = row(
      name,
      formatValue(panel.unit === "code" ? NaN : mean, panel),
      formatValue(high, panel),
    );
    if (!panel.perSecond || !(area > 0)) return [figures];
    return [figures, row("   in all", formatValue(area / 1e9, { ...panel, perSecond: false }), "")];
  });
  const head = [el("th", "text", clipped(panel.title)), el("th", "", "mean"), el("th", "", "max")];
  return [el("tr", "", ...head), ...rows];
}

/** For a rank, they are those of its own section. @param {Run} run @param {Scope} scope */
export function chartFigures(run, { span, rank }) {
  const sections =
    rank < 0 ? openSections(run) : run.sections.filter((section) => section.rank === rank);
  /** @type {Span} As in the summary, the whole run has the readings just outside it too. */
  const readings = covers(span, run.span) ? [-Infinity, Infinity] : span;
  const table = el("table", "series");
  for (const { title, isOwned, panels } of sections) {
    for (const panel of panels) {
      const named = isOwned && rank < 0 ? { ...panel, title: `${title}: ${panel.title}` } : panel;
      table.append(...panelRows(named, readings));
    }
  }
  const heading = el("h4", "", "Charts", el("span", "faint", "as sampled"));
  return table.childElementCount > 0 ? [heading, table] : [];
}
