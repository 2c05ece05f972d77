// SPDX-License-Identifier: MIT OR Apache-2.0
// Making elements. A name from a profile only ever becomes a text node.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** @template {Element} Own @param {Own} element @param {Record<string, string | number | boolean>} attributes */
function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/** @param {string} className @param {string} text @param {() => void} action */
function button(className, text, action) {
  const element = make("button", className, text);
  element.addEventListener("click", action);
  return element;
}

/** @param {string} label @param {(value: string) => void} action */
function menu(label, action) {
  const element = withAttributes(make("select"), { "aria-label": label });
  element.addEventListener("change", () => action(element.value));
  return element;
}

/**
 * A menu with no choice to make is hidden.
 * @param {HTMLSelectElement} element
 * @param {string[][]} options Values and texts.
 * @param {string} value
 */
function fillMenu(element, options, value) {
  const isSame =
    options.length === element.length && options.every(([own], index) => element.options[index].value === own);
  if (!isSame) element.replaceChildren(...options.map(([own, text]) => new Option(text, own)));
  element.selectedIndex = Math.max(
    0,
    options.findIndex(([own]) => own === value),
  );
  element.hidden = options.length < 2;
}

/**
 * Replaces an element's children, and keeps the keyboard's focus nearby.
 * @param {HTMLElement} element @param {(Node | string)[]} children
 */
function refill(element, children) {
  const place = [...element.querySelectorAll("button")].findIndex((own) => own === document.activeElement);
  element.replaceChildren(...children);
  const buttons = element.querySelectorAll("button");
  if (place >= 0) buttons[Math.min(place, buttons.length - 1)]?.focus({ preventScroll: true });
}

/**
 * Runs the action of a key, and leaves every other key to the browser.
 * @param {HTMLElement} element
 * @param {Record<string, (event: KeyboardEvent) => void>} actions
 */
function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.keys(actions).includes(event.key)) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

/** @param {string[]} titles @param {(string | Node)[][]} rows @param {number[]} words The columns that hold no figures. */
function plainTable(titles, rows, words = []) {
  /** @type {(tag: "th" | "td", cells: (string | Node)[]) => HTMLElement} */
  const row = (tag, cells) =>
    make("tr", "", ...cells.map((cell, index) => make(tag, words.includes(index) ? "words" : "", cell)));
  return make("div", "wide", make("table", "", row("th", titles), ...rows.map((cells) => row("td", cells))));
}

/**
 * Draws a bar behind an element's text.
 * @param {HTMLElement} element @param {number} part From 0 to 1.
 */
function withBar(element, part) {
  element.classList.add("bar");
  element.style.setProperty("--part", `${100 * part}%`);
  return element;
}

/**
 * Sizes a canvas for the screen's pixels, and clears it.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 */
function freshContext(canvas, width, height) {
  [canvas.width, canvas.height] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  canvas.style.height = `${height}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  return context;
}

/**
 * Calls `draw` when the element's size or the colour scheme changes.
 * @param {HTMLElement} element @param {() => void} draw
 */
function keepDrawn(element, draw) {
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(element);
  DARK.addEventListener("change", draw);
}

/**
 * Returns a function that runs `work` only when its arguments differ from the last ones.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...values: Arguments) => Result} work
 * @returns {(...values: Arguments) => Result}
 */
function remembering(work) {
  /** @type {{values: Arguments, result: Result} | undefined} */
  let last;
  return (...values) => {
    if (!last || last.values.some((value, index) => value !== values[index]))
      last = { values, result: work(...values) };
    return last.result;
  };
}
