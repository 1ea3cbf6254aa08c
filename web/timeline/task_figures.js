// A task's figures, for its tooltip and its details.

import { formatBytes, formatDuration, formatTime } from "../data/format.js";
import { TaskFlag, taskOutcome } from "../data/run.js";

/** The figures that the source gives. @param {Run} run @param {number} id @returns {[string, string][]} */
export function taskFigures(run, id) {
  const { tasks, texts } = run;
  /** @type {(bytes: number) => string} */
  const size = (bytes) => (Number.isNaN(bytes) ? "" : formatBytes(bytes));
  const about = tasks.flags[id] & TaskFlag.estimated ? "≈ " : "";
  const cores = tasks.cpu[id] / tasks.duration[id];
  const use = Number.isFinite(cores) ? ` (${(100 * cores).toFixed(0)}% of a core)` : "";
  const kind = texts.get(tasks.kind[id]);
  return [
    ["Start", formatTime(tasks.start[id], Math.min(tasks.duration[id] / 10, 1e6))],
    ["Duration", about + formatDuration(tasks.duration[id])],
    ["CPU time", Number.isNaN(tasks.cpu[id]) ? "" : about + formatDuration(tasks.cpu[id]) + use],
    ["Peak RSS", size(tasks.memory[id])],
    ["Read", size(tasks.read[id])],
    ["Written", size(tasks.written[id])],
    ["Outcome", taskOutcome(run, id)],
    ["PID", Number.isNaN(tasks.pid[id]) ? "" : String(tasks.pid[id])],
    ["Kind", kind],
  ];
}
