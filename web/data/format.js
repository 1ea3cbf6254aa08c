// Quantities as people read them, in the same forms as the text summary.

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
/** @type {Partial<Record<Unit, string>>} */
const SUFFIXES = { percent: "%", W: " W", J: " J", celsius: " °C", MHz: " MHz" };
const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** Like C's printf, and unlike toFixed, it rounds an exact half to the even digit.
 * @param {number} value @param {number} places */
export function fixed(value, places) {
  const isHalf = Math.abs((value * 2 ** (places + 1)) % 2) === 1;
  const even = (2 * Math.round((value * 10 ** places) / 2)) / 10 ** places;
  return (isHalf ? even : value).toFixed(places);
}

/** @param {number} value */
function threeDigits(value) {
  const size = Math.abs(value);
  return fixed(value, size < 9.995 ? 2 : size < 99.95 ? 1 : 0);
}

/** @param {number} value */
function twoPlaces(value) {
  return String(value).padStart(2, "0");
}

/** @param {number} value */
export function formatNumber(value) {
  if (!Number.isFinite(value)) return "n/a";
  if (Math.abs(value) >= 1e15) return value.toExponential(2);
  if (Math.abs(value) >= 99.95) return grouped.format(value);
  return String(Number(value.toPrecision(3)));
}

/** @param {number} count @param {string} noun */
export function formatCount(count, noun) {
  return `${formatNumber(count)} ${count === 1 ? noun : plural(noun)}`;
}

/** @param {string} noun */
export function plural(noun) {
  return noun + (/(s|ch)$/.test(noun) ? "es" : "s");
}

/** @param {string} text */
export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  if (!Number.isFinite(bytes)) return "n/a";
  let unit = 0;
  for (; Math.abs(bytes) >= 1023.5 && unit + 1 < BYTE_UNITS.length; unit++) bytes /= 1024;
  return `${unit ? threeDigits(bytes) : bytes.toFixed(0)} ${BYTE_UNITS[unit]}`;
}

/** @param {number} ns @returns {string} */
export function formatDuration(ns) {
  if (!Number.isFinite(ns)) return "n/a";
  if (ns < 0) return `-${formatDuration(-ns)}`;
  if (ns === 0) return "0 s";
  if (ns < 999.5) return `${ns.toFixed(0)} ns`;
  if (ns < 999.5e3) return `${threeDigits(ns / 1e3)} µs`;
  if (ns < 999.5e6) return `${threeDigits(ns / 1e6)} ms`;
  if (ns < 99.95e9) return `${threeDigits(ns / 1e9)} s`;
  const seconds = Math.round(ns / 1e9);
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${twoPlaces(seconds % 60)}s`;
  const minutes = Math.round(seconds / 60);
  const hours = Math.round(minutes / 60);
  if (hours < 48) return `${Math.floor(minutes / 60)}h ${twoPlaces(minutes % 60)}m`;
  return `${Math.floor(hours / 24)}d ${twoPlaces(hours % 24)}h`;
}

/**
 * A moment, with the digits that tell it from one `step` away.
 * @param {number} ns @param {number} step @returns {string}
 */
export function formatTime(ns, step) {
  if (ns < 0) return `-${formatTime(-ns, step)}`;
  const grain = Math.min(10 ** Math.floor(Math.log10(Math.max(step, 1))), 1e9);
  const time = Math.round(ns / grain) * grain;
  /** @type {(value: number, unit: number) => string} */
  const inUnits = (value, unit) => (value / unit).toFixed(Math.max(0, Math.log10(unit / grain)));

  if (time === 0) return "0 s";
  if (time < 1e6) return `${inUnits(time, 1e3)} µs`;
  if (time < 1e9 && grain < 1e8) return `${inUnits(time, 1e6)} ms`;
  if (time < 60e9) return `${inUnits(time, 1e9)} s`;
  const minutes = Math.floor(time / 60e9);
  const rest = time % 60e9;
  const head =
    minutes < 60 ? `${minutes}m` : `${Math.floor(minutes / 60)}h ${twoPlaces(minutes % 60)}m`;
  if (step >= 60e9 && rest === 0) return head;
  return `${head} ${rest < 10e9 ? "0" : ""}${inUnits(rest, 1e9)}s`;
}

/** @param {number} part @param {number} whole */
export function formatShare(part, whole) {
  return whole > 0 ? `${fixed((100 * part) / whole, 1)}%` : "n/a";
}

/** @param {number} value @param {Measure} measure */
export function formatValue(value, { unit, perSecond }) {
  if (!Number.isFinite(value)) return "n/a";
  const rate = perSecond ? "/s" : "";
  if (unit === "bytes") return formatBytes(value) + rate;
  if (unit === "nanoseconds") return formatDuration(value) + rate;
  const number = formatNumber(unit === "percent" ? Math.round(value * 100) / 100 : value);
  if (unit === "cores") return number === "1" ? "1 core" : `${number} cores`;
  return number + (SUFFIXES[unit] ?? "") + rate;
}

/** The least of 1, 2 and 5 times a power of ten that is not below the value. @param {number} value */
export function roundUp(value, factors = [1, 2, 5]) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * (factors.find((factor) => factor * power >= value) ?? 10);
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}

/** A table's value, which may be unknown. @param {Cell} value @param {Unit} unit */
export function formatCell(value, unit) {
  return typeof value === "string" ? value : formatValue(value ?? NaN, { unit, perSecond: false });
}
