// SPDX-License-Identifier: MIT OR Apache-2.0
// Telling a change from sampling noise. The methods are those of the report crate's statistics.rs,
// which cannot know the ranges and filters that a reader will choose.

/**
 * The chance that a normal variable exceeds `z`, by Laplace's continued fraction.
 * @param {number} z
 */
function normalTail(z) {
  let fraction = z;
  for (let term = 500; term > 0; term--) fraction = z + term / fraction;
  return Math.exp((-z * z) / 2) / Math.sqrt(2 * Math.PI) / fraction;
}

/**
 * How many standard deviations make the bounds of all estimates hold together.
 * @param {number} confidence In per cent.
 * @param {number} estimates
 */
function quantile(confidence, estimates) {
  const outside = (1 - confidence / 100) / Math.max(estimates, 1);
  let [low, high] = [0, 40];
  for (let round = 0; round < 60; round++) {
    const middle = (low + high) / 2;
    if (2 * normalTail(middle) > outside) low = middle;
    else high = middle;
  }
  return high;
}

/**
 * Wilson's bounds of a share.
 * @param {number} part @param {number} total @param {number} z
 */
function shareBounds(part, total, z) {
  if (!total) return [0, 1];
  const spread = z * Math.sqrt((part * (total - part)) / total + (z * z) / 4);
  return [-spread, spread].map((step) => Math.min(1, Math.max(0, (part + (z * z) / 2 + step) / (total + z * z))));
}

/**
 * Byar's bounds of a count.
 * @param {number} count @param {number} z
 */
function countBounds(count, z) {
  /** @type {(count: number, z: number) => number} */
  const bound = (count, z) => count && count * Math.max(0, 1 - 1 / (9 * count) + z / (3 * Math.sqrt(count))) ** 3;
  return [bound(count, -z), bound(count + 1, z)];
}

/**
 * @param {number[]} samples Before and after.
 * @param {Scale} scale
 * @param {number} z
 * @returns {Growth}
 */
function growthOf(samples, { is_of_shares, weights, wholes }, z) {
  const amounts = samples.map((count, side) => count * weights[side]);
  const [before, after] = samples.map((count, side) => {
    const size = Math.max(wholes[side], 1);
    const [low, high] = is_of_shares
      ? shareBounds(count, wholes[side], z).map((share, end) => Math.min(size, Math.max(0, share * size + end - 0.5)))
      : countBounds(count, z);
    return { below: (count - low) * weights[side], above: (high - count) * weights[side] };
  });
  const [difference, point] = [amounts[1] - amounts[0], (Math.max(wholes[0], 1) * weights[0]) / 100];
  const bounds = [
    difference - Math.hypot(after.below, before.above),
    difference + Math.hypot(after.above, before.below),
  ];
  const verdict = bounds[0] > 0 ? "grown" : bounds[1] < 0 ? "shrunk" : "noise";
  return { samples, amounts, points: difference / point, bounds: bounds.map((bound) => bound / point), verdict };
}

/**
 * Inlined code counts for the function that holds it, as in opreport's other formats.
 * @param {Tally} before @param {Tally} after @param {Scale} scale @returns {Changes}
 */
function changesOf(before, after, scale) {
  const [earlier, later] = [before.functions.held, after.functions.held];
  const indices = [...later.keys()].filter((index) => earlier[index] || later[index]);
  const z = quantile(scale.confidence, indices.length + Number(!scale.is_of_shares));
  return {
    scale,
    total: scale.is_of_shares ? null : growthOf([before.total, after.total], scale, z),
    functions: new Map(indices.map((index) => [index, growthOf([earlier[index], later[index]], scale, z)])),
  };
}
