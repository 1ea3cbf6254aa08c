// The tables of the critical path, phases, ranks, GPUs and so on. A click on a row selects it.

import { clipped } from "../ui/dom.js";
import { formatCell } from "../data/format.js";
import { rowName } from "../data/run.js";
import { goToFrame, goToPart, goToTask, reveal, select, selectPhase } from "../ui/selection.js";
import { state } from "../ui/state.js";
import { addTableCard, showTable } from "./table.js";
import { isEasilySeen, zoomTo } from "../ui/view.js";

/** A column of which nothing is known is left out. @param {Table} table @returns {TableColumn[]} */
function columns({ columns, rows }) {
  /** @type {(key: string, title: string, value: (id: number) => string) => TableColumn} */
  const text = (key, title, value) => ({
    key,
    title,
    isText: true,
    value,
    cell: (id) => clipped(value(id)),
  });
  const others = columns.flatMap(({ title, unit }, i) => {
    const key = title.toLowerCase().replace(/\W+/g, "-");
    if (rows.every(({ values }) => values[i] === null || values[i] === "")) return [];
    if (unit === "text") return [text(key, title, (id) => String(rows[id].values[i]))];
    /** @type {(id: number) => number} */
    const value = (id) => Number(rows[id].values[i] ?? NaN);
    return [{ key, title, value, cell: (/** @type {number} */ id) => formatCell(value(id), unit) }];
  });
  return [text("name", "Name", (id) => rowName(rows, id)), ...others];
}

/** @param {Run} run @param {Table} table @returns {Pick<TableSpec, "choose" | "isChosen">} */
function actions(run, { key, rows }) {
  if (key === "parts")
    return { choose: (id) => goToPart(run, id), isChosen: (id) => id === state.part };
  if (rows[0].task !== undefined)
    return {
      choose: (id) => goToTask(run, rows[id].task ?? -1),
      isChosen: (id) => rows[id].task === state.task,
    };
  if (rows[0].frame !== undefined)
    return {
      choose: (id) => goToFrame(rows[id].frame ?? -1),
      isChosen: (id) => rows[id].frame === state.frame,
    };
  if (rows.every(({ start, end }) => end <= start)) return {};
  /** @type {(id: number) => number} */
  const phaseOf = (id) => (key === "phases" ? id : (rows[id].phase ?? -1));
  return {
    choose(id) {
      const { start, end, rank = -1 } = rows[id];
      if (phaseOf(id) >= 0) selectPhase(run, phaseOf(id));
      else select(run, { range: [start, end], rank });
      if (state.range && !isEasilySeen(state.range)) zoomTo(run, state.range);
      reveal();
    },
    isChosen(id) {
      const { start, end, rank = -1 } = rows[id];
      if (phaseOf(id) >= 0) return phaseOf(id) === state.phase;
      return rank === state.rank && start === state.range?.[0] && end === state.range[1];
    },
  };
}

/** @param {Run} run */
export function showSmallTables(run) {
  for (const table of run.tables.filter(({ rows }) => rows.length > 0)) {
    showTable(addTableCard(table.title, table.note).holder, {
      key: table.key,
      columns: columns(table),
      ids: () => Int32Array.from(table.rows.keys()),
      watches: ["range", "rank", "phase", "part", "task", "frame"],
      ...actions(run, table),
    });
  }
}
