// Finding tasks by their names, commands and pids.

import { byId } from "./dom.js";
import { formatCount, formatNumber } from "./format.js";
import { TaskFlag, taskOverlaps } from "./run.js";
import { bindControl, state, update, watch } from "./state.js";
import { goToTask } from "./view.js";

/** The tasks that have every word. @param {Run} run @param {Texts} commands @param {string[]} words */
function findTasks({ tasks, texts }, commands, words) {
  const flags = new Uint8Array(tasks.count).fill(1);
  for (const word of words) {
    const inText = texts.find(word);
    const inCommand = commands.find(word);
    const pid = /^\d+$/.test(word) ? Number(word) : NaN;
    const wantedFlag = word === "is:failed" ? TaskFlag.failed : 0;
    for (let id = 0; id < tasks.count; id++) {
      const isNamed =
        inText[tasks.label[id]] || inText[tasks.program[id]] || inText[tasks.kind[id]];
      if (!(
        isNamed ||
        inCommand[tasks.command[id]] ||
        tasks.pid[id] === pid ||
        tasks.flags[id] & wantedFlag
      ))
        flags[id] = 0;
    }
  }
  return { flags, ids: tasks.byStart.filter((id) => flags[id]) };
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
    const words = searched.split(/\s+/).filter(Boolean);
    update({ matches: words.length ? findTasks(run, commands, words) : null });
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
