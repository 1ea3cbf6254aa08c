// The tasks as a table, narrowed by the search and the selected range.

import { byId, clipped, el } from "../ui/dom.js";
import { formatBytes, formatDuration, formatTime, plural } from "../data/format.js";
import { formatSpan, TaskFlag, taskOutcome } from "../data/run.js";
import { chosenTasks } from "../ui/search.js";
import { state, watch } from "../ui/state.js";
import { showTable } from "./table.js";
import { goToTask } from "../ui/selection.js";

/** A column of which the source knows nothing is left out. @param {Run} run @returns {TableColumn[]} */
function columns(run) {
  const { tasks, texts, groups } = run;
  /** @type {(key: string, title: string, values: Float64Array, format: (value: number) => string) => TableColumn[]} */
  const figure = (key, title, values, format) =>
    values.every(Number.isNaN)
      ? []
      : [{ key, title, value: (id) => values[id], cell: (id) => format(values[id]) }];
  /** @type {(key: string, title: string, value: (id: number) => string) => TableColumn} */
  const text = (key, title, value) => ({
    key,
    title,
    isText: true,
    value,
    cell: (id) => clipped(value(id)),
  });
  /** @type {TableColumn} */
  const outcome = {
    key: "outcome",
    title: "Outcome",
    value: (id) =>
      (tasks.flags[id] & TaskFlag.harmful ? 2 ** 40 : 0) +
      (tasks.signal[id] + 1) * 512 +
      (tasks.flags[id] & TaskFlag.failed ? 256 : 0) +
      tasks.exitCode[id],
    cell: (id) =>
      el("span", tasks.flags[id] & TaskFlag.harmful ? "failed" : "faint", taskOutcome(run, id)),
  };
  return [
    text("name", "Name", (id) => texts.get(tasks.label[id])),
    ...(groups.length > 1 ? [text("where", "Ran on", (id) => groups[tasks.group[id]].name)] : []),
    ...figure("pid", "PID", tasks.pid, (pid) => (Number.isNaN(pid) ? "n/a" : String(pid))),
    ...figure("start", "Start", tasks.start, (ns) => formatTime(ns, ns < 1e9 ? 1e5 : 1e6)),
    ...figure("duration", "Duration", tasks.duration, formatDuration),
    ...figure("cpu", "CPU time", tasks.cpu, formatDuration),
    ...figure("memory", "Peak RSS", tasks.memory, formatBytes),
    ...figure("read", "Read", tasks.read, formatBytes),
    ...figure("written", "Written", tasks.written, formatBytes),
    ...(tasks.byStart.some((id) => taskOutcome(run, id)) ? [outcome] : []),
  ];
}

/** @param {Run} run */
export function showTaskTable(run) {
  byId("task-table-title").textContent = plural(run.taskNoun);
  watch(["matches", "range", "rank"], () => {
    const owner = state.rank < 0 ? "" : `of ${run.ranks[state.rank].name}`;
    const during = state.range
      ? `alive from ${formatSpan(run, state.range)}, with their whole totals`
      : "";
    byId("task-table-scope").textContent = [state.matches?.title, owner, during]
      .filter(Boolean)
      .join(", ");
  });
  showTable(byId("task-table"), {
    columns: columns(run),
    ids: () => chosenTasks(run),
    key: "sort",
    defaultSort: run.tasks.cpu.some((ns) => ns > 0) ? "cpu" : "duration",
    watches: ["matches", "range", "rank", "task"],
    choose: (id) => goToTask(run, id),
    isChosen: (id) => id === state.task,
  });
}
