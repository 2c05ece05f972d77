// SPDX-License-Identifier: MIT OR Apache-2.0
// The heading, the tabs and the choices.
/* global make, baseName, whole, flameView, functionsView, comparisonView, cpusView, lossesView */

/** @param {string} selector */
function the(selector) {
  return /** @type {HTMLInputElement} */ (document.querySelector(selector));
}

/** @param {Profile} profile @param {number} event */
function showFacts(profile, event) {
  const { name, interval, unit, samples } = profile.events[event];
  const hosts = [...new Set(profile.books.map((stats) => stats.host))].filter(Boolean).join(", ");
  const begin = Math.min(...profile.books.map((stats) => stats.begin_ms || Infinity));
  const lost = profile.books.flatMap((stats) => stats.cpus).reduce((sum, cpu) => sum + cpu.lost, 0);
  const gaps = profile.books.some((stats) => stats.gaps.length);
  const facts = [
    `${whole(samples)} samples of ${name}` + (interval ? `, one every ${whole(interval)} ${unit}` : ""),
    hosts,
    isFinite(begin) ? new Date(begin).toISOString().slice(0, 19).replace("T", " ") + " UTC" : "",
  ];
  const losses = make("span", lost || gaps ? "bad" : "", ` \u00b7 ${whole(lost)} lost${gaps ? ", and gaps" : ""}`);
  the("#facts").replaceChildren(facts.filter(Boolean).join(" \u00b7 "), profile.books.length ? losses : "");
}

/** @param {string} selector @param {[string, string][]} options Texts and values. */
function fillSelect(selector, options) {
  the(selector).append(...options.map(([text, value]) => new Option(text, value)));
  the(selector).hidden = options.length < 2;
}

/** @param {Profile} profile */
function start(profile) {
  const { comparison } = profile;
  /** @type {Record<string, (choice: Choice) => View>} */
  const tabs = {
    ...(comparison ? { Comparison: () => comparisonView(comparison) } : {}),
    "Flame graph": flameView,
    Functions: functionsView,
    CPUs: cpusView,
    Losses: lossesView,
  };
  /** @type {Map<string, View>} */
  const views = new Map();
  let current = Object.keys(tabs)[0];

  const show = () => {
    const [event, cpu] = [Number(the("#event").value), the("#cpu").value];
    let view = views.get(current);
    if (!view) {
      const samples = profile.samples.filter((sample) => sample.event === event && (!cpu || String(sample.cpu) === cpu));
      const total = samples.reduce((sum, sample) => sum + sample.count, 0);
      views.set(current, (view = tabs[current]({ profile, event, samples, total, isAllCpus: !cpu })));
    }
    if (!view.element.isConnected) the("main").replaceChildren(view.element);
    view.search(the("#search").value);
    for (const tab of the("nav").children) tab.setAttribute("aria-current", String(tab.textContent === current));
    showFacts(profile, event);
  };

  const names = profile.processes.map(baseName);
  document.title = the("h1").textContent = "Profile of " + (names.length > 3 ? `${whole(names.length)} programs` : names.join(", "));
  for (const title of Object.keys(tabs)) {
    the("nav").appendChild(make("button", "", title)).onclick = () => {
      current = title;
      show();
    };
  }
  const cpus = [...new Set(profile.samples.flatMap(({ cpu }) => (cpu === undefined ? [] : [cpu])))].sort((left, right) => left - right);
  fillSelect("#event", profile.events.map((event, index) => [`${event.name}:${event.interval}`, String(index)]));
  fillSelect("#cpu", [["All CPUs", ""], ...cpus.map((cpu) => /** @type {[string, string]} */ ([`CPU ${cpu}`, String(cpu)]))]);
  the("#event").onchange = the("#cpu").onchange = () => {
    views.clear();
    show();
  };
  the("#search").oninput = show;
  show();
}

start(JSON.parse(the("#data").textContent || ""));
