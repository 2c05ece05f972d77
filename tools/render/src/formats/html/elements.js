// SPDX-License-Identifier: MIT OR Apache-2.0
// Making elements. A name from a profile only ever becomes a text node.
/* exported make, plainTable, baseName, whole, percent, addTo, matcher */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {string[]} titles
 * @param {string[][]} rows
 * @param {number} words The first column that holds no figures.
 */
function plainTable(titles, rows, words = titles.length) {
  /** @type {(tag: "th" | "td", cells: string[]) => HTMLElement} */
  const row = (tag, cells) => make("tr", "", ...cells.map((cell, index) => make(tag, index < words ? "" : "words", cell)));
  return make("div", "wide", make("table", "", row("th", titles), ...rows.map((cells) => row("td", cells))));
}

/** @param {string} path */
function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** @param {number} count */
function whole(count) {
  return count.toLocaleString("en");
}

/** @param {number} part @param {number} total */
function percent(part, total) {
  return ((100 * part) / (total || 1)).toFixed(2) + " %";
}

/** @template Key @param {Map<Key, number>} counts @param {Key} key @param {number} more */
function addTo(counts, key, more) {
  counts.set(key, (counts.get(key) || 0) + more);
}

/** @param {string} text @returns {(item: {name: string, image: string}) => boolean} */
function matcher(text) {
  const wanted = text.trim().toLowerCase();
  return (item) => item.name.toLowerCase().includes(wanted) || item.image.toLowerCase().includes(wanted);
}
