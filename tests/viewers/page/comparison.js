// SPDX-License-Identifier: MIT OR Apache-2.0
// The comparison of two profiles.
"use strict";
const assert = require("assert").strict;
const { whole } = require("../truth");
const { has, tab, rows, colourAt, clickFlame } = require("./helpers");

const number = (text) => Number(text.replace("\u2212", "-"));

exports.thePageAgreesWithTheOtherFormats = async (page, profile) => {
  await page.resize(1366, 2000);
  for (const name of ["comparison", "shares", "collector"]) {
    const { changes, total } = profile(name).comparison;
    await page.open(name, { tab: "changes" });
    const line = await page.text(".total");
    has(line, total ? `Total: ${total.verdict.replace("noise", "within noise")}, ` : "Shares have no total");
    if (total) assert(Math.abs(number(/, ([^ ]+) %/.exec(line)[1]) - total.points) < 0.006);
    const real = changes.filter(({ verdict }) => verdict !== "noise");
    assert.equal((await rows(page, "changes")).length, real.length);
    await page.click("main button", `Show ${whole(changes.length - real.length)} within noise`);
    const shown = await rows(page, "changes");
    assert(shown.length > real.length);
    shown.forEach((row, place) => {
      const change = changes.find(
        ({ name, image }) => image === row.Image && [name, `${image} ${name}`].includes(row.Function),
      );
      assert(change, JSON.stringify(row));
      assert.equal(row.Samples, change.samples.map(whole).join(" \u2192 "));
      assert.deepEqual([row.Verdict, row.Verdict !== "noise"], [change.verdict, place < real.length]);
      row.Bounds.split(" to ").forEach((bound, end) => assert(Math.abs(number(bound) - change.bounds[end]) < 0.006));
    });
  }
};

exports.onlyRealChangesHaveAColour = async (page) => {
  await page.open("comparison");
  assert.deepEqual(await page.texts(".legend span"), ["Grown", "Shrunk", "Within noise"]);
  const { width } = await page.box(".flame canvas");
  // Row 3 has the functions: checksum has grown, and crowded_leaf has the same work in both runs.
  const [[red, , blue], grey] = [await colourAt(page, 3), await colourAt(page, 3, Math.round(width * 0.8))];
  assert(red > blue + 50 && grey[3] === 255 && Math.abs(grey[0] - grey[2]) < 15);
  await page.shoot("comparison");
  await clickFlame(page, 3, width * 0.8);
  assert.match(await page.text(".pointed"), /^Within noise, .*: crowded_leaf in/);

  await page.open("faster");
  const shrunk = await colourAt(page, 3);
  assert(shrunk[2] > shrunk[0] + 50);
  await tab(page, "Changes");
  assert.deepEqual((await rows(page, "changes")).map((row) => [row.Function, row.Verdict])[0], ["checksum", "shrunk"]);
};

exports.bothRunsAreNamedAndRowsOpen = async (page, profile) => {
  const { samples } = profile("comparison").comparison;
  await page.open("comparison", { tab: "changes" });
  const facts = await page.texts(".facts");
  assert.match(facts[0], new RegExp(`^Before: ordinary .* ${whole(samples[0])} samples .*/flat/`));
  assert.match(facts[1], new RegExp(`^After: ordinary.* ${whole(samples[1])} samples .*/slower/`));
  assert.deepEqual(
    (await page.texts(".verdict")).map((text) => text.includes("no sample was lost")),
    [true, true],
  );
  await page.click(".body .row");
  assert.equal(await page.text(".details h2"), "checksum");
  assert.match(await page.text(".times"), /Total [0-9.]+ \u2192 [0-9.]+ ms/);
  await page.shoot("changes");
  await page.open("comparison", { run: "before" });
  has(await page.text(".pointed"), `${whole(samples[0])} samples): all`);
  await page.scheme("dark");
  await page.open("collector");
  await page.shoot("comparison-dark");
};
