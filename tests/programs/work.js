// SPDX-License-Identifier: MIT OR Apache-2.0
//
// Usage: node work.js SECONDS. Builds, sorts, encodes and counts records.
'use strict';

function build(seed) {
  return Array.from({length: 2000}, (_, i) => ({name: ((i + seed) * 2654435761 % 2 ** 32).toString(16), i}));
}

function count(records) {
  const counts = new Map();
  for (const {name} of records) {
    const key = name.replace(/[a-f]+/g, 'x');
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return counts.size;
}

function round(seed) {
  const records = build(seed).sort((left, right) => left.name < right.name ? -1 : 1);
  return count(JSON.parse(JSON.stringify(records)));
}

const end = Date.now() + 1000 * process.argv[2];
for (let seed = 0; Date.now() < end; seed++) {
  round(seed);
}
