// What the pane says of the stack samples in the selection.

import { button, byId, el } from "../ui/dom.js";
import { amountList, link, withRemark } from "./lists.js";
import { goToFrame } from "../ui/selection.js";
import { state } from "../ui/state.js";
import { firstInOrder, shareBar } from "../tables/table.js";

/** @typedef {import("../profile/samples.js").Samples} Samples */

const HOTTEST_COUNT = 5;

/** @param {Samples} samples @param {number} frame */
function frameLink(samples, frame) {
  return link(samples.name(frame), () => goToFrame(frame));
}

/** @param {Samples} samples */
function hottestFunctions(samples) {
  const { self, weight } = samples.byFunction();
  const frames = samples.run.profile.name
    .map((_, frame) => frame)
    .filter((frame) => self.weight[frame] > 0);
  const rows = firstInOrder(frames, HOTTEST_COUNT, (frame) => self.weight[frame], -1).map((frame) =>
    el(
      "tr",
      "",
      el("td", "text", frameLink(samples, frame)),
      el("td", "", shareBar(self.weight[frame], weight)),
    ),
  );
  const more = button("link", () => byId("profile").scrollIntoView(), "Flame graph");
  return rows.length
    ? [el("h4", "", "Hottest functions", more), el("table", "programs functions", ...rows)]
    : [];
}

/** Each line has the time of the libraries that it called. @param {Samples} samples */
function pythonLines(samples) {
  const { events, profile } = samples.run;
  if (events[state.event].unit !== "nanoseconds") return [];
  const { self, weight } = samples.byStack();
  /** @type {Map<number, number>} */
  const byLine = new Map();
  profile.line.forEach((line, stack) => {
    if (line >= 0 && self.weight[stack] > 0)
      byLine.set(line, (byLine.get(line) ?? 0) + self.weight[stack]);
  });
  const amounts = Array.from(byLine, ([line, ns]) => ({
    name: () => withRemark(frameLink(samples, line), samples.source(line)),
    ns,
  }));
  const note = events[state.event].name === "python-wall" ? "wall time" : "CPU time";
  return amountList("Python lines", note, amounts, weight);
}

/** @param {Samples} samples */
export function profileDetails(samples) {
  return [...pythonLines(samples), ...(samples.isPython() ? [] : hottestFunctions(samples))];
}
