// What the pane says of the phases inside the selected one.

import { formatNumber } from "../data/format.js";
import { amountList, link } from "./lists.js";
import { selectPhase } from "../ui/selection.js";

/** Those of one name are taken together, and lead to the longest. @param {Run} run @param {number} outer */
export function innerPhases(run, outer) {
  const { phases } = run;
  /** @type {(id: number) => number} */
  const lengthOf = (id) => phases[id].end - phases[id].start;
  /** @type {Map<string, { ns: number, count: number, longest: number }>} */
  const byName = new Map();
  phases.forEach(({ parent, name }, id) => {
    if (parent !== outer) return;
    const sum = byName.get(name) ?? { ns: 0, count: 0, longest: id };
    byName.set(name, sum);
    sum.ns += lengthOf(id);
    sum.count++;
    if (lengthOf(id) > lengthOf(sum.longest)) sum.longest = id;
  });
  const amounts = Array.from(byName, ([name, { ns, count, longest }]) => {
    const text = count > 1 ? `${name} ×${formatNumber(count)}` : name;
    return { name: () => link(text, () => selectPhase(run, longest)), ns };
  });
  return amountList("Inner phases", "", amounts, lengthOf(outer));
}
