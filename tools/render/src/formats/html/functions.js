// SPDX-License-Identifier: MIT OR Apache-2.0
// The tables of functions, and of their changes.
/* global make, tableView, listing, baseName, whole, percent */
/* exported functionRows, functionsView, comparisonView */

/** @param {Profile} profile @param {Sample[]} samples */
function functionRows(profile, samples) {
  const rows = profile.functions.map(({ name, image }, index) => {
    return { index, name, image: baseName(profile.images[image].path), own: 0, withCallees: 0 };
  });
  for (const { stack, count } of samples) {
    const passed = stack.map((location) => rows[profile.locations[location].function]);
    passed[0].own += count;
    for (const row of new Set(passed)) row.withCallees += count;
  }
  return rows.filter((row) => row.withCallees > 0);
}

/** @param {Choice} choice @returns {View} */
function functionsView(choice) {
  const { profile, samples, total, event } = choice;
  const [rows, below] = [functionRows(profile, samples), make("div")];
  /** @type {Column<typeof rows[0]>[]} */
  const columns = [
    { title: "Samples", width: "100px", value: (row) => row.own, text: (row) => whole(row.own) },
    { title: "Share", width: "90px", value: (row) => row.own, text: (row) => percent(row.own, total) },
  ];
  if (profile.confidence && choice.isAllCpus) {
    /** @type {(row: typeof rows[0]) => number[]} */
    const bounds = (row) => (profile.functions[row.index].bounds || [])[event];
    columns.push({
      title: `${profile.confidence} % bounds`,
      width: "150px",
      value: (row) => bounds(row)[0],
      text: (row) => bounds(row).map((bound) => bound.toFixed(2)).join(" to "),
    });
  }
  if (profile.has_stacks) {
    columns.push({ title: "With callees", width: "130px", value: (row) => row.withCallees, text: (row) => percent(row.withCallees, total) });
  }
  columns.push(
    { title: "Function", width: "minmax(0, 3fr)", value: (row) => row.name },
    { title: "Image", width: "minmax(0, 1fr)", value: (row) => row.image },
  );
  const table = tableView(columns, rows, (row) => below.replaceChildren(listing(choice, row.index)));
  if (rows.length) below.append(listing(choice, rows[0].index));
  return { element: make("section", "", table.element, below), search: table.search };
}

/** @param {Comparison} comparison @returns {View} */
function comparisonView({ changes, summary, unit }) {
  /** @type {(points: number) => string} */
  const signed = (points) => (points > 0 ? "+" : "") + points.toFixed(2);
  /** @type {(value: number) => string} */
  const amount = (value) => `${value < 1e4 ? value.toFixed(2) : whole(Math.round(value))} ${unit}`;
  /** @type {Column<Change>[]} */
  const columns = [
    { title: "Points", width: "90px", value: (row) => row.points, text: (row) => signed(row.points), className: (row) => row.verdict },
    { title: "Bounds", width: "160px", value: (row) => row.bounds[0], text: (row) => row.bounds.map(signed).join(" to ") },
    { title: "Verdict", width: "100px", value: (row) => row.verdict, className: (row) => row.verdict },
    { title: "Before", width: "140px", value: (row) => row.amounts[0], text: (row) => amount(row.amounts[0]) },
    { title: "After", width: "140px", value: (row) => row.amounts[1], text: (row) => amount(row.amounts[1]) },
    { title: "Function", width: "minmax(0, 3fr)", value: (row) => row.name },
    { title: "Image", width: "minmax(0, 1fr)", value: (row) => row.image },
  ];
  const real = changes.filter((change) => change.verdict !== "noise").length;
  const text =
    `${summary.join(" ")} ${whole(real)} of ${whole(changes.length)} functions have changed by more than sampling noise. ` +
    "The other tabs show the later profile.";
  const table = tableView(columns, changes);
  return { element: make("section", "", make("p", "", text), table.element), search: table.search };
}
