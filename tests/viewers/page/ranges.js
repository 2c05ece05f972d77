// SPDX-License-Identifier: MIT OR Apache-2.0
// Who ran and when: ranges, and the filters by process, thread, container, CPU and event.
"use strict";
const assert = require("assert").strict;
const { SHIFT } = require("../browser");
const { percent, whole, sum } = require("../truth");
const { has, address, tab, rows } = require("./helpers");

const TIMELINE = ".timeline canvas";
const samplesIn = (table) => sum(table.map((row) => Number(row.Samples.replace(/,/g, ""))));

exports.aRangeFiltersEveryView = async (page, profile) => {
  const phases = profile("phases");
  await page.open("phases", { chosen: "main.pack\twork" });
  await page.drag(TIMELINE, 0.05, 0.2);
  const { range } = await address(page);
  const [samples, packing] = [phases.within(range), phases.within(range, ({ names }) => names.includes("main.pack"))];
  assert(packing > 0 && samples < phases.count() / 2);
  has(await page.text(".pointed"), `${whole(samples)} samples): all`);
  has(await page.text(".times"), `Total ${percent(packing, samples)}`);
  await page.shoot("range");
  await tab(page, "Functions");
  await page.search("main.pack");
  assert.equal((await rows(page, "functions"))[0].Total, percent(packing, samples));
  await tab(page, "Processes");
  assert.equal(samplesIn(await rows(page, "process")), samples);
  await page.click(".ranges button", "Whole profile");
  assert.equal(samplesIn(await rows(page, "process")), phases.count());
};

exports.twoRangesCanBeCompared = async (page, profile) => {
  const phases = profile("phases");
  await page.open("phases");
  await page.drag(TIMELINE, 0.02, 0.3);
  await page.click(".ranges button", "Compare");
  await page.drag(TIMELINE, 0.65, 0.98);
  const { baseline, range } = await address(page);
  has(
    await page.text(".pointed"),
    `(${whole(phases.within(baseline))} to ${whole(phases.within(range))} samples): all`,
  );
  const perSecond = (text) =>
    (phases.within(text) * phases.events[0].nanoseconds) / 1e6 / text.split("-").reduce((from, to) => to - from);
  const change = /^Total: [a-z ]+, ([^ ]+) %.* ms\/s/.exec(await page.text(".total"))[1].replace("\u2212", "-");
  assert(Math.abs(change - (100 * perSecond(range)) / perSecond(baseline) + 100) < 0.01);
  await page.shoot("ranges");
  // Go runs only in the first range, and Node only in the second.
  const verdicts = {};
  await page.ask("document.querySelector('.flame').focus()");
  for (const key of ["ArrowDown", "ArrowRight"]) {
    await page.press(key);
    const [, verdict, name] = /^(\w+), .*: (.*)$/.exec(await page.text(".pointed"));
    verdicts[name] = verdict;
  }
  assert.deepEqual(verdicts, { work: "Shrunk", node: "Grown" });
  await page.drag(TIMELINE, 0.1, 0.2, SHIFT);
  assert.notEqual((await address(page)).baseline, baseline);
  assert.equal((await address(page)).range, range);
};

exports.eachRowOfWhoRanIsAFilter = async (page, profile) => {
  const machine = profile("machine");
  const threadOf = (sample) => machine.threads[sample.thread] || {};
  for (const [who, name, test] of [
    [
      "container",
      "web.service",
      (sample) => (machine.containers[threadOf(sample).container] || {}).name === "web.service",
    ],
    ["process", "ordinary (", (sample) => threadOf(sample).process_name === "ordinary"],
    ["thread", "shares (", (sample) => threadOf(sample).name === "shares"],
  ]) {
    await page.open("machine", { tab: "processes" });
    await page.click(`.grid[aria-label=${who}] .body .row`, name);
    const samples = machine.count(test);
    assert(samples > 0 && samples < machine.count());
    assert.equal(samplesIn(await rows(page, "cpu")), samples);
    if (who === "container") await page.shoot("processes");
    await tab(page, "Flame graph");
    has(await page.text(".pointed"), `${whole(samples)} samples): all`);
    await page.click(".chip");
    has(await page.text(".pointed"), `${whole(machine.count())} samples): all`);
  }
  await page.open("machine", { cpu: "1" });
  has(await page.text(".pointed"), `${whole(machine.count(({ cpu }) => cpu === 1))} samples): all`);

  await page.open("java", { tab: "processes" });
  assert.match((await rows(page, "thread")).map((row) => row.Thread).join(), /C[12] CompilerThre \([0-9]+\)/);
};

exports.eventsStayApart = async (page, profile) => {
  const { events } = profile("events");
  assert.equal(events.length, 2);
  await page.open("events", { tab: "functions" });
  await page.ask("document.querySelector('[aria-label=Event]').focus()");
  for (const { name, samples } of events) {
    has(await page.text(".facts"), `${samples} samples`);
    has(await page.text(".facts"), name === "TIMER" ? "timer" : "hardware sampling");
    assert.equal((await rows(page, "functions"))[0].Function, name === "TIMER" ? "sixty_percent" : "inlined_mix");
    await page.press("ArrowDown");
  }
};

exports.aProfileNeedsNoTimesThreadsOrStacks = async (page, profile) => {
  assert(!profile("timeless").timeline);
  await page.open("timeless", { range: "0-1" });
  assert.deepEqual(await page.texts(".timeline"), []);
  has(await page.text(".crumbs"), "There are no stacks");
  await page.ask("document.querySelector('.flame').focus()");
  for (const name of ["ordinary", "ordinary", "checksum in ordinary", "inlined_mix, inlined in ordinary"]) {
    await page.press("ArrowDown");
    assert((await page.text(".pointed")).endsWith(`: ${name}`));
  }
  await tab(page, "Processes");
  has(await page.text(".tally"), "no threads or containers or CPUs");
};
