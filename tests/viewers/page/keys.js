// SPDX-License-Identifier: MIT OR Apache-2.0
// The keyboard, the address and zooming.
"use strict";
const assert = require("assert").strict;
const { CTRL, SHIFT } = require("../browser");
const { has, address, tab, clickFlame, rows, scrolled, colourAt, assertInWindow } = require("./helpers");

const focused = (page) => page.ask("document.activeElement.className || document.activeElement.textContent");

async function tabTo(page, test) {
  for (let presses = 0; !(await page.ask(`document.activeElement.matches(${JSON.stringify(test)})`)); presses++) {
    assert(presses < 40, `Tab does not reach ${test}`);
    await page.press("Tab");
  }
}

exports.theBrowserKeepsItsKeys = async (page) => {
  await page.resize(1366, 600);
  for (const [state, pane, click] of [
    [{}, ".flame", () => clickFlame(page, 2)],
    [{ tab: "functions" }, ".rows", () => page.click(".body .row")],
  ]) {
    await page.open("java", state);
    await click();
    for (const key of ["f", "c"]) assert(await page.press(key, CTRL), key);
    const [top, element] = [await scrolled(page, pane), await focused(page)];
    assert(await page.press("PageDown"));
    assert((await scrolled(page, pane)) > top);
    // A key of the script's own making cannot reload the page.
    assert(
      await page.ask(
        "document.activeElement.dispatchEvent(new KeyboardEvent('keydown', { key: 'F5', bubbles: true, cancelable: true }))",
      ),
    );
    assert(await page.press("Tab"));
    assert.notEqual(await focused(page), element);
  }
};

exports.theKeyboardAloneIsEnough = async (page) => {
  await page.open("go");
  await tabTo(page, ".timeline canvas");
  await page.press("ArrowRight");
  await page.press("ArrowRight", SHIFT);
  await page.press("ArrowRight");
  assert.match((await address(page)).range, /^0\.[0-9]+-0\.[0-9]+$/);
  await page.press("Escape");
  assert.deepEqual(await address(page), {});

  await tabTo(page, ".flame");
  for (let row = 0; row < 5; row++) await page.press("ArrowDown");
  const largest = await page.text(".details h2");
  assert.match(largest, /^main\.(pack|encode|build)$/);
  await page.press("ArrowRight");
  const second = await page.text(".details h2");
  assert.notEqual(second, largest);
  assert(!(await address(page)).zoom);
  await page.press("Enter");
  assert.equal(await page.text(".crumbs .here"), second);
  await tabTo(page, ".callers button");
  await page.press("Enter");
  assert.equal(await page.text(".details h2"), "main.main");
  await page.press("Escape");
  await page.press("Escape");
  assert.deepEqual(await address(page), {});

  await page.open("go");
  await tabTo(page, "nav button:nth-child(2)");
  await page.press("Enter");
  await tabTo(page, ".rows");
  await page.press("ArrowDown");
  await page.press("ArrowDown");
  assert.equal(await page.text(".details h2"), (await rows(page, "functions"))[1].Function);
  await page.press("/");
  assert.equal(await page.ask("document.activeElement.id"), "search");
};

exports.backAndReloadKeepTheView = async (page) => {
  const view = () => page.text("body");
  await page.open("phases");
  const views = [];
  for (const step of [
    () => page.drag(".timeline canvas", 0.02, 0.9),
    () => page.click(".graph button", "Invert"),
    () => clickFlame(page, 1, 3),
    () => page.search("a"),
    () => tab(page, "Processes"),
    () => page.click(".body .row"),
  ]) {
    views.push(await view());
    await step();
    assert.notEqual(await view(), views[views.length - 1]);
  }
  assert.deepEqual(Object.keys(await address(page)).sort(), [
    "chosen",
    "inverted",
    "process",
    "range",
    "search",
    "tab",
    "zoom",
  ]);
  const last = await view();
  await page.reload();
  assert.equal(await view(), last);
  for (const earlier of views.reverse()) {
    await page.back();
    assert.equal(await view(), earlier);
  }
};

exports.aWrongAddressDoesNoHarm = async (page) => {
  const keys = "tab run event range baseline scope zoom chosen pane".split(" ");
  for (const value of ["constructor", "9-1", "..-..", "<img src=x>"]) {
    await page.open("stacks", Object.fromEntries(keys.map((key) => [key, value])));
    assert.match(await page.text(".pointed"), /^100.00 % .*: all$/);
  }
  await page.open("stacks", { process: "<img src=x>", search: "/(/" });
  has(await page.text(".chip"), "<img src=x>");
  has(await page.text(".crumbs"), "No sample passes");
};

exports.aZoomShowsTheWayBack = async (page) => {
  await page.open("java", { search: "TimSort" });
  await page.click(".status button", "Next match");
  await page.search(" ");
  await page.ask("document.querySelector('.flame').focus()");
  await page.press("Enter");
  assert((await scrolled(page, ".flame")) > 100);
  await assertInWindow(page, ".crumbs .all");
  const spread = ([red, green, blue]) => Math.max(red, green, blue) - Math.min(red, green, blue);
  // A frame with few levels of callees cannot be scrolled to the top.
  const colours = [];
  for (let row = 0; row < 10; row++) colours.push(await colourAt(page, row));
  const chosen = colours.findIndex((colour) => spread(colour) >= 10);
  assert(chosen > 0 && colours[chosen - 1][3] === 255 && spread(colours[chosen]) > 30, colours.join(" above "));
  await page.shoot("zoom");
  await page.press("Escape");
  assert.equal(await scrolled(page, ".flame"), 0);
  assert.equal((await colourAt(page, 0))[3], 255);
  has(await page.text(".pointed"), ": all");
};
