// Numbers and times for people.

export const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const fine = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;

/** @param {number} value */
export const figure = (value) => (value < 100 ? fine(value) : whole(value));

/** @param {number} ms */
export const millis = (ms) => `${figure(ms)} ms`;

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number[]} parts */
const twoDigits = (...parts) => parts.map((part) => String(part).padStart(2, "0"));

/**
 * The local time of day.
 * @param {string | number} time
 */
export function clock(time) {
  const date = new Date(time);
  return twoDigits(date.getHours(), date.getMinutes(), date.getSeconds()).join(":");
}

/**
 * The local date.
 * @param {string | number} time
 */
export function day(time) {
  const date = new Date(time);
  return twoDigits(date.getFullYear(), date.getMonth() + 1, date.getDate()).join("-");
}

/**
 * The local date and time.
 * @param {string | number} time
 */
export const moment = (time) => `${day(time)} ${clock(time)}`;

/** @param {string} word */
export const capitalised = (word) => word.charAt(0).toUpperCase() + word.slice(1);
