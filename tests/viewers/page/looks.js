// SPDX-License-Identifier: MIT OR Apache-2.0
// Narrow windows, dark colours and the legend.
"use strict";
const assert = require("assert").strict;
const { tab, assertInWindow } = require("./helpers");

exports.namesStayWholeInANarrowWindow = async (page) => {
  for (const width of [683, 420]) {
    await page.resize(width, 768);
    await page.scheme(width === 420 ? "dark" : "light");
    for (const [name, state] of [
      ["go", { tab: "functions", search: "compress/" }],
      ["comparison", { tab: "changes" }],
      ["machine", { tab: "processes" }],
    ]) {
      await page.open(name, state);
      const cut = `[...document.querySelectorAll(".body .name > span")].filter((own) => own.checkVisibility()).map((own) =>
        own.scrollWidth > own.clientWidth || own.scrollHeight > own.clientHeight + 1 || own.getBoundingClientRect().right > innerWidth)`;
      assert.deepEqual([...new Set(await page.ask(cut))], [false], `${name} at ${width}`);
      assert(await page.ask("document.documentElement.scrollWidth <= innerWidth"));
      await page.shoot(`${name}-${width}`);
    }
    await page.open("go", { tab: "functions", search: "findMatch" });
    await page.click(".body .row");
    await page.click(".details nav button", "Instructions");
    await assertInWindow(page, ".instructions .spot td");
    await page.search(" ");
    await tab(page, "Flame graph");
    assert(await page.ask("document.documentElement.scrollWidth <= innerWidth"));
    await page.shoot(`flame-${width}`);
  }
};

exports.coloursHaveALegend = async (page) => {
  await page.scheme("dark");
  await page.open("java");
  const legend = await page.texts(".legend span");
  for (const kind of ["Library", "Generated", "Process"]) assert(legend.includes(kind), kind);
  assert.equal(await page.ask("getComputedStyle(document.body).backgroundColor"), "rgb(18, 22, 27)");
  await page.shoot("java-dark");
  await page.open("cut");
  assert((await page.texts(".legend span")).includes("Cut or no stack"));
};
