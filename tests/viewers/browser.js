// SPDX-License-Identifier: MIT OR Apache-2.0
// Drives headless Chromium through its debugging pipe.
"use strict";
const { spawn } = require("child_process");
const fs = require("fs");

const FLAGS = [
  "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
  "--disable-component-update", "--disable-sync", "--remote-debugging-pipe",
];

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
  const all = (selector) => `[...document.querySelectorAll(${JSON.stringify(selector)})]`;
  const clickAt = async (x, y) => {
    for (const type of ["mousePressed", "mouseReleased"]) await call("Input.dispatchMouseEvent", { type, x, y, button: "left", clickCount: 1 });
  };
  const page = {
    ask,
    texts: (selector) => ask(`${all(selector)}.map((element) => element.innerText.replace(/\\s+/g, " ").trim())`),
    resize: (width, height) => call("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false }),
    scheme: (value) => call("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value }] }),
    open: (name) => Promise.all([new Promise((done) => (onLoad = done)), call("Page.navigate", { url: `file://${folder}/${name}` })]),
    /** With the mouse, so far from the corner of the first such element that has the text. */
    async click(selector, text = "", right = 5, down = 5) {
      const found = `${all(selector)}.find((element) => element.textContent.includes(${JSON.stringify(text)}))`;
      const { x, y } = await ask(`${found}.getBoundingClientRect().toJSON()`);
      await clickAt(x + right, y + down);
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
        method === "Network.requestWillBeSent" ? !/^file:.*html$/.test(params.request.url) : /exceptionThrown|entryAdded|DialogOpening/.test(method),
      ),
    close: () => child.kill(),
  };
  await page.resize(1200, 760);
  return page;
};
