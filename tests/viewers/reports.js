// SPDX-License-Identifier: MIT OR Apache-2.0
// Usage: node reports.js FOLDER [PATTERN]
"use strict";
const assert = require("assert").strict;
const { execFileSync } = require("child_process");
const fs = require("fs");
const Ajv = require("ajv");
const { launch } = require("./browser");
const { readProfile } = require("./truth");

const [folder, wanted = ""] = process.argv.slice(2);
const read = (path) => JSON.parse(fs.readFileSync(path, "utf8"));
const stacks = read(`${folder}/stacks.json`);
const samplesOf = (name) => stacks.functions.find((it) => it.name === name);

function checkSchema() {
  // Readers must allow new fields, but ours must all be documented.
  const close = (key, value) => (value && value.properties ? { ...value, additionalProperties: false } : value);
  const validate = new Ajv().compile(JSON.parse(fs.readFileSync("Documentation/report.schema.json", "utf8"), close));
  for (const document of [stacks, read(`${folder}/comparison.json`), read(`${folder}/machine.json`), read(`${folder}/java.json`)]) {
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

/** Runs each test that the files in page/ export, or those whose names match `wanted`. */
async function checkPages(page) {
  const tests = fs.readdirSync(`${__dirname}/page`).filter((file) => file !== "helpers.js");
  const chosen = tests.flatMap((file) => Object.entries(require(`./page/${file}`))).filter(([name]) => name.match(wanted));
  let failures = 0;
  for (const [name, test] of chosen) {
    await page.resize(1366, 768);
    await page.scheme("light");
    try {
      await test(page, (profile) => readProfile(folder, profile));
      console.log(`ok ${name}`);
    } catch (error) {
      failures++;
      console.log(`FAILED ${name}: ${error.stack}`);
      await page.shoot(`failed-${name}`);
    }
  }
  assert(chosen.length > 0 && failures === 0, `${failures} of ${chosen.length} tests have failed`);
}

(async () => {
  process.exitCode = 1;
  checkSchema();
  checkPprof();
  const page = await launch(folder);
  try {
    await checkPages(page);
    assert.deepEqual(page.troubles(), []);
  } finally {
    page.close();
  }
  process.exitCode = 0;
})();
