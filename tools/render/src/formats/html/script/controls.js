// SPDX-License-Identifier: MIT OR Apache-2.0
// The tabs, the search and the filters that are in force.

/**
 * The tabs that a scene has, as their names in the address and their titles.
 * @param {Scene} scene
 */
function tabsOf({ changes }) {
  const comparing = changes ? [["changes", "Changes"]] : [];
  return [
    ["", "Flame graph"],
    ...comparing,
    ["functions", "Functions"],
    ["processes", "Processes"],
    ["quality", "Quality"],
  ];
}

/** @param {Scene} scene */
function currentTab(scene) {
  return tabsOf(scene).some(([name]) => name === scene.state.tab) ? scene.state.tab : "";
}

/**
 * How much the search has found: within the zoom if the graph is shown, and in all.
 * @param {Scene} scene
 */
function foundText(scene) {
  const { shape, focus, matches, model } = scene;
  if (!matches) return "";
  const found = shape.found(shape.root, matches);
  if (!found) return `No ${scene.state.scope === "images" ? "image" : "function"} matches.`;
  if (focus === shape.root || currentTab(scene)) return `Found in ${percent(found, shape.root.size)} of the samples.`;
  const within = shape.found(focus, matches);
  return `Found in ${percent(within, focus.size)} of ${shortName(model.names[focus.function])}, which is ${percent(within, shape.root.size)} of all samples.`;
}

/** @param {Who} who */
function whoTitle(who) {
  return who === "cpu" ? "CPU" : capital(who);
}

/**
 * @param {(step: number) => string} goToMatch Returns which match it has gone to.
 * @returns {View & {field: HTMLInputElement}}
 */
function controlsView(goToMatch) {
  const [tabs, chips, found, place] = [
    make("nav"),
    make("span", "chips"),
    make("span", "found"),
    make("span", "place"),
  ];
  const field = withAttributes(make("input"), {
    id: "search",
    type: "search",
    placeholder: "Search: text or /regex/",
    "aria-label": "Search",
  });
  const scope = menu("What to search", (value) => change({ scope: value }));
  /** @param {number} step */
  const go = (step) => (place.textContent = goToMatch(step));
  const stepper = make(
    "span",
    "",
    button("", "Previous", () => go(-1)),
    " ",
    button("", "Next match", () => go(1)),
    " ",
    place,
  );
  const status = withAttributes(make("div", "line status", chips, found, stepper), { role: "status" });
  field.addEventListener("input", () => change({ search: field.value }, "search"));
  field.addEventListener("blur", endGesture);
  onKeys(field, { Enter: (event) => go(event.shiftKey ? -1 : 1) });
  return {
    element: make("div", "", make("div", "line controls", tabs, make("span", "search", field, scope)), status),
    field,
    show(scene) {
      const { state, tally, run, event } = scene;
      const tab = (/** @type {string[]} */ [name, title]) =>
        withAttributes(
          button("", title, () => change({ tab: name })),
          { "aria-current": name === currentTab(scene) },
        );
      refill(tabs, tabsOf(scene).map(tab));
      if (field.value !== state.search) field.value = state.search;
      fillMenu(
        scope,
        [
          ["", "Functions"],
          ["images", "Images"],
          ["both", "Both"],
        ],
        state.scope,
      );
      const chip = (/** @type {Who} */ who) =>
        withAttributes(
          button("chip", `${whoTitle(who)} ${state[who]} \u00d7`, () => change({ [who]: "" })),
          { title: "Remove this filter" },
        );
      const filters = WHO.filter((who) => state[who]).map(chip);
      const left = `${counted(tally.total, "sample")}, ${percent(tally.total, run.events[event].samples)} of the profile.`;
      refill(chips, filters.length ? [...filters, left] : []);
      found.textContent = foundText(scene);
      place.textContent = "";
      stepper.hidden = !scene.matches || !scene.shape.found(scene.shape.root, scene.matches);
      status.hidden = !filters.length && !scene.matches;
    },
  };
}
