// SPDX-License-Identifier: MIT OR Apache-2.0
// Callers, callees, the inverted graph and the code.
"use strict";
const assert = require("assert").strict;
const { percent, whole } = require("../truth");
const { has, tab, clickFlame, rows, scrolled, assertInWindow } = require("./helpers");

const DEFLATE = "compress/flate.(*compressor).deflate";

exports.aFunctionHasItsTimesAndItsCalls = async (page, profile) => {
  const go = profile("go");
  await page.open("go", { tab: "functions", search: DEFLATE });
  await page.click(".body .row", DEFLATE);
  const [own, total] = [go.own(DEFLATE), go.total(DEFLATE)];
  assert.match(
    await page.text(".times"),
    new RegExp(`^Own ${percent(own, go.count())} .*Total ${percent(total, go.count())} .* ${whole(total)} samples`),
  );
  const line = (samples, name) => `${percent(samples, total)} ${whole(samples)} ${name}`;
  const callers = ["write", "close"].map((name) => DEFLATE.replace(/deflate$/, name));
  for (const name of callers) has(await page.text(".callers li"), line(go.calls(name, DEFLATE), name));
  const callee = DEFLATE.replace(/deflate$/, "findMatch");
  has(await page.text(".callees li"), line(go.calls(DEFLATE, callee), callee));
  await page.click(".callers button", callers[0]);
  assert.equal(await page.text(".details h2"), callers[0]);

  await page.open("go", { chosen: `${DEFLATE}\twork` });
  await page.shoot("go");
};

exports.aRecursionCountsEachSampleOnce = async (page, profile) => {
  const [go, name] = [profile("go"), "encoding/json.(*decodeState).value"];
  assert(go.count(({ names }) => names.filter((own) => own === name).length > 1) > 0);
  await page.open("go", { chosen: `${name}\twork` });
  has(await page.text(".times"), `Total ${percent(go.total(name), go.count())}`);
  for (const line of await page.texts(".callers li")) {
    const [, samples, caller] = / % ([0-9,]+) (.*)/.exec(line);
    assert.equal(samples, whole(go.calls(caller, name)));
  }
};

exports.theGraphCanBeInverted = async (page, profile) => {
  const stacks = profile("stacks");
  await page.open("stacks");
  await page.click(".graph button", "Invert");
  await clickFlame(page, 1);
  has(await page.text(".pointed"), `${stacks.own("inlined_mix")} samples): inlined_mix, inlined in ordinary`);
  await page.press("ArrowDown");
  assert.equal(await page.text(".details h2"), "checksum");
  await page.open("stacks", { chosen: "crowded_leaf\tordinary" });
  await page.click(".details button", "Graph the callers");
  await clickFlame(page, 2);
  has(
    await page.text(".pointed"),
    `${stacks.count(({ names }) => names[0] === "crowded_leaf" && names[1] === "parse")} samples): parse in`,
  );
};

exports.codeHasHeadingsAndShares = async (page) => {
  await page.open("stacks", { tab: "functions" });
  assert.equal((await rows(page, "functions"))[0].Function, "inlined_mix");
  await page.click(".body .row");
  assert.deepEqual(await page.texts(".code th"), [
    "Own",
    "Total",
    "Line",
    "Source",
    "Own",
    "Total",
    "Address",
    "Instructions",
  ]);
  assert.match(await page.text(".source .spot"), /^[0-9.]+ % [0-9.]+ % 23 SPIN\(iterations\)/);
  assert.match(await page.text(".instructions tr[style]"), /% [0-9a-f]+ nopr/);
  has(await page.text(".instructions .file"), "Inlined in checksum");
  await page.click(".callers button", "checksum");
  assert.match(await page.text(".source .spot"), /^[0-9.]+ % 28 inlined_mix/);
  // This one has no samples of its own.
  await page.open("stacks", { chosen: "main\tordinary" });
  assert.match(await page.text(".source tr[style]"), /% [0-9]+ .*parse\(/);
};

exports.codeIsInSightAndKeepsItsPlace = async (page) => {
  await page.open("go", { tab: "functions", search: DEFLATE });
  await page.click(".body .row", DEFLATE);
  await assertInWindow(page, ".instructions .code");
  await assertInWindow(page, ".instructions .spot td");
  const first = await page.text(".instructions .spot");
  await page.click(".instructions button", "Next hot spot");
  assert.notEqual(await page.text(".instructions .spot"), first);
  assert.match(await page.text(".instructions .place"), /^2 of /);
  await assertInWindow(page, ".instructions .spot td");
  await page.ask("document.querySelector('.instructions .code').scrollTo(0, 123)");
  await tab(page, "Flame graph");
  await page.search("json");
  await tab(page, "Functions");
  assert.deepEqual([await page.text(".details h2"), await scrolled(page, ".instructions .code")], [DEFLATE, 123]);
};
