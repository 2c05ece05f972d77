// SPDX-License-Identifier: MIT OR Apache-2.0
// The figures that a page must show, worked out from opreport's JSON of the same profile.
"use strict";
const fs = require("fs");

const sum = (numbers) => numbers.reduce((total, more) => total + more, 0);
const whole = (count) => count.toLocaleString("en");
const percent = (part, total) => `${((100 * part) / total).toFixed(2)} %`;

/** Each sample has `names`: its functions from the innermost on, with those that are inlined. */
function readProfile(folder, name) {
  const profile = JSON.parse(fs.readFileSync(`${folder}/${name}.json`, "utf8"));
  for (const sample of profile.samples) {
    sample.names = sample.stack.flatMap((location) => profile.locations[location].frames.map((frame) => frame.name));
  }
  const count = (test = () => true) => sum(profile.samples.filter(test).map((sample) => sample.count));
  return {
    ...profile,
    count,
    own: (name) => count(({ names }) => names[0] === name),
    total: (name) => count(({ names }) => names.includes(name)),
    calls: (caller, callee) =>
      count(({ names }) => names.some((name, place) => name === callee && names[place + 1] === caller)),
    booked: (figure) => sum(profile.books.flatMap((stats) => stats.cpus).map((cpu) => cpu[figure])),
    /** The samples in a range of the page's address, which is "FROM-TO" in seconds. */
    within(range, test = () => true) {
      const { start_ms, begin_ms, step_ms } = profile.timeline;
      const [from, to] = range.split("-").map((seconds) => Math.round(seconds * 1000) + start_ms - begin_ms);
      const times = profile.samples.filter(test).flatMap((sample) => sample.times || []);
      return sum(times.filter(([step]) => step * step_ms >= from && step * step_ms < to).map(([, count]) => count));
    },
  };
}

module.exports = { readProfile, sum, whole, percent };
