// The tables of phases, ranks and GPUs. A click on a phase or rank selects its time.

import { byId, clipped, el } from "../ui/dom.js";
import { formatCell } from "../data/format.js";
import { state, update } from "../ui/state.js";
import { showTable } from "./table.js";

/** A column of which nothing is known is left out. @param {Table} table @returns {TableColumn[]} */
function columns({ title: tableTitle, columns, rows }) {
  /** @type {(id: number) => string} */
  const name = (id) => [rows[id].owner, rows[id].name].filter(Boolean).join(" · ");
  const figures = columns.flatMap(({ title, unit }, i) => {
    /** @type {TableColumn} */
    const column = {
      key: title === "Start" ? "start" : `${tableTitle}${i}`,
      title,
      value: (id) => rows[id].values[i] ?? NaN,
      cell: (id) => formatCell(rows[id].values[i], unit),
    };
    return rows.some(({ values }) => values[i] !== null) ? [column] : [];
  });
  return [
    {
      key: "name",
      title: "Name",
      isText: true,
      value: (id) => id,
      cell: (id) => clipped(name(id)),
    },
    ...figures,
  ];
}

/** @param {Run} run */
export function showSmallTables(run) {
  for (const table of run.tables.filter(({ rows }) => rows.length > 0)) {
    const { title, rows } = table;
    const holder = el("div", "table");
    const section = el("section", "card", el("div", "toolbar", el("h2", "", title)), holder);
    section.ariaLabel = title;
    byId("tables").append(section);
    showTable(holder, {
      columns: columns(table),
      ids: () => Int32Array.from(rows.keys()),
      sortKey: "smallSort",
      defaultSort: "name",
      watches: ["range"],
      choose(id) {
        const { start, end } = rows[id];
        if (end <= start) return;
        update({ range: [start, end], task: -1, finding: -1 });
        byId("timeline").scrollIntoView({ block: "start" });
      },
      isChosen: (id) => rows[id].start === state.range?.[0] && rows[id].end === state.range[1],
    });
  }
}
