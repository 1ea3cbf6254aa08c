// A GPU's performance states and throttle reasons, as named stretches of time.

/** NVML's bits, from the lowest. Being idle is no throttling. */
const THROTTLE_REASONS = [
  "",
  "application clocks",
  "power cap",
  "hardware slowdown",
  "sync boost",
  "heat (software)",
  "heat (hardware)",
  "power brake",
  "display clocks",
];

/** @param {number} mask */
function reasons(mask) {
  return THROTTLE_REASONS.filter((reason, bit) => reason && mask & (1 << bit)).join(", ");
}

/** A state that never changes gives no stretch. @param {Run["gpuCodes"][number]} code */
export function gpuStretches({ owner, metric, steps: { times, means } }) {
  const isThrottle = metric === "gpu_throttle";
  const items = Array.from(means, (code, i) => ({
    name: Number.isNaN(code) ? "" : isThrottle ? reasons(code) : `P${code}`,
    start: times[i],
    end: times[i + 1],
    colour: isThrottle ? 6 : code <= 2 ? 2 : 8,
  })).filter(({ name }) => name);
  const isTelling = isThrottle || items.some(({ name }) => name !== items[0].name);
  return { title: `${owner} ${isThrottle ? "throttled" : "state"}`, items: isTelling ? items : [] };
}
