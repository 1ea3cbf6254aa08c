// What the pane says of the critical path and of waits.

import { causeColour, causeName } from "../ui/causes.js";
import { button, clipped, el, swatch } from "../ui/dom.js";
import { formatCount, formatDuration } from "../data/format.js";
import { amountList, taskLink, withRemark } from "./lists.js";
import { goToCause } from "../ui/selection.js";
import { state } from "../ui/state.js";

/** @param {Run} run @param {number} cause */
function causeLink(run, cause) {
  return button("link", () => goToCause(run, cause), causeName(run, cause));
}

/** @param {Run} run @param {Span} span */
export function causesOfSpan(run, span) {
  const amounts = run.path
    .causesIn(span)
    .map(({ cause, ns }) => ({ name: () => causeLink(run, cause), ns }));
  return amountList("Wall time by cause", "", amounts, span[1] - span[0]);
}

/** The tasks of the selected cause or part, each with what it waited for longest. @param {Run} run */
export function tasksOnPath(run) {
  const { path, texts } = run;
  const { ns, byTask } = path.addUp((segment) =>
    state.cause >= 0 ? path.cause[segment] === state.cause : path.part[segment] === state.part,
  );
  const amounts = Array.from(byTask, ([task, sum]) => {
    const object = texts.get(path.object[sum.longest]);
    const name = () => withRemark(taskLink(run, task), object);
    return { name, ns: sum.ns };
  });
  const note = `${formatDuration(ns)} in ${formatCount(byTask.size, run.taskNoun)}`;
  return amountList("On the critical path", note, amounts, ns);
}

/** @param {Run} run @param {number} id */
export function pathOfTask(run, id) {
  const { path, tasks } = run;
  const sums = new Float64Array(run.causes.length);
  const last = path.count ? path.indexAt(tasks.start[id] + tasks.duration[id]) : -1;
  for (let i = path.indexAt(tasks.start[id]); i <= last; i++)
    if (path.task[i] === id) sums[path.cause[i]] += path.times[i + 1] - path.times[i];
  const amounts = Array.from(sums, (ns, cause) => ({ name: () => causeLink(run, cause), ns }));
  const total = sums.reduce((sum, ns) => sum + ns, 0);
  const held = amounts.filter(({ ns }) => ns > 0);
  return amountList("On the critical path", formatDuration(total), held, total);
}

/** @param {Run} run @param {number} id */
export function waitsOfTask(run, id) {
  const { first, start, end, cause, object } = run.waits;
  /** @type {Map<number, import("./lists.js").Amount>} */
  const amounts = new Map();
  for (let wait = first[id]; wait < first[id + 1]; wait++) {
    const key = object[wait] * run.causes.length + cause[wait];
    const name = () => {
      const text = run.texts.get(object[wait]) || run.causes[cause[wait]].activity;
      return el("span", "key", swatch(causeColour(run, cause[wait])), clipped(text));
    };
    const amount = amounts.get(key) ?? { name, ns: 0 };
    amounts.set(key, amount);
    amount.ns += end[wait] - start[wait];
  }
  return amountList("Waited for", "as sampled", [...amounts.values()], run.tasks.duration[id]);
}
