// Sections that fold. Which of them are open is part of the state, and so of the address.

import { state, update, watch } from "./state.js";

/** A list with an item taken out, or else added. @template T @param {T[]} list @param {T} item */
export function toggledIn(list, item) {
  return list.includes(item) ? list.filter((other) => other !== item) : [...list, item];
}

/** @param {string} key @param {boolean} isOpenAtFirst */
export function isOpen(key, isOpenAtFirst) {
  return isOpenAtFirst !== state.sections.includes(key);
}

/**
 * Keeps a section and the state equal. `fill` is called when it is first open.
 * @param {HTMLDetailsElement} section @param {string} key
 */
export function bindFold(section, key, isOpenAtFirst = false, fill = () => {}) {
  let isFilled = false;
  const follow = () => {
    section.open = isOpen(key, isOpenAtFirst);
    if (section.open && !isFilled) fill();
    isFilled ||= section.open;
  };
  // The element's own event comes late, after which the state could undo the click.
  section.querySelector("summary")?.addEventListener("click", (event) => {
    event.preventDefault();
    update({ sections: toggledIn(state.sections, key) });
    follow();
  });
  // A browser opens a section by itself to show what its own search has found.
  section.addEventListener("toggle", () => {
    if (section.open !== isOpen(key, isOpenAtFirst))
      update({ sections: toggledIn(state.sections, key) });
  });
  watch(["sections"], follow);
  return section;
}
