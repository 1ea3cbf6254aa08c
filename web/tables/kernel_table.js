// The kernels of the selected span or range, by name. A click on one shows its launches.

import { clipped } from "../ui/dom.js";
import { formatDuration, formatNumber } from "../data/format.js";
import { formatSpan, TaskFlag } from "../data/run.js";
import { goToLaunches, innermostScope, selectedScope } from "../ui/selection.js";
import { derived, state, watch } from "../ui/state.js";
import { addUpKernels } from "../data/sums.js";
import { addTableCard, showTable } from "./table.js";

/** A selected kernel is one among the others, and not a stretch to look into. @param {Run} run */
export function kernelScope(run) {
  return run.tasks.flags[state.task] & TaskFlag.kernel ? selectedScope(run) : innermostScope(run);
}

/** @param {Run} run */
export function showKernelTable(run) {
  const { holder, note } = addTableCard("Top kernels", "");
  const kernels = derived(
    () => [state.range, state.rank, state.task],
    () => addUpKernels(run, kernelScope(run)).kernels,
  );
  /** @type {(id: number) => string} */
  const name = (id) => `${kernels()[id].gpu} · ${run.texts.get(kernels()[id].name)}`;

  watch(["range", "task"], () => {
    const { span } = kernelScope(run);
    note.textContent = span === run.span ? "" : `from ${formatSpan(run, span)}`;
  });
  showTable(holder, {
    key: "kernels",
    columns: [
      { key: "name", title: "Name", isText: true, value: name, cell: (id) => clipped(name(id)) },
      {
        key: "time",
        title: "Time",
        value: (id) => kernels()[id].ns,
        cell: (id) => formatDuration(kernels()[id].ns),
      },
      {
        key: "launches",
        title: "Launches",
        value: (id) => kernels()[id].count,
        cell: (id) => formatNumber(kernels()[id].count),
      },
    ],
    ids: () => Int32Array.from(kernels().keys()),
    defaultSort: "time",
    watches: ["range", "rank", "task", "kernel"],
    choose: (id) => goToLaunches(run, kernels()[id].name, kernelScope(run)),
    isChosen: (id) => kernels()[id].name === state.kernel,
  });
}
