// SPDX-License-Identifier: MIT OR Apache-2.0
// The search, on which the graph and the table must agree.
"use strict";
const assert = require("assert").strict;
const { percent, sum } = require("../truth");
const { has, address, tab, rows, colourAt, clickFlame } = require("./helpers");

const TRAP = "=</script><img src=x onerror=alert(1)>";

exports.codeWithoutSymbolsIsFoundInBoth = async (page, profile) => {
  const { functions, count } = profile("nameless");
  const unnamed = sum(
    functions
      .filter(({ name, samples }) => samples[0] && /^\(no symbols\)$|^\//.test(name))
      .map(({ samples }) => samples[0]),
  );
  assert(unnamed > 0);
  await page.open("nameless", { search: "no symbols" });
  assert.equal(await page.text(".found"), `Found in ${percent(unnamed, count())} of the samples.`);
  await tab(page, "Functions");
  assert.equal(sum((await rows(page, "functions")).map((row) => Number(row.Samples))), unnamed);
};

exports.anInlinedFunctionHasARow = async (page, profile) => {
  const stacks = profile("stacks");
  await page.open("stacks", { search: "INLINED_mix" });
  const share = percent(stacks.total("inlined_mix"), stacks.count());
  has(await page.text(".found"), share);
  await tab(page, "Functions");
  assert.deepEqual(
    (await rows(page, "functions")).map((row) => [row.Function, row.Total]),
    [["inlined_mix", share]],
  );
};

exports.aSearchKeepsToTheZoomAndToFunctions = async (page, profile) => {
  const [go, stacks] = [profile("go"), profile("stacks")];
  const allocates = ({ names }) => names.includes("runtime.mallocgc");
  const zoom = "work\tprocess\nruntime.goexit\twork\nruntime.main\twork\nmain.main\twork\nmain.encode\twork";
  const isInZoom = ({ names }) => names.slice(-4).join() === "main.encode,main.main,runtime.main,runtime.goexit";
  await page.open("go", { search: "/^runtime.mallocgc$/", zoom });
  const within = go.count((sample) => isInZoom(sample) && allocates(sample));
  has(await page.text(".found"), `Found in ${percent(within, go.count(isInZoom))} of main.encode`);
  await page.click(".graph button", "Invert");
  has(await page.text(".found"), `Found in ${percent(go.count(allocates), go.count())} of the samples`);

  await page.open("stacks", { search: "ordinary" });
  assert.equal(await page.text(".found"), "No function matches.");
  await page.open("stacks", { search: "ordinary", scope: "images" });
  const isInProgram = (location) =>
    stacks.images[stacks.functions[stacks.locations[location].function].image].path.endsWith("/ordinary");
  has(
    await page.text(".found"),
    percent(
      stacks.count(({ stack }) => stack.some(isInProgram)),
      stacks.count(),
    ),
  );
};

exports.matchesStandOutAndCanBeVisited = async (page) => {
  await page.scheme("dark");
  await page.open("flat", { search: "checksum" });
  const brightness = async (row) =>
    (await colourAt(page, row)).reduce((total, part, index) => (index < 3 ? total + part : (total * part) / 255));
  assert((await brightness(3)) > 3 * (await brightness(2)));

  await page.open("go", { tab: "functions" });
  await page.search("/^main.(pack|encode|build)$/");
  const visited = [];
  for (const place of [1, 2, 3]) {
    await page.press("Enter");
    assert.match(await page.text(".status .place"), new RegExp(`^${place} of `));
    visited.push(await page.text(".details h2"));
  }
  assert.deepEqual(visited.sort(), ["main.build", "main.encode", "main.pack"]);
  await page.shoot("search-dark");
};

exports.manyFunctionsStayText = async (page) => {
  await page.open("many");
  await clickFlame(page, 3, 3);
  assert.equal(await page.text(".details h2"), TRAP);
  await page.reload();
  assert.equal(await page.text(".details h2"), TRAP);
  await page.press("Escape");
  await page.press("Escape");
  // A match that is far narrower than a pixel.
  await page.search("f49998");
  await page.press("Enter");
  assert.match((await address(page)).zoom, /\nf49998\tmany$/);

  await page.open("many", { tab: "functions" });
  assert.match(await page.text(".tally"), /^50,0\d\d functions/);
  assert.equal((await rows(page, "functions"))[0].Function, TRAP);
  assert.equal(await page.ask("document.images.length"), 0);
  assert((await page.ask("document.querySelectorAll('*').length")) < 1500);
  await page.ask("document.querySelector('.rows[aria-label=functions]').scrollTo(0, 1e7)");
  assert.match((await rows(page, "functions")).pop().Samples, /^[012]$/);
  await page.click(".head button", "Function");
  await page.search("f4999");
  assert.deepEqual(
    (await rows(page, "functions")).map((row) => row.Function),
    ["f4999", ...[...Array(10).keys()].map((digit) => `f4999${digit}`)],
  );
};
