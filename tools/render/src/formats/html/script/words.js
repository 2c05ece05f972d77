// SPDX-License-Identifier: MIT OR Apache-2.0
// Figures and names as the reader sees them.

const THOUSANDS = new Intl.NumberFormat("en");
const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number} count */
function whole(count) {
  return THOUSANDS.format(count);
}

/** @param {number} amount */
function rounded(amount) {
  return amount >= 100 ? whole(Math.round(amount)) : THREE_DIGITS.format(amount);
}

/** @param {number} count @param {string} one @param {string} many */
function counted(count, one, many = one + "s") {
  return `${whole(count)} ${count === 1 ? one : many}`;
}

/** @param {number} part @param {number} total */
function percent(part, total) {
  const share = (100 * part) / (total || 1);
  return (share > 0 && share < 0.01 ? "<0.01" : share.toFixed(2)) + " %";
}

/** @param {number} value */
function signed(value) {
  return (value < 0 ? "\u2212" : "+") + Math.abs(value).toFixed(2);
}

/** @param {string} text */
function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * The CPU time, or else the events, that samples stand for.
 * @param {number} samples @param {SampledEvent} event
 */
function worth(samples, { nanoseconds, interval, unit }) {
  if (!nanoseconds) return interval ? `${whole(samples * interval)} ${unit}` : "";
  const milliseconds = (samples * nanoseconds) / 1e6;
  return milliseconds < 1000 ? `${rounded(milliseconds)} ms` : `${rounded(milliseconds / 1000)} s`;
}

/**
 * A share with its time and its samples.
 * @param {number} samples @param {Scene} scene
 */
function figures(samples, { tally, run, event }) {
  return `${percent(samples, tally.total)} (${[worth(samples, run.events[event]), counted(samples, "sample")].filter(Boolean).join(", ")})`;
}

/** @param {Growth} growth @param {Scale} scale */
function beforeAndAfter({ amounts }, { unit }) {
  return `from ${rounded(amounts[0])} to ${rounded(amounts[1])} ${unit}`;
}

/**
 * A name without its parameters and outer scopes, for where there is little room.
 * @param {string} name
 */
function shortName(name) {
  let bare = name;
  for (let last = ""; last !== bare;) [last, bare] = [bare, bare.replace(/(\w)<[^<>]*>/, "$1")];
  bare = bare.replace(/(\w)\(.*\)( const)?$/, "$1");
  if (/^[^ ]+\+0x[0-9a-f]+$/.test(bare)) return bare.slice(bare.lastIndexOf("+"));
  if (/[ [@]/.test(bare)) return bare;
  const scopes = bare.slice(bare.lastIndexOf("/") + 1).split(/(?<=::|\.)/);
  return scopes.slice(-2).join("");
}
