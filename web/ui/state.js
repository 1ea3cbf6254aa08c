// What the user has chosen. Parts of the page watch it, and redraw at most once a frame.

export const state = /** @type {State} */ ({});

/** @type {{ keys: (keyof State)[], action: () => void }[]} */
const watchers = [];
/** @type {Set<string>} */
let changed = new Set();

function notify() {
  const keys = changed;
  changed = new Set();
  for (const watcher of watchers) if (watcher.keys.some((key) => keys.has(key))) watcher.action();
}

/** Values are replaced, never changed in place. @param {Partial<State>} patch */
export function update(patch) {
  for (const [key, value] of Object.entries(patch)) {
    if (Reflect.get(state, key) === value) continue;
    if (changed.size === 0) requestAnimationFrame(notify);
    changed.add(key);
    Reflect.set(state, key, value);
  }
}

/** Calls `action` now, and after any key changes. @param {(keyof State)[]} keys @param {() => void} action */
export function watch(keys, action) {
  watchers.push({ keys, action });
  action();
}

/**
 * A function that gives the result of `compute`, called anew only when an input has changed.
 * @template T @param {() => unknown[]} inputs @param {() => T} compute @returns {() => T}
 */
export function derived(inputs, compute) {
  /** @type {{ inputs: unknown[], value: T } | undefined} */
  let last;
  return () => {
    const now = inputs();
    if (!last?.inputs.every((input, i) => input === now[i]))
      last = { inputs: now, value: compute() };
    return last.value;
  };
}

/**
 * Keeps a form control and a key equal.
 * @param {HTMLInputElement | HTMLSelectElement} control @param {keyof State} key
 */
export function bindControl(control, key) {
  const property = control.type === "checkbox" ? "checked" : "value";
  control.addEventListener("input", () => {
    const value = Reflect.get(control, property);
    update({ [key]: typeof state[key] === "number" ? Number(value) : value });
  });
  control.addEventListener("keydown", (event) => {
    if (control.type !== "search" || Reflect.get(event, "key") !== "Escape") return;
    update({ [key]: "" });
    control.blur();
  });
  watch([key], () => {
    if (Reflect.get(control, property) !== state[key]) Reflect.set(control, property, state[key]);
  });
}
