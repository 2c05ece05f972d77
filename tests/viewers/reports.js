// SPDX-License-Identifier: MIT OR Apache-2.0
// Usage: node reports.js FOLDER
"use strict";
const assert = require("assert").strict;
const { execFileSync } = require("child_process");
const fs = require("fs");
const Ajv = require("ajv");
const { launch } = require("./browser");

const folder = process.argv[2];
const read = (path) => JSON.parse(fs.readFileSync(path, "utf8"));
const stacks = read(`${folder}/stacks.json`);
const samplesOf = (name) => stacks.functions.find((it) => it.name === name);
const TRAP = "=</script><img src=x onerror=alert(1)>";

function checkSchema() {
  // Readers must allow new fields, but ours must all be documented.
  const close = (key, value) => (value && value.properties ? { ...value, additionalProperties: false } : value);
  const validate = new Ajv().compile(JSON.parse(fs.readFileSync("Documentation/report.schema.json", "utf8"), close));
  const embedded = JSON.parse(/id="data"[^>]*>(.*?)<\/script>/s.exec(fs.readFileSync(`${folder}/stacks.html`, "utf8"))[1]);
  for (const document of [stacks, read(`${folder}/comparison.json`), embedded]) {
    assert(validate(document), JSON.stringify(validate.errors));
  }
  assert(!validate({ ...stacks, version: 2 }));
}

function checkPprof() {
  const pprof = (...words) => execFileSync("go", ["tool", "pprof", ...words, `${folder}/stacks.pprof`], { encoding: "utf8" });
  const top = pprof("-top", "-sample_index=samples", "-nodefraction=0");
  assert.match(top, new RegExp(`of ${stacks.events[0].samples} total`));
  assert.match(top, new RegExp(`^ +${samplesOf("checksum").samples[0]} .* inlined_mix \\(inline\\)$`, "m"));
  assert.match(top, new RegExp(` ${samplesOf("sort_rows").with_callees[0]} +[0-9.]+% +sort_rows$`, "m"));
  assert.match(pprof("-top", "-lines", "-unit=ms"), new RegExp(`^ +${samplesOf("checksum").samples[0]}ms .*ordinary.c:23`, "m"));
  assert.match(pprof("-traces"), /crowded_leaf\n +parse\n +main\n/);
  assert.match(pprof("-tags"), /cpu:[^]*process:[^]*workloads\/ordinary/);
  assert.match(pprof("-raw"), /PeriodType: cpu nanoseconds\nPeriod: 1000000\n[^]*ordinary [0-9a-f]{40} /);
}

const pointed = async (page) => (await page.texts(".pointed"))[0];
const clickFlame = (page, row, right = 30) => page.click("canvas", "", right, row * 20 + 10);

async function checkStacks(page) {
  await page.open("stacks.html");
  assert.match((await page.texts("#facts"))[0], new RegExp(`^${stacks.events[0].samples} samples of TIMER.* 0 lost`));
  await page.shoot("flame");
  await clickFlame(page, 7);
  assert.match(await pointed(page), new RegExp(`${samplesOf("crowded_leaf").samples[0]} samples: crowded_leaf in ordinary`));
  assert.deepEqual(await page.texts(".listing h2"), ["crowded_leaf"]);
  // It now has the whole width.
  await clickFlame(page, 6, 1100);
  assert.match(await pointed(page), /: parse in/);
  await clickFlame(page, 0);
  await page.search("CHECKSUM");
  const share = ((100 * samplesOf("checksum").samples[0]) / stacks.events[0].samples).toFixed(0);
  assert(Math.abs(/Found: ([0-9.]+)/.exec((await page.texts("main p"))[0])[1] - share) < 2);

  await page.click("nav button", "Functions");
  assert.deepEqual((await page.texts(".body .row")).map((row) => row.split(" ").slice(-2, -1)[0]), ["checksum"]);
  await page.click(".body .row");
  const hot = await page.texts(".code tr[style]");
  const count = samplesOf("checksum").samples[0];
  for (const line of [`${count} 23 SPIN\\(iterations\\)`, `${count} 28 inlined_mix`, "[0-9]+ [0-9a-f]+ nopr"]) {
    assert(hot.some((row) => new RegExp(`^${line}`).test(row)), `${line} in ${hot}`);
  }
  await page.search(" ");
  await page.scheme("dark");
  assert.equal(await page.ask("getComputedStyle(document.body).backgroundColor"), "rgb(18, 22, 27)");
  await page.shoot("functions-dark");
  await page.click("nav button", "Flame");
  await clickFlame(page, 7);
  await page.shoot("flame-dark");
  await page.scheme("light");

  await page.click("nav button", "CPUs");
  assert.match((await page.texts("main tr"))[2], /^1 .* checksum \(/);
  await page.shoot("cpus");
  await page.click("nav button", "Losses");
  const [taken, ...outcomes] = (await page.texts("main tr"))[1].replace(/,/g, "").split(" ").map(Number);
  assert.deepEqual([taken, outcomes[0]], [outcomes.reduce((sum, more) => sum + more), stacks.events[0].samples]);
  await page.shoot("losses");
}

async function checkFlat(page) {
  await page.open("flat.html");
  assert.match((await page.texts("main p"))[0], /no stacks, so the levels are process, image, function and inlined function/);
  for (const [row, name] of [[1, "ordinary"], [2, "ordinary"], [3, "checksum in ordinary"], [4, "inlined_mix, inlined in ordinary"]]) {
    await clickFlame(page, row);
    assert((await pointed(page)).endsWith(`: ${name}`), await pointed(page));
  }
  await page.resize(420, 760);
  assert(await page.ask("document.documentElement.scrollWidth <= innerWidth"));
  await page.shoot("narrow");
  await page.resize(1200, 760);

  await page.open("comparison.html");
  assert.match((await page.texts("main p"))[0], /^Total: grown, .* This compares CPU time, because both/);
  const rows = await page.texts(".body .row");
  assert.match(rows[0], /^\+[0-9.]+ \+[0-9.]+ to \+[0-9.]+ grown .* checksum ordinary$/);
  assert(rows.some((row) => / noise /.test(row)));
  await page.shoot("comparison");
}

async function checkMany(page) {
  const timed = async (what, action) => {
    const start = Date.now();
    await action();
    await page.ask("0");
    console.log(`50,000 functions: ${what} takes ${Date.now() - start} ms`);
  };
  await timed("opening", () => page.open("many.html"));
  await timed("the table", () => page.click("nav button", "Functions"));
  assert.match((await page.texts(".tally"))[0], /^50,0\d\d of/);
  assert((await page.texts(".body .row"))[0].includes(TRAP));
  assert.equal(await page.ask("document.images.length"), 0);
  assert((await page.ask("document.querySelectorAll('*').length")) < 1000);
  await page.ask("document.querySelector('.grid').scrollTo(0, 1e7)");
  assert.match((await page.texts(".body .row")).pop(), /^[12] /);
  await timed("sorting", () => page.click(".head button", "Function"));
  await timed("a search", () => page.search("f4999"));
  const names = (await page.texts(".body .row")).map((row) => / (f\d+) many$/.exec(row)[1]);
  assert.deepEqual(names, ["f4999", ...[...Array(10).keys()].map((digit) => `f4999${digit}`)]);
  await page.shoot("many");
}

(async () => {
  process.exitCode = 1;
  checkSchema();
  checkPprof();
  const page = await launch(folder);
  try {
    for (const check of [checkStacks, checkFlat, checkMany]) await check(page);
    assert.deepEqual(page.troubles(), []);
  } finally {
    page.close();
  }
  process.exitCode = 0;
})();
