// SPDX-License-Identifier: MIT OR Apache-2.0
// The heading and the verdict.
"use strict";
const assert = require("assert").strict;
const { whole } = require("../truth");
const { has } = require("./helpers");

const share = (part, total) =>
  part === total ? "100 %" : part / total > 0.999 ? "over 99.9 %" : `${((100 * part) / total).toFixed(1)} %`;

exports.theHeadingIsInAUsersWords = async (page, profile) => {
  await page.open("stacks");
  assert.match(await page.text("h1"), /^Profile of ordinary/);
  const samples = profile("stacks").count();
  assert.match(
    await page.text(".facts"),
    new RegExp(`^Ran for [0-9]+ ms . ${samples} samples at 1,000 Hz, ${samples} ms of CPU time . timer . on lpar1 . 2`),
  );
  await page.open("sqlite3");
  assert.equal(await page.ask("document.title"), "Profile of sqlite3");
  await page.open("filtered");
  assert.match(await page.text(".facts"), / Hz, .* hardware sampling .* only cpu:1 --exclude-symbols=ten_percent$/);
};

exports.theVerdictHasSharesAndRemedies = async (page, profile) => {
  const [cut, losses, machine, filtered] = ["cut", "losses", "machine", "filtered"].map(profile);
  await page.open("cut");
  const cuts = cut.count(({ names }) => names[names.length - 1].startsWith("[cut: "));
  has(
    await page.text(".verdict.grave"),
    `${share(cuts, cut.count())} of the stacks are cut, so the totals of outer callers are too low`,
  );
  has(await page.text(".verdict"), "--stack-copy");
  await page.click(".verdict button");
  assert.match(await page.text(".findings li"), /lie in code without names, so .* -dbgsym/);
  assert.doesNotMatch(await page.text("body"), /backtrace_/);
  await page.shoot("quality");

  await page.open("losses", { tab: "quality" });
  const lost = losses.booked("lost");
  has(
    await page.text(".verdict.grave"),
    `${share(lost, lost + losses.booked("recorded"))} of the samples were lost, so times are too low`,
  );
  has(await page.text(".verdict"), `${whole(lost)} samples were lost to a full event buffer; lower the rate`);
  const [cpu] = losses.books[0].cpus;
  has(
    await page.text(".quality tr"),
    ["taken", "recorded", "idle", "filtered", "lost"].map((figure) => whole(cpu[figure])).join(" "),
  );
  await page.shoot("losses");

  await page.open("machine");
  const unsampled = machine.booked("unsampled");
  has(
    await page.text(".verdict.sound"),
    `idle for ${share(machine.booked("idle") + unsampled, machine.booked("taken") + unsampled)} of the time`,
  );
  await page.open("filtered");
  has(
    await page.text(".verdict"),
    `filter leaves out ${share(machine.count() - filtered.count(), machine.count())} of the samples`,
  );
};
