// SPDX-License-Identifier: MIT OR Apache-2.0
// Drives headless Chromium through its debugging pipe.
"use strict";
const { spawn } = require("child_process");
const fs = require("fs");

const FLAGS = [
  "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
  "--disable-component-update", "--disable-sync", "--remote-debugging-pipe", "--disable-smooth-scrolling",
];
const KEY_CODES = { Tab: 9, Enter: 13, Escape: 27, PageDown: 34, End: 35, ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40, F5: 116, "/": 191 };

exports.CTRL = 2;
exports.SHIFT = 8;

exports.launch = async (folder) => {
  // Its sandbox does not work for root.
  const flags = [...FLAGS, `--user-data-dir=${folder}/chromium`, ...(process.getuid() === 0 ? ["--no-sandbox"] : [])];
  const child = spawn("/usr/lib/chromium/chromium", flags, { stdio: ["ignore", "ignore", "inherit", "pipe", "pipe"] });
  const [waiting, events] = [new Map(), []];
  let [unread, lastId, sessionId, onLoad] = ["", 0, undefined, () => {}];
  child.stdio[4].setEncoding("utf8").on("data", (text) => {
    const messages = (unread + text).split("\0");
    unread = messages.pop();
    for (const message of messages.map((message) => JSON.parse(message))) {
      if (message.id) waiting.get(message.id)(message);
      else if (message.method === "Page.loadEventFired") onLoad();
      else events.push(message);
    }
  });
  const call = (method, params = {}) =>
    new Promise((resolve, reject) => {
      waiting.set(++lastId, ({ error, result }) => (error ? reject(new Error(`${method}: ${error.message}`)) : resolve(result)));
      child.stdio[3].write(JSON.stringify({ id: lastId, method, params, sessionId }) + "\0");
    });
  const { targetId } = await call("Target.createTarget", { url: "about:blank" });
  ({ sessionId } = await call("Target.attachToTarget", { targetId, flatten: true }));
  for (const domain of ["Page", "Runtime", "Network", "Log"]) await call(`${domain}.enable`);

  /** Evaluates it once the page has been drawn. */
  const ask = async (expression) => {
    const drawn = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))";
    const answer = await call("Runtime.evaluate", { expression: `${drawn}.then(() => ${expression})`, awaitPromise: true, returnByValue: true });
    if (answer.exceptionDetails) throw new Error(`${expression}: ${answer.exceptionDetails.exception.description}`);
    return answer.result.value;
  };
  const all = (selector) => `[...document.querySelectorAll(${JSON.stringify(selector)})].filter((element) => element.checkVisibility())`;
  const mouse = (type, x, y, modifiers = 0) => call("Input.dispatchMouseEvent", { type, x, y, modifiers, button: "left", buttons: 1, clickCount: 1 });
  const loaded = async (method, params) => {
    await Promise.all([new Promise((done) => (onLoad = done)), call(method, params)]);
    while (await ask("Boolean(document.querySelector('noscript'))"));
  };
  const page = {
    ask,
    /** Those of the elements that are shown. */
    texts: (selector) => ask(`${all(selector)}.map((element) => element.innerText.replace(/\\s+/g, " ").trim())`),
    text: async (selector) => (await page.texts(selector)).join("\n"),
    /** The place of the first such element that has the text. */
    box: (selector, text = "") => ask(`${all(selector)}.find((element) => element.textContent.includes(${JSON.stringify(text)})).getBoundingClientRect().toJSON()`),
    resize: (width, height) => call("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false }),
    scheme: (value) => call("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value }] }),
    /** Loads a page afresh, with `state` in its address, and waits until it has read its data. */
    async open(name, state = {}) {
      await loaded("Page.navigate", { url: "about:blank" });
      await loaded("Page.navigate", { url: `file://${folder}/${name}.html#${new URLSearchParams(state)}` });
    },
    reload: () => loaded("Page.reload"),
    back: () => ask("new Promise((done) => { addEventListener('popstate', () => done(), { once: true }); history.back(); })"),
    /** With the mouse, so far from the corner of the first such element that has the text. */
    async click(selector, text = "", right = 5, down = 5) {
      const { x, y } = await page.box(selector, text);
      for (const type of ["mousePressed", "mouseReleased"]) await mouse(type, x + right, y + down);
    },
    /** From one part of an element's width to another. */
    async drag(selector, from, to, modifiers = 0) {
      const { x, y, width } = await page.box(selector);
      const moves = [["mousePressed", from], ["mouseMoved", (from + to) / 2], ["mouseMoved", to], ["mouseReleased", to]];
      for (const [type, part] of moves) await mouse(type, x + part * width, y + 5, modifiers);
    },
    /** Returns whether the page has left the key to the browser. */
    async press(key, modifiers = 0) {
      await ask("addEventListener('keydown', (event) => (window.lastKey = event), { capture: true, once: true })");
      const windowsVirtualKeyCode = KEY_CODES[key] || key.toUpperCase().charCodeAt(0);
      const text = key === "Enter" ? "\r" : key.length === 1 && !modifiers ? key : undefined;
      for (const type of ["keyDown", "keyUp"]) await call("Input.dispatchKeyEvent", { type, key, modifiers, windowsVirtualKeyCode, text });
      return ask("!lastKey.defaultPrevented");
    },
    async search(text) {
      await ask(`${all("#search")}[0].select()`);
      await ask(`${all("#search")}[0].focus()`);
      await call("Input.insertText", { text });
    },
    async shoot(name) {
      await ask("0");
      fs.writeFileSync(`${folder}/${name}.png`, (await call("Page.captureScreenshot")).data, "base64");
    },
    /** Exceptions, errors, dialogs, and requests for anything but the pages. */
    troubles: () =>
      events.filter(({ method, params }) =>
        method === "Network.requestWillBeSent" ? !/^(file:.*html|about:blank)$/.test(params.request.url) : /exceptionThrown|entryAdded|DialogOpening/.test(method),
      ),
    close: () => child.kill(),
  };
  await page.resize(1366, 768);
  return page;
};
