// SPDX-License-Identifier: MIT OR Apache-2.0
// The reader's choices. They live in the address, so that Back, a reload and a link all keep them.

/** @type {State} */
const DEFAULTS = {
  tab: "",
  run: "",
  event: "",
  process: "",
  thread: "",
  container: "",
  cpu: "",
  range: "",
  baseline: "",
  search: "",
  scope: "",
  inverted: "",
  zoom: "",
  chosen: "",
  pane: "",
  noise: "",
};
/** Browsers limit how often a page may rewrite its address. */
const ADDRESS_DELAY_MS = 120;

const store = {
  state: DEFAULTS,
  /** The gesture that made the last change. */
  gesture: "",
  /** The timer of a change that the address still lacks, or 0. */
  timer: 0,
  /** @type {(state: State) => void} */
  show: () => {},
};

/** @param {State} state */
function addressOf(state) {
  return "#" + new URLSearchParams(Object.entries(state).filter(([, value]) => value));
}

function readAddress() {
  const words = new URLSearchParams(location.hash.slice(1));
  clearTimeout(store.timer);
  [store.timer, store.gesture] = [0, ""];
  store.state = { ...DEFAULTS, ...Object.fromEntries(Object.keys(DEFAULTS).map((key) => [key, words.get(key) || ""])) };
  store.show(store.state);
}

/** Brings the address up to date, and makes the next change a step of its own for Back. */
function endGesture() {
  writeAddress();
  store.gesture = "";
}

function writeAddress() {
  if (store.timer) history.replaceState(null, "", addressOf(store.state));
  clearTimeout(store.timer);
  store.timer = 0;
}

/**
 * Changes the state, and shows it. Changes in a row with the same `gesture`, such as the letters of
 * a search, are one step for Back.
 * @param {Partial<State>} patch
 */
function change(patch, gesture = "") {
  const state = { ...store.state, ...patch };
  if (addressOf(state) === addressOf(store.state)) return;
  if (gesture && gesture === store.gesture) {
    store.timer = store.timer || setTimeout(writeAddress, ADDRESS_DELAY_MS);
  } else {
    writeAddress();
    history.pushState(null, "", addressOf(state));
  }
  [store.state, store.gesture] = [state, gesture];
  store.show(state);
}

/**
 * Calls `show` now, and after each change.
 * @param {(state: State) => void} show
 */
function followState(show) {
  store.show = show;
  addEventListener("popstate", readAddress);
  readAddress();
}
