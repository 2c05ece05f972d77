// SPDX-License-Identifier: MIT OR Apache-2.0
// What the page's tests share.
"use strict";
const assert = require("assert").strict;

const ROW = 19;

exports.has = (text, part) => assert(text.includes(part), `${JSON.stringify(part)} is not in ${JSON.stringify(text)}`);
exports.address = async (page) => Object.fromEntries(new URLSearchParams(await page.ask("location.hash.slice(1)")));
exports.tab = (page, title) => page.click(".controls nav button", title);
/** A click on a row of those in sight. */
exports.clickFlame = (page, row, right = 30) => page.click(".flame", "", right, row * ROW + 9);
exports.scrolled = (page, selector) =>
  page.ask(`[...document.querySelectorAll("${selector}")].find((own) => own.checkVisibility()).scrollTop`);

/** The red, green, blue and opacity of a row in sight, below its text. */
exports.colourAt = (page, row, right = 8) =>
  // Chromium warns if a page's own canvas is read twice, so this reads a copy.
  page.ask(`{
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    const hidden = document.querySelector(".flame").scrollTop % ${ROW};
    copy.drawImage(document.querySelector(".flame canvas"), -${right}, hidden - ${row * ROW + 15});
    return [...copy.getImageData(0, 0, 1, 1).data];
  }`);

/** The cells of the table's rows in sight, by their columns' titles. */
exports.rows = async (page, name) => {
  const titles = await page.texts(`.grid[aria-label=${name}] .head > *`);
  const cells = await page.texts(`.grid[aria-label=${name}] .body .row > *`);
  return Array.from({ length: cells.length / titles.length }, (_, row) =>
    Object.fromEntries(titles.map((title, column) => [title, cells[row * titles.length + column]])),
  );
};

exports.assertInWindow = async (page, selector) => {
  const [{ top, bottom, left, right, height }, [width, limit]] = [
    await page.box(selector),
    await page.ask("[innerWidth, innerHeight]"),
  ];
  assert(
    height > 0 && top >= 0 && left >= 0 && bottom <= limit + 1 && right <= width + 1,
    `${selector} is out of sight`,
  );
};
