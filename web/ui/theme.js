// The colours of canvases. They are set in page.css, and read from there when the theme changes.

import { byId } from "./dom.js";
import { state, update, watch } from "./state.js";

export const BAR_COLOURS = 8;
const LINE_COLOURS = 8;

export const theme = {
  paper: "",
  band: "",
  ink: "",
  faint: "",
  grid: "",
  edge: "",
  accent: "",
  bad: "",
  /** @type {string[]} The last one is for all the rest. */
  bars: [],
  /** @type {string[]} */
  lines: [],
  /** @type {string[]} */
  causes: [],
  font: "",
};

/** @param {Run} run */
function readTheme(run) {
  const style = getComputedStyle(document.documentElement);
  /** @type {(name: string) => string} */
  const get = (name) => style.getPropertyValue(`--${name}`).trim();
  for (const name of ["paper", "band", "ink", "faint", "grid", "edge", "accent", "bad"])
    Reflect.set(theme, name, get(name));
  theme.bars = Array.from({ length: BAR_COLOURS + 1 }, (_, i) => get(`bar-${i}`));
  theme.lines = Array.from({ length: LINE_COLOURS }, (_, i) => get(`line-${i}`));
  theme.causes = run.causes.map(({ name }) => get(`cause-${name}`));
  theme.font = `11px ${get("sans")}`;
}

/** @param {Run} run */
export function followTheme(run) {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const current = () => state.theme || (prefersDark.matches ? "dark" : "light");
  const redraw = () => update({ look: state.look + 1 });
  const apply = () => {
    document.documentElement.dataset.theme = current();
    readTheme(run);
    redraw();
  };
  watch(["theme"], apply);
  prefersDark.addEventListener("change", apply);
  byId("theme").onclick = () => update({ theme: current() === "dark" ? "light" : "dark" });

  let size = "";
  const resized = () => {
    const now = `${document.body.clientWidth} ${innerHeight} ${devicePixelRatio}`;
    if (size !== now) redraw();
    size = now;
  };
  new ResizeObserver(resized).observe(document.body);
  addEventListener("resize", resized);
}
