// Keeps the state in the URL's fragment, so that a view can be reloaded and sent on.

import { TaskFlag } from "../data/run.js";
import { NOTHING } from "./selection.js";
import { state, update, watch } from "./state.js";
import { fitRange, fitView } from "./view.js";

const MOST_TASKS_AS_TREE = 300;
const SAVE_DELAY_MS = 150;
const LEAST_MS_BETWEEN_SAVES = 400;

/** @param {Run} run @returns {Omit<State, "matches" | "reveal" | "look">} */
function defaults(run) {
  const { count, flags, kind } = run.tasks;
  const isTrace = flags.some((flag) => flag & TaskFlag.nested);
  return {
    view: run.span,
    ...NOTHING,
    query: "",
    only: false,
    layout: count > MOST_TASKS_AS_TREE || isTrace ? "lanes" : "tree",
    colour: run.taskNoun !== "process" && kind.some((id) => id !== kind[0]) ? "kind" : "program",
    folded: false,
    toggled: [],
    sections: [],
    sort: "",
    theme: "",
    event: 0,
    program: -1,
    inverted: false,
    focus: [],
    frame: -1,
    functionQuery: "",
    functionSort: "",
    sorts: [],
  };
}

/** @param {string} text @returns {Span | undefined} */
function parseSpan(text) {
  const [from, to] = text.split(",").map((seconds) => Math.round(Number(seconds) * 1e9));
  return Number.isFinite(to - from) && to > from ? [from, to] : undefined;
}

/** For each key, its value from a text; undefined if the text is none. @param {Run} run */
function parsers(run) {
  /** @typedef {(text: string) => unknown} Parser */
  /** @type {(count: number) => Parser} */
  const below = (count) => (text) => (/^\d+$/.test(text) && +text < count ? +text : undefined);
  /** @type {(...choices: string[]) => Parser} */
  const oneOf =
    (...choices) =>
    (text) =>
      choices.find((choice) => choice === text);
  /** @type {Parser} */
  const flag = (text) => text === "true";
  /** @type {Parser} */
  const integers = (text) => text.split(",").map(Number).filter(Number.isInteger);
  /** @type {Parser} */
  const words = (text) => text.split(",");
  /** @type {Record<string, Parser>} */
  const table = {
    view: (text) => fitView(run, parseSpan(text) ?? run.span),
    range: (text) => fitRange(run, parseSpan(text) ?? [0, 0]),
    task: below(run.tasks.count),
    finding: below(run.findings.length),
    rank: below(run.ranks.length),
    phase: below(run.phases.length),
    cause: below(run.causes.length),
    part: below(run.parts.length),
    kernel: (text) =>
      run.tasks.kernels.some((id) => run.tasks.program[id] === +text) ? +text : undefined,
    frame: below(run.profile.name.length),
    event: below(run.events.length),
    program: (text) => (run.profile.samples.program.includes(+text) ? +text : undefined),
    layout: oneOf("tree", "lanes"),
    colour: oneOf("program", "kind"),
    theme: oneOf("light", "dark"),
    only: flag,
    folded: flag,
    inverted: flag,
    toggled: integers,
    focus: integers,
    sections: words,
    sorts: words,
  };
  return table;
}

/** @param {string} key @param {unknown} value */
function toText(key, value) {
  const isSpan = (key === "view" || key === "range") && Array.isArray(value);
  return String(isSpan ? value.map((ns) => Math.round(ns) / 1e9) : value);
}

/** Sets the state from the address, and from then on keeps the two equal. @param {Run} run */
export function followAddress(run) {
  const initial = defaults(run);
  const parse = parsers(run);
  const keys = /** @type {(keyof typeof initial)[]} */ (Object.keys(initial));

  /** What the address changes. */
  function read() {
    const given = new URLSearchParams(location.hash.slice(1));
    /** @type {[string, unknown][]} */
    const entries = keys.map((key) => {
      const text = given.get(key);
      return [key, (text ? (parse[key] ?? String)(text) : undefined) ?? initial[key]];
    });
    return Object.fromEntries(
      entries.filter(
        ([key, value]) => !(key in state) || String(value) !== String(Reflect.get(state, key)),
      ),
    );
  }

  let savedAt = -Infinity;
  let knownHash = location.hash;
  function save() {
    // An address that the user has just entered must not be overwritten before its event comes.
    if (location.hash !== knownHash) return;
    const parts = keys
      .filter((key) => toText(key, state[key]) !== toText(key, initial[key]))
      .map((key) => new URLSearchParams({ [key]: toText(key, state[key]) }));
    const fragment = parts.join("&").replaceAll("%2C", ",");
    if (fragment === location.hash.slice(1)) return;
    savedAt = performance.now();
    history.replaceState(null, "", `${location.href.split("#")[0]}#${fragment}`);
    knownHash = location.hash;
  }

  Object.assign(state, read(), { matches: null, reveal: 0, look: 0 });
  let timer = 0;
  addEventListener("hashchange", () => {
    clearTimeout(timer);
    knownHash = location.hash;
    update({ ...read(), reveal: state.reveal + 1 });
  });
  // Browsers limit how often the address may change, so a series of changes waits for a pause.
  watch(keys, () => {
    clearTimeout(timer);
    if (performance.now() - savedAt > LEAST_MS_BETWEEN_SAVES) save();
    else timer = window.setTimeout(save, SAVE_DELAY_MS);
  });
}
