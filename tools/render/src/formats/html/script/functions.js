// SPDX-License-Identifier: MIT OR Apache-2.0
// The table of functions. It has a row for every function that the graph has.

/**
 * The columns that say which function a row is.
 * @param {Model} model @returns {Column<number>[]}
 */
function nameColumns(model) {
  const tone = (/** @type {number} */ index) => (model.standsAlone[index] ? "" : "inlined");
  return [
    { title: "Function", className: "name", value: (index) => model.names[index], tone },
    { title: "Image", className: "image spare", value: (index) => imageOf(model, index).name },
  ];
}

/**
 * @param {Model} model
 * @param {Tally} tally
 * @param {SampledEvent} event
 * @param {Matches | null} matches
 * @returns {TableContents<number> & {count: number}}
 */
function functionTable(model, { total, functions: { own, all } }, event, matches) {
  const present = [...all.keys()].filter((index) => all[index] && !isLevel(model, index));
  /** @type {(title: string, counts: Float64Array) => Column<number>} */
  const share = (title, counts) => ({
    title,
    className: "number",
    value: (index) => counts[index],
    text: (index) => percent(counts[index], total),
    bar: (index) => counts[index] / total,
  });
  /** @type {(title: string, counts: Float64Array) => Column<number>} */
  const amount = (title, counts) => ({
    title,
    className: "number spare",
    value: (index) => counts[index],
    text: (index) => worth(counts[index], event),
  });
  const [name, image] = nameColumns(model);
  /** @type {Column<number>[]} */
  const columns = [share("Own", own), share("Total", all), name, image];
  if (event.nanoseconds) columns.push(amount("Own time", own), amount("Total time", all));
  columns.push({
    title: "Samples",
    className: "number spare",
    value: (index) => own[index],
    text: (index) => whole(own[index]),
  });
  if (model.confidence) {
    const z = quantile(model.confidence, 1);
    const text = (/** @type {number} */ index) =>
      shareBounds(own[index], total, z)
        .map((bound) => (100 * bound).toFixed(2))
        .join(" to ");
    columns.push({
      title: `Own at ${model.confidence} %`,
      className: "number bounds spare",
      value: (index) => own[index],
      text,
    });
  }
  return {
    columns,
    rows: matches ? present.filter((index) => matches.functions[index]) : present,
    order: "Own",
    count: present.length,
  };
}

/**
 * A table whose rows are functions, which the reader can choose.
 * @param {string} name
 */
function choosingTable(name) {
  /** @type {Model} */
  let model;
  const table = tableOf(
    name,
    (/** @type {number} */ index, gesture) => change({ chosen: keyOf(model, index) }, gesture),
    true,
  );
  return {
    element: table.element,
    /** @param {Scene} scene @param {TableContents<number>} contents */
    show(scene, contents) {
      model = scene.model;
      table.show(contents, (index) => index === scene.chosen);
    },
  };
}

/** @returns {View} */
function functionsView() {
  const [table, tally, contentsOf] = [choosingTable("functions"), make("p", "tally faint"), remembering(functionTable)];
  return {
    element: make("section", "", table.element, tally),
    show(scene) {
      const contents = contentsOf(scene.model, scene.tally, scene.run.events[scene.event], scene.matches);
      table.show(scene, contents);
      const shown = scene.matches ? `${whole(contents.rows.length)} of ` : "";
      tally.textContent = `${shown}${counted(contents.count, "function")}${scene.changes ? " of the later side" : ""}. Total is own time and that of all callees.`;
    },
  };
}
