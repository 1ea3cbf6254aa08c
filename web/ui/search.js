// Finding tasks by their names, commands and pids.

import { byId } from "./dom.js";
import { formatCount, formatNumber } from "../data/format.js";
import { TaskFlag, taskOverlaps } from "../data/run.js";
import { bindControl, state, update, watch } from "./state.js";
import { goToTask } from "./view.js";

/** @param {Run} run @param {Texts} commands @param {string} word @returns {(id: number) => unknown} */
function wordTest({ tasks, texts }, commands, word) {
  if (word === "is:failed") return (id) => tasks.flags[id] & TaskFlag.failed;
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

/** @param {Run} run @param {string} name @returns {(id: number) => unknown} */
function exactTest({ tasks, texts }, name) {
  const isName = texts.find(name).map((found, text) => Number(found && texts.get(text) === name));
  return (id) => isName[tasks.program[id]] || isName[tasks.kind[id]];
}

/**
 * The tasks that have every word; or after "=", exactly that program or kind.
 * @param {Run} run @param {Texts} commands @param {string} query @returns {Matches | null}
 */
function findTasks(run, commands, query) {
  const tests = /^=./.test(query)
    ? [exactTest(run, query.slice(1))]
    : query
        .split(/\s+/)
        .filter(Boolean)
        .map((word) => wordTest(run, commands, word));
  if (tests.length === 0) return null;
  const flags = new Uint8Array(run.tasks.count).fill(1);
  for (const test of tests) for (let id = 0; id < flags.length; id++) if (!test(id)) flags[id] = 0;
  return { flags, ids: run.tasks.byStart.filter((id) => flags[id]) };
}

/** The tasks that match the search and touch the selected range, by start. @param {Run} run */
export function chosenTasks({ tasks }) {
  const { matches, range } = state;
  const ids = matches?.ids ?? tasks.byStart;
  return range ? ids.filter((id) => taskOverlaps(tasks, id, range)) : ids;
}

/** @param {Run} run @param {number} step */
function goToNextMatch(run, step) {
  const ids = state.matches?.ids;
  if (!ids?.length) return;
  const at = ids.indexOf(state.task);
  goToTask(run, ids[at < 0 && step < 0 ? ids.length - 1 : (at + step + ids.length) % ids.length]);
}

function showMatchCount() {
  const ids = state.matches?.ids;
  const at = ids?.indexOf(state.task) ?? -1;
  const place = at < 0 ? "" : `${formatNumber(at + 1)} of `;
  byId("match-count").textContent = ids ? place + formatCount(ids.length, "match") : "";
}

/** @param {Run} run */
export function followSearch(run) {
  const input = byId("search", HTMLInputElement);
  let searched = "";
  async function search() {
    if (state.query === searched) return;
    const commands = await run.commands();
    // Keys typed while the commands were unpacked share one search.
    if (state.query === searched) return;
    searched = state.query;
    update({ matches: findTasks(run, commands, searched) });
  }

  bindControl(input, "query");
  watch(["query"], search);
  watch(["matches", "task"], showMatchCount);
  input.addEventListener("keydown", async (event) => {
    if (event.key === "Escape") input.blur();
    if (event.key !== "Enter") return;
    await search();
    goToNextMatch(run, event.shiftKey ? -1 : 1);
  });
}
