// A sortable table that shows the first rows of any number.

import { button, byId, el, whenVisible } from "../ui/dom.js";
import { formatNumber, formatShare } from "../data/format.js";
import { derived, state, update, watch } from "../ui/state.js";

const ROWS_AT_FIRST = 15;
const MORE_ROWS = 100;
const COLUMN_WIDTH = 120;
/** "rank 9" comes before "rank 10". */
const names = new Intl.Collator("en", { numeric: true });

/** A percentage on a bar of that length. @param {number} part @param {number} whole */
export function shareBar(part, whole) {
  const element = el("span", "share", formatShare(part, whole));
  element.style.setProperty("--share", `${whole > 0 ? (100 * part) / whole : 0}%`);
  return element;
}

/**
 * The first `count` ids in an order, without sorting the rest. Unknown values come last.
 * @param {Int32Array} ids @param {number} count @param {TableColumn["value"]} valueOf @param {number} direction
 */
export function firstInOrder(ids, count, valueOf, direction) {
  /** @type {(a: number | string, b: number | string) => number} */
  const compare = (a, b) => {
    if (typeof a === "string") return a === b ? 0 : direction * names.compare(a, String(b));
    return direction * (a - Number(b)) || Number(Number.isNaN(a)) - Number(Number.isNaN(b));
  };
  /** @type {{ id: number, value: number | string }[]} */
  const best = [];
  let isFull = false;
  const trim = () => {
    best.sort((a, b) => compare(a.value, b.value));
    isFull = best.length >= count;
    if (isFull) best.length = count;
  };
  for (let i = 0; i < ids.length; i++) {
    const value = valueOf(ids[i]);
    if (isFull && compare(value, best[count - 1].value) >= 0) continue;
    if (best.push({ id: ids[i], value }) >= 4 * count) trim();
  }
  trim();
  return best.map(({ id }) => id);
}

/** A column's key, after "-" for the reverse order; or empty. @param {TableSpec} spec */
function chosenSort({ key }) {
  if (key === "sort" || key === "functionSort") return state[key];
  return state.sorts.find((sort) => sort.startsWith(`${key}.`))?.slice(key.length + 1) ?? "";
}

/** @param {TableSpec} spec @param {string} sort */
function chooseSort({ key }, sort) {
  const others = state.sorts.filter((other) => !other.startsWith(`${key}.`));
  update(key in state ? { [key]: sort } : { sorts: [...others, `${key}.${sort}`] });
}

/** Without a column, the rows are in the order of their ids. @param {TableSpec} spec */
function currentOrder(spec) {
  /** @type {(key: string | undefined) => TableColumn | undefined} */
  const find = (key) => spec.columns.find((column) => column.key === key);
  const chosen = find(chosenSort(spec).replace(/^-/, ""));
  const column = chosen ?? find(spec.defaultSort);
  const isReversed = Boolean(chosen) && chosenSort(spec).startsWith("-");
  const ascends = Boolean(!column || column.isText || column.key === "start") !== isReversed;
  return { column, isReversed, ascends };
}

/** @param {TableSpec} spec */
function headRow(spec) {
  const order = currentOrder(spec);
  const cells = spec.columns.map((column) => {
    const isCurrent = column === order.column;
    const sort = () => chooseSort(spec, (isCurrent && !order.isReversed ? "-" : "") + column.key);
    const cell = el(
      "th",
      `${column.isText ? "text" : ""} column-${column.key}`,
      button("link", sort, column.title),
    );
    if (isCurrent) cell.ariaSort = order.ascends ? "ascending" : "descending";
    return cell;
  });
  return el("tr", "", ...cells);
}

/** @param {TableSpec} spec @param {number} id */
function bodyRow({ columns, choose, isChosen }, id) {
  const row = el(
    "tr",
    "",
    ...columns.map((column) => el("td", column.isText ? "text" : "", column.cell(id))),
  );
  if (!choose) return row;
  row.tabIndex = 0;
  row.ariaCurrent = String(isChosen?.(id));
  row.addEventListener("click", () => choose(id));
  row.addEventListener("keydown", ({ key }) => key === "Enter" && choose(id));
  return row;
}

/** @param {HTMLElement} holder @param {TableSpec} spec */
export function showTable(holder, spec) {
  let wanted = ROWS_AT_FIRST;
  const showMore = () => {
    wanted += MORE_ROWS;
    fill();
  };
  function fill() {
    const ids = spec.ids();
    const { column, ascends } = currentOrder(spec);
    const shown = firstInOrder(ids, wanted, column?.value ?? Number, ascends ? 1 : -1);
    const body = el("tbody", "", ...shown.map((id) => bodyRow(spec, id)));
    const foot = el(
      "p",
      "faint table-foot",
      `${formatNumber(shown.length)} of ${formatNumber(ids.length)}`,
    );
    if (shown.length < ids.length) foot.append(button("link", showMore, "Show more"));
    const controls = () => [...holder.querySelectorAll("button, tr[tabindex]")];
    const focused = controls().findIndex((control) => control === document.activeElement);
    foot.hidden = shown.length === ids.length && ids.length > 0 && !(spec.key in state);
    const table = el("table", "sortable", el("thead", "", headRow(spec)), body);
    table.style.minWidth = `${(spec.columns.length + 1) * COLUMN_WIDTH}px`;
    holder.replaceChildren(table, foot);
    const successor = controls()[focused];
    if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
  }
  const refill = whenVisible(holder, fill);
  watch(
    ["sort", "functionSort", "sorts"],
    derived(() => [chosenSort(spec)], refill),
  );
  watch(spec.watches, refill);
}

/** Adds a card for a table to the foot of the page. @param {string} title @param {string} text */
export function addTableCard(title, text) {
  const holder = el("div", "table");
  const note = el("span", "faint", text);
  const card = el("section", "card", el("div", "toolbar", el("h2", "", title), note), holder);
  card.ariaLabel = title;
  byId("tables").append(card);
  return { holder, note };
}
