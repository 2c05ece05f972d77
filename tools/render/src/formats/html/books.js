// SPDX-License-Identifier: MIT OR Apache-2.0
// What each CPU has done, and what was lost.
/* global the, make, plainTable, functionRows, whole, percent */
/* exported cpusView, lossesView */

const NO_BOOKS = "This profile has no books: OProfile's own daemon keeps none.";

/** The words that follow each cause's count. @type {Record<string, string>} */
const CAUSES = JSON.parse(the("#causes").textContent || "");

/** @param {Profile["books"][0]} stats */
function statsTitle({ event, host, machine }) {
  return make("h2", "", `${event} on ${[host, machine].filter(Boolean).join(", ")}`);
}

/** @param {Choice} choice @returns {View} */
function cpusView({ profile, event }) {
  const element = make("section");
  const samples = profile.samples.filter((sample) => sample.event === event && sample.cpu !== undefined);
  /** @param {number} cpu */
  const hottest = (cpu) => {
    const rows = functionRows(profile, samples.filter((sample) => sample.cpu === cpu)).sort((left, right) => right.own - left.own);
    const total = rows.reduce((sum, row) => sum + row.own, 0);
    return rows.slice(0, 3).filter((row) => row.own).map((row) => `${row.name} (${percent(row.own, total)})`).join(", ");
  };
  const allStats = profile.books.filter((stats) => stats.event === profile.events[event].name);
  // A sample does not say which host it is from.
  const hasFunctions = samples.length > 0 && new Set(allStats.map((stats) => stats.host)).size === 1;
  for (const stats of allStats) {
    const titles = ["CPU", "Seconds", "Taken", "Recorded", "Busy", "Lost", ...(hasFunctions ? ["Largest functions"] : [])];
    const rows = stats.cpus.map(({ cpu, seconds, taken, recorded, idle, unsampled, lost }) => {
      const cells = [String(cpu), seconds.toFixed(2), whole(taken), whole(recorded), percent(taken - idle, taken + unsampled), whole(lost)];
      return hasFunctions ? [...cells, hottest(cpu)] : cells;
    });
    element.append(statsTitle(stats), plainTable(titles, rows, 6));
  }
  if (!profile.books.length) element.append(make("p", "", NO_BOOKS));
  const more = samples.length
    ? "Choose a CPU above to limit the flame graph and the functions to it."
    : "For the functions of each CPU, profile with operf --separate-cpu or opcontrol --separate=cpu.";
  element.append(make("p", "", more));
  return { element, search() {} };
}

/** @param {Choice} choice @returns {View} */
function lossesView({ profile }) {
  const element = make("section", "", make("p", "", profile.books.length ? "Each sample that was taken is recorded, idle, filtered or lost." : NO_BOOKS));
  for (const stats of profile.books) {
    /** @type {("taken" | "recorded" | "idle" | "filtered" | "lost")[]} */
    const outcomes = ["taken", "recorded", "idle", "filtered", "lost"];
    const sums = outcomes.map((outcome) => whole(stats.cpus.reduce((sum, cpu) => sum + cpu[outcome], 0)));
    element.append(statsTitle(stats), plainTable(["Taken", "Recorded", "Idle", "Filtered", "Lost"], [sums]));
    const rows = stats.cpus.flatMap(({ cpu, losses, incidents }) =>
      Object.entries({ ...losses, ...incidents }).map(([cause, count]) => [String(cpu), whole(count), cause, CAUSES[cause] || ""]),
    );
    element.append(rows.length ? plainTable(["CPU", "Count", "Cause", ""], rows, 2) : make("p", "", "Nothing was lost."));
    element.append(...stats.gaps.map((gap) => make("p", "bad", `Gap ${gap}`)));
  }
  return { element, search() {} };
}
