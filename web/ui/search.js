// Which tasks stand out: those that a search finds, or else those of the selected finding or cause.

import { byId } from "./dom.js";
import { formatCount, formatNumber } from "../data/format.js";
import { rankOf, TaskFlag, taskOverlaps } from "../data/run.js";
import { goToTask } from "./selection.js";
import { bindControl, state, update, watch } from "./state.js";

/** @typedef {(id: number) => unknown} Test */

/** @type {Map<string, number>} */
const FLAG_WORDS = new Map([
  ["is:failed", TaskFlag.harmful],
  ["is:nonzero", TaskFlag.failed],
  ["is:unfinished", TaskFlag.unfinished],
]);

/** @param {Run} run @param {Iterable<number>} ids @returns {Test} */
function amongTest({ tasks }, ids) {
  const flags = new Uint8Array(tasks.count);
  for (const id of ids) if (id >= 0) flags[id] = 1;
  return (id) => flags[id];
}

/** @param {Run} run @param {Texts} commands @param {string} word @returns {Test} */
function wordTest(run, commands, word) {
  const { tasks, texts } = run;
  const flag = FLAG_WORDS.get(word.toLowerCase());
  if (flag) return (id) => tasks.flags[id] & flag;
  if (word.toLowerCase() === "is:critical") return amongTest(run, run.path.task);
  const inText = texts.find(word);
  const inCommand = commands.find(word);
  const pid = /^\d+$/.test(word) ? Number(word) : NaN;
  return (id) =>
    inText[tasks.label[id]] ||
    inText[tasks.program[id]] ||
    inText[tasks.kind[id]] ||
    (tasks.command[id] >= 0 && inCommand[tasks.command[id]]) ||
    tasks.pid[id] === pid;
}

/** @param {Run} run @param {string} name @returns {Test} */
function exactTest({ tasks, texts }, name) {
  const isName = texts.find(name).map((found, text) => Number(found && texts.get(text) === name));
  return (id) => isName[tasks.program[id]] || isName[tasks.kind[id]];
}

/** @param {Run} run @param {string} title @param {Test[]} tests @returns {Matches} */
function passing({ tasks }, title, tests) {
  const flags = new Uint8Array(tasks.count).fill(1);
  for (const test of tests) for (let id = 0; id < flags.length; id++) if (!test(id)) flags[id] = 0;
  return { title, flags, ids: tasks.byStart.filter((id) => flags[id]) };
}

/**
 * The tasks that have every word; or after "=", exactly that program or kind.
 * @param {Run} run @param {Texts} commands @param {string} query
 */
function findTasks(run, commands, query) {
  const words = query.split(/\s+/).filter(Boolean);
  const tests = /^=./.test(query)
    ? [exactTest(run, query.slice(1))]
    : words.map((word) => wordTest(run, commands, word));
  return passing(run, `matching “${query}”`, tests);
}

/** @param {Run} run @returns {Matches | null} */
function tasksOfSelection(run) {
  const { tasks, path, findings } = run;
  const { finding, cause, part, kernel, rank } = state;
  /** @type {(title: string, test: Test) => Matches} */
  const those = (title, test) => passing(run, title, [test]);
  /** @type {(column: Int32Array, value: number) => Test} */
  const onPath = (column, value) =>
    amongTest(
      run,
      path.task.filter((_, segment) => column[segment] === value),
    );

  if (findings[finding]?.tasks.length)
    return those("of the finding", amongTest(run, findings[finding].tasks));
  if (cause >= 0)
    return those(`on the critical path, ${run.causes[cause].activity}`, onPath(path.cause, cause));
  if (part >= 0) return those("of that part of the critical path", onPath(path.part, part));
  if (kernel >= 0)
    return those(
      `that are launches of ${run.texts.get(kernel)}`,
      (id) => tasks.flags[id] & TaskFlag.kernel && tasks.program[id] === kernel,
    );
  return rank >= 0 ? those("", (id) => rankOf(run, id) === rank) : null;
}

/** The matches that touch the selected range and are of the selected rank, by start. @param {Run} run */
export function chosenTasks(run) {
  const { matches, range, rank } = state;
  const ids = matches?.ids ?? run.tasks.byStart;
  if (!range && rank < 0) return ids;
  return ids.filter(
    (id) =>
      (!range || taskOverlaps(run.tasks, id, range)) && (rank < 0 || rankOf(run, id) === rank),
  );
}

/** @param {Run} run @param {number} step */
function goToNextMatch(run, step) {
  const ids = state.matches ? chosenTasks(run) : new Int32Array();
  if (ids.length === 0) return;
  const at = ids.indexOf(state.task);
  goToTask(run, ids[at < 0 && step < 0 ? ids.length - 1 : (at + step + ids.length) % ids.length]);
}

/** @param {Run} run */
function describeMatches(run) {
  if (!state.matches) return "";
  const ids = chosenTasks(run);
  const at = ids.indexOf(state.task);
  const elsewhere = state.matches.ids.length - ids.length;
  return (
    (at < 0 ? "" : `${formatNumber(at + 1)} of `) +
    formatCount(ids.length, "match") +
    (elsewhere ? `, and ${formatNumber(elsewhere)} outside the selection` : "")
  );
}

/** Resolves once the search in the address, if there is one, has been made. @param {Run} run */
export async function followSearch(run) {
  const input = byId("search", HTMLInputElement);
  /** @type {Texts | undefined} */
  let commands;
  let searched = "";
  async function search() {
    if (state.query.trim()) commands ??= await run.commands();
    const { query, finding, cause, part, kernel, rank } = state;
    const wanted = query.trim() ? `?${query}` : String([finding, cause, part, kernel, rank]);
    // Keys typed while the commands were unpacked share one search.
    if (wanted === searched) return;
    searched = wanted;
    update({
      matches: commands && query.trim() ? findTasks(run, commands, query) : tasksOfSelection(run),
    });
  }

  await search();
  bindControl(input, "query");
  watch(["query", "finding", "cause", "part", "kernel", "rank"], search);
  watch(["matches", "task", "range", "rank"], () => {
    byId("match-count").textContent = describeMatches(run);
  });
  input.addEventListener("keydown", async (event) => {
    if (event.key !== "Enter") return;
    await search();
    goToNextMatch(run, event.shiftKey ? -1 : 1);
  });
}
