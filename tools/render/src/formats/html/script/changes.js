// SPDX-License-Identifier: MIT OR Apache-2.0
// The table of a comparison. Real changes come first, and noise is folded away.

/**
 * @param {Model} model
 * @param {Changes} changes
 * @param {Matches | null} matches
 * @param {boolean} hasNoise
 * @returns {TableContents<number> & {real: number, noise: number}}
 */
function changeTable(model, { functions, scale }, matches, hasNoise) {
  const of = (/** @type {number} */ index) => /** @type {Growth} */ (functions.get(index));
  const wanted = [...functions.keys()].filter((index) => !matches || matches.functions[index]);
  wanted.sort((left, right) => Math.abs(of(right).points) - Math.abs(of(left).points));
  const [real, noise] = [false, true].map((isNoise) =>
    wanted.filter((index) => (of(index).verdict === "noise") === isNoise),
  );
  /** @type {(title: string, side: number) => Column<number>} */
  const amount = (title, side) => ({
    title,
    className: "number broad spare",
    value: (index) => of(index).amounts[side],
    text: (index) => `${rounded(of(index).amounts[side])} ${scale.unit}`,
  });
  const tone = (/** @type {number} */ index) => of(index).verdict;
  const [name, image] = nameColumns(model);
  /** @type {Column<number>[]} */
  const columns = [
    {
      title: "Points",
      className: "number",
      value: (index) => of(index).points,
      text: (index) => (scale.wholes[0] ? signed(of(index).points) : ""),
      tone,
    },
    { title: "Verdict", className: "word spare", value: tone, tone },
    name,
    image,
    amount("Before", 0),
    amount("After", 1),
    {
      title: "Samples",
      className: "number broad",
      value: (index) => of(index).samples[1],
      text: (index) => of(index).samples.map(whole).join(" \u2192 "),
    },
    {
      title: "Bounds",
      className: "number bounds spare",
      value: (index) => of(index).bounds[0],
      text: (index) => (scale.wholes[0] ? of(index).bounds.map(signed).join(" to ") : ""),
    },
  ];
  return { columns, rows: hasNoise ? real.concat(noise) : real, real: real.length, noise: noise.length };
}

/** @returns {View} */
function changesView() {
  const [table, tally, contentsOf] = [choosingTable("changes"), make("span", "tally faint"), remembering(changeTable)];
  const unfold = button("", "", () => change({ noise: store.state.noise ? "" : "1" }));
  return {
    element: make("section", "", make("div", "line", unfold, tally), table.element),
    show(scene) {
      if (!scene.changes) return;
      const contents = contentsOf(scene.model, scene.changes, scene.matches, Boolean(scene.state.noise));
      table.show(scene, contents);
      unfold.textContent = `${scene.state.noise ? "Hide" : "Show"} ${whole(contents.noise)} within noise`;
      unfold.hidden = !contents.noise;
      tally.textContent = `${counted(contents.real, "real change")} in own time, with inlined code. A point is 1 % of the total before.`;
    },
  };
}
