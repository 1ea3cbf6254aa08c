// What the pane says of a trace's kernels.

import { formatCount, formatDuration, formatTime } from "../data/format.js";
import { amountList, link } from "./lists.js";
import { chosenTasks } from "../ui/search.js";
import { goToLaunches, goToTask } from "../ui/selection.js";

/** Without its return type and namespaces, which are all that would fit. @param {string} kernel */
function bareName(kernel) {
  return kernel.replace(/^(void )?(\w+::|\(anonymous namespace\)::)*/, "");
}

/** @param {Run} run @param {Scope} scope @param {KernelSum[]} kernels */
export function topKernels(run, scope, kernels) {
  /** @type {Map<number, number>} */
  const byName = new Map();
  for (const { name, ns } of kernels) byName.set(name, (byName.get(name) ?? 0) + ns);
  const amounts = Array.from(byName, ([name, ns]) => ({
    name: () => link(bareName(run.texts.get(name)), () => goToLaunches(run, name, scope)),
    ns,
  }));
  const total = kernels.reduce((sum, { ns }) => sum + ns, 0);
  return amountList("Top kernels", formatDuration(total), amounts, total);
}

/** Those of the selected kernel. @param {Run} run @param {Span} span */
export function launches(run, [from, to]) {
  const { start, duration } = run.tasks;
  const amounts = Array.from(chosenTasks(run), (id) => ({
    name: () => link(`at ${formatTime(start[id], duration[id])}`, () => goToTask(run, id)),
    ns: Math.min(start[id] + duration[id], to) - Math.max(start[id], from),
  }));
  const total = amounts.reduce((sum, { ns }) => sum + ns, 0);
  return amountList(formatCount(amounts.length, "launch"), formatDuration(total), amounts, total);
}
