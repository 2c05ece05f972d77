// SPDX-License-Identifier: MIT OR Apache-2.0
// Who ran: the tables of processes, threads, containers and CPUs. A row is a filter.

/** @typedef {{name: string, process: string, counts: number[]}} TaskRow */

/**
 * A table leaves out its own filter, so that the reader can go from one row to another.
 * @param {Scene} scene @param {Who} who
 */
function taskRows({ runs, tallies, event, state }, who) {
  /** @type {Map<string, TaskRow>} */
  const rows = new Map();
  const filters = { ...state, [who]: "" };
  tallies.forEach(({ ofOrigin }, side) => {
    runs[Math.min(side, runs.length - 1)].origins.forEach((origin, index) => {
      if (!ofOrigin[index] || origin.event !== event || !passes(origin, filters)) return;
      const row = rows.get(origin[who]) || { name: origin[who], process: origin.process, counts: tallies.map(() => 0) };
      row.counts[side] += ofOrigin[index];
      if (row.process !== origin.process) row.process = "several";
      rows.set(row.name, row);
    });
  });
  return [...rows.values()];
}

/** @param {Scene} scene @param {Who} who @returns {TableContents<TaskRow>} */
function taskTable(scene, who) {
  const [rows, last] = [taskRows(scene, who), scene.tallies.length - 1];
  const total = rows.reduce((sum, row) => sum + row.counts[last], 0);
  const value = (/** @type {TaskRow} */ row) => row.counts[last];
  /** @type {Column<TaskRow>[]} */
  const columns = [
    { title: whoTitle(who), className: "name", value: (row) => row.name, text: (row) => row.name || "(not known)" },
    ...(who === "thread"
      ? [{ title: "Process", className: "image spare", value: (/** @type {TaskRow} */ row) => row.process }]
      : []),
    {
      title: "Share",
      className: "number",
      value,
      text: (row) => percent(value(row), total),
      bar: (row) => value(row) / (total || 1),
    },
    { title: "Samples", className: "number broad", value, text: (row) => row.counts.map(whole).join(" \u2192 ") },
  ];
  return { columns, rows, order: "Share" };
}

/** @returns {View} */
function tasksView() {
  const tables = WHO.map((who) =>
    tableOf(who, (/** @type {TaskRow} */ { name }) => change({ [who]: store.state[who] === name ? "" : name }), false),
  );
  const note = make("p", "tally faint");
  /** @type {Scene} */
  let scene;
  // The rows change only with the tallies.
  const contentsOf = remembering(
    /** @type {(...tallies: Tally[]) => TableContents<TaskRow>[]} */ (() => WHO.map((who) => taskTable(scene, who))),
  );
  return {
    element: make("section", "", note, make("div", "tasks", ...tables.map((table) => table.element))),
    show(shown) {
      scene = shown;
      const contents = contentsOf(scene.tallies[0], scene.tally);
      const unknown = WHO.filter((who) => scene.run.origins.every((origin) => !origin[who]));
      WHO.forEach((who, place) => {
        tables[place].element.hidden = unknown.includes(who);
        tables[place].element.style.setProperty("--rows", String(contents[place].rows.length));
        tables[place].show(contents[place], (row) => row.name !== "" && row.name === scene.state[who]);
      });
      const lacks = unknown.length
        ? ` This report has no ${unknown.map((who) => (who === "cpu" ? "CPU" : who) + "s").join(" or ")}.`
        : "";
      note.textContent = `Choose a row to limit every view to it, and again to undo that.${lacks}`;
    },
  };
}
