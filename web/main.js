// Loads the run, and sets up the parts of the page for which it has data.

import { followAddress } from "./ui/address.js";
import { showAxis } from "./timeline/axis.js";
import { showBands } from "./timeline/bands.js";
import { showCharts } from "./timeline/charts.js";
import { byId } from "./ui/dom.js";
import { plural } from "./data/format.js";
import { showKernelTable } from "./tables/kernel_table.js";
import { followKeyboard } from "./timeline/keyboard.js";
import { showOpening } from "./ui/opening.js";
import { showOverview } from "./ui/overview.js";
import { showDetails } from "./details/pane.js";
import { showPathStrip } from "./timeline/path_strip.js";
import { followPointer } from "./timeline/pointer.js";
import { showProfile } from "./profile/profile.js";
import { followReveal } from "./timeline/reveal.js";
import { loadRun } from "./data/run.js";
import { sampleRateSections, Samples } from "./profile/samples.js";
import { followSearch } from "./ui/search.js";
import { showSmallTables } from "./tables/small_tables.js";
import { showTaskChart } from "./timeline/task_chart.js";
import { showTaskTable } from "./tables/task_table.js";
import { followTheme } from "./ui/theme.js";

/** @param {Run} run @param {Samples | null} samples */
function showTimeline(run, samples) {
  followPointer(run);
  showAxis(run);
  if (run.path.count > 0) showPathStrip(run);
  showBands(run);
  showCharts(run);
  showDetails(run, samples);
  followReveal(run.tasks.count > 0 ? showTaskChart(run) : null);
}

/** @param {Run} run */
async function showRun(run) {
  const hasTasks = run.tasks.count > 0;
  const hasProfile = run.profile.samples.stack.length > 0;
  if (!hasTasks && run.sections.length === 0) run.sections = sampleRateSections(run);
  const hasTimeline = hasTasks || run.sections.length + run.phases.length + run.marks.length > 0;
  byId("timeline").hidden = !hasTimeline;
  for (const id of ["tasks", "task-search", "task-table-section"]) byId(id).hidden = !hasTasks;
  for (const id of ["path-row", "path-legend"]) byId(id).hidden = run.path.count === 0;
  byId("profile").hidden = !hasProfile;
  byId("notice").hidden = hasTimeline || hasProfile;
  byId("notice").textContent = "This run holds no tasks, readings or stack samples.";
  byId("search", HTMLInputElement).placeholder = `Search ${plural(run.taskNoun)}`;
  byId("content").hidden = false;

  const samples = hasProfile ? new Samples(run) : null;
  followAddress(run);
  followTheme(run);
  followKeyboard(run);
  if (hasTasks) await followSearch(run);
  showOpening(run);
  showOverview(run);
  if (run.tasks.kernels.length > 0) showKernelTable(run);
  showSmallTables(run);
  if (samples) showProfile(samples);
  if (hasTasks) showTaskTable(run);
  if (hasTimeline) showTimeline(run, samples);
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
