// SPDX-License-Identifier: MIT OR Apache-2.0
// Usage: node page.js FOLDER. Times the pages that tests/bench/page has written.
"use strict";
const assert = require("assert").strict;
const fs = require("fs");
const { launch } = require("../viewers/browser");

const folder = process.argv[2];
const ROUNDS = 5;

function row(work, figure, most) {
  const target = most ? `${most} ${Number(figure) <= most ? "met" : "MISSED"}` : "";
  console.log(`${work.padEnd(60)} ${String(figure).padStart(10)}  ${target}`);
}

async function median(measure) {
  const figures = [];
  for (let round = 0; round < ROUNDS; round++) figures.push(await measure(round));
  return Math.round(figures.sort((left, right) => left - right)[ROUNDS >> 1]);
}

/** The milliseconds from a change of the page's state until the frame that shows it is done. */
const timeChange = (page, patch) =>
  page.ask(`new Promise((done) => {
    const start = performance.now();
    change(${JSON.stringify(patch)});
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
  })`);

async function measureOpening(page, name, title, [mostMegabytes, mostMilliseconds] = []) {
  const [seconds, kib] = fs.readFileSync(`${folder}/${name}.time`, "utf8").trim().split(" ");
  row(`${title}: seconds to write the page`, seconds);
  row(`${title}: MiB of memory to write it`, Math.round(kib / 1024));
  row(`${title}: MB of page`, (fs.statSync(`${folder}/${name}.html`).size / 1e6).toFixed(2), mostMegabytes);
  const open = () => page.open(name).then(() => page.ask("performance.now()"));
  row(`${title}: ms until it is drawn`, await median(open), mostMilliseconds);
}

(async () => {
  process.exitCode = 1;
  const page = await launch(folder);
  try {
    console.log(`\n${"The page, on this machine".padEnd(60)} ${"Ours".padStart(10)}  Target`);
    await measureOpening(page, "wide", "200,000 functions", [8, 2000]);
    row("200,000 functions: ms to the first table", Math.round(await timeChange(page, { tab: "functions" })));
    assert.match(await page.text(".tally"), /^200,000 functions/);
    row("200,000 functions: ms for a search", await median((round) => timeChange(page, { search: `_${round}` })));

    await measureOpening(page, "hour", "An hour");
    assert.match(await page.text(".facts"), /3,600,000 samples at 1,000 Hz/);
    for (const [view, state] of [
      ["the graph", {}],
      ["the inverted graph", { inverted: "1" }],
      ["the table", { tab: "functions" }],
      ["a comparison", { baseline: "0-600" }],
    ]) {
      await page.open("hour", state);
      const ranges = (round) => timeChange(page, { range: `${600 + 60 * round}-${3500 - 60 * round}` });
      row(`An hour: ms for a change of range in ${view}`, await median(ranges), 200);
      assert.match(await page.text(".ranges"), / to 3[0-9]{3}(\.[0-9]+)? s/);
    }
    assert.deepEqual(page.troubles(), []);
  } finally {
    page.close();
  }
  process.exitCode = 0;
})();
