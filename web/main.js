// Loads the run, and sets up the parts of the page for which it has data.

import { followAddress } from "./ui/address.js";
import { showAxis } from "./timeline/axis.js";
import { showBands } from "./timeline/bands.js";
import { showCharts } from "./timeline/charts.js";
import { byId, whenVisible } from "./ui/dom.js";
import { plural } from "./data/format.js";
import { followKeyboard } from "./timeline/keyboard.js";
import { showOverview } from "./ui/overview.js";
import { followPointer } from "./timeline/pointer.js";
import { hottestFunctions, showProfile } from "./profile/profile.js";
import { rangeDetails } from "./timeline/range_details.js";
import { loadRun } from "./data/run.js";
import { sampleRateSections, Samples } from "./profile/samples.js";
import { followSearch } from "./ui/search.js";
import { showSmallTables } from "./tables/small_tables.js";
import { state, watch } from "./ui/state.js";
import { showTaskChart } from "./timeline/task_chart.js";
import { taskDetails } from "./timeline/task_details.js";
import { showTaskTable } from "./tables/task_table.js";
import { followTheme } from "./ui/theme.js";

/** The pane beside the timeline. @param {Run} run @param {Samples | null} samples */
function showDetails(run, samples) {
  const pane = byId("details");
  const fill = whenVisible(pane, () => {
    const isInStep = samples?.task() === state.task && samples.range() === state.range;
    const functions = isInStep ? hottestFunctions(samples) : [];
    pane.replaceChildren(
      ...(state.task >= 0 ? taskDetails(run, state.task, functions) : rangeDetails(run, functions)),
    );
  });
  watch(["task", "range", "colour", "event", "program", "look"], fill);
  byId("charts").addEventListener("toggle", fill, { capture: true });
}

/** @param {Run} run */
function showRun(run) {
  const hasTasks = run.tasks.count > 0;
  const hasProfile = run.profile.samples.stack.length > 0;
  if (!hasTasks && run.sections.length === 0) run.sections = sampleRateSections(run);
  const hasTimeline = hasTasks || run.sections.length + run.phases.length + run.marks.length > 0;
  byId("timeline").hidden = !hasTimeline;
  for (const id of ["tasks", "task-search", "task-table-section"]) byId(id).hidden = !hasTasks;
  byId("profile").hidden = !hasProfile;
  byId("notice").hidden = hasTimeline || hasProfile;
  byId("notice").textContent = "This run holds no tasks, readings or stack samples.";
  byId("search", HTMLInputElement).placeholder = `Search ${plural(run.taskNoun)}`;
  byId("content").hidden = false;

  const samples = hasProfile ? new Samples(run) : null;
  followAddress(run);
  followTheme();
  followKeyboard(run);
  showOverview(run);
  showSmallTables(run);
  if (hasTimeline) {
    followPointer(run);
    showAxis(run);
    showBands(run);
    showCharts(run);
    showDetails(run, samples);
  }
  if (samples) showProfile(samples);
  if (hasTasks) {
    followSearch(run);
    showTaskChart(run);
    showTaskTable(run);
  }
}

/** @param {unknown} error */
function showFailure(error) {
  byId("notice").hidden = false;
  byId("notice").textContent =
    `This page cannot be shown: it is damaged, or the browser is too old for it (${error}). ` +
    "Write it again with runchart report.";
  document.body.dataset.state = "failed";
}

/** Parts are drawn once they are seen to be on the screen, which takes a frame. */
async function markReady() {
  await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  performance.mark("ready");
  document.body.dataset.state = "ready";
}

loadRun().then(showRun).then(markReady, showFailure);
