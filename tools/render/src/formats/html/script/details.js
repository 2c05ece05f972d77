// SPDX-License-Identifier: MIT OR Apache-2.0
// The chosen function: its times, its callers and callees, and its code. It stays below every tab.

const MOST_CALLS = 100;

/**
 * @param {Scene} scene
 * @param {string} title
 * @param {Map<number, number>[]} sides The samples of each function, for each tally.
 */
function callList({ model, tally, chosen, changes }, title, sides) {
  const after = sides[sides.length - 1];
  const size = (/** @type {number} */ index) => sides.reduce((sum, side) => sum + (side.get(index) || 0), 0);
  const indices = [...new Set(sides.flatMap((side) => [...side.keys()]))].filter(
    (index) => imageOf(model, index).kind !== "image",
  );
  indices.sort((left, right) => size(right) - size(left));
  const rows = indices.slice(0, MOST_CALLS).map((index) => {
    const [samples, all, image] = [after.get(index) || 0, tally.functions.all[chosen], imageOf(model, index)];
    const name = isLevel(model, index)
      ? make("span", "faint", `${image.kind} ${model.names[index]}`)
      : withAttributes(
          button("link", model.names[index], () => change({ chosen: keyOf(model, index) })),
          { title: image.name },
        );
    const counts = sides.map((side) => whole(side.get(index) || 0)).join(" \u2192 ");
    return make(
      "li",
      "",
      withBar(make("span", "number", percent(samples, all)), samples / (all || 1)),
      make("span", changes ? "number broad faint" : "number faint", counts),
      name,
    );
  });
  const more =
    indices.length > MOST_CALLS ? [make("li", "faint", `and ${whole(indices.length - MOST_CALLS)} more`)] : [];
  const heading = make(
    "h3",
    "",
    title,
    make("span", "faint", rows.length ? " \u00b7 share of its total, and samples" : " \u00b7 none"),
  );
  return make("div", title.toLowerCase(), heading, make("ul", "", ...rows, ...more));
}

/** @param {Scene} scene */
function timesOf(scene) {
  const { chosen, tallies, tally, changes } = scene;
  /** @type {[string, "own" | "held" | "all"][]} */
  const kinds = [
    ["Own", "own"],
    ["With inlined code", "held"],
    ["Total", "all"],
  ];
  const holdsMore = tallies.some(({ functions }) => functions.held[chosen] > functions.own[chosen]);
  return kinds
    .filter(([, kind]) => kind !== "held" || holdsMore)
    .map(([title, kind]) => {
      const amounts =
        changes && tallies.map((side, place) => rounded(side.functions[kind][chosen] * changes.scale.weights[place]));
      const text =
        changes && amounts
          ? `${amounts.join(" \u2192 ")} ${changes.scale.unit}`
          : figures(tally.functions[kind][chosen], scene);
      return make("span", "", make("b", "", title), " " + text);
    });
}

/** @returns {View} */
function detailsView() {
  const [name, image, times, notes] = [
    make("h2"),
    make("span", "faint spare"),
    make("p", "times"),
    make("div", "pane notes faint"),
  ];
  const [calls, switches] = [
    withAttributes(make("div", "pane calls"), { tabindex: 0, "aria-label": "Callers and callees" }),
    make("nav"),
  ];
  const [source, instructions] = [
    codePane("source", "Source", "Line"),
    codePane("instructions", "Instructions", "Address"),
  ];
  const showCallers = button("spare", "Graph the callers of its own time", () =>
    change({ tab: "", inverted: "1", zoom: store.state.chosen }),
  );
  const heading = make(
    "div",
    "line",
    name,
    image,
    make("span", "gap"),
    showCallers,
    button("", "Close", () => change({ chosen: "" })),
  );
  const code = make("div", "listing", make("div", "sides", source.element, instructions.element), notes);
  const element = withAttributes(
    make("aside", "details", heading, times, switches, make("div", "panes", calls, code)),
    { "aria-label": "The chosen function" },
  );
  /** @type {Scene} */
  let scene;

  const fill = remembering(
    /** @type {(chosen: number, before: Tally, after: Tally) => void} */
    (chosen, _, tally) => {
      const { model, run, tallies } = scene;
      name.textContent = name.title = model.names[chosen];
      image.textContent = `${model.standsAlone[chosen] ? "" : "inlined "}in ${imageOf(model, chosen).path}`;
      times.replaceChildren(...timesOf(scene));
      const sides = tallies.map((side) => callsOf(model, side, chosen));
      const hint = run.has_stacks ? [] : [make("p", "faint", "This profile has no stacks. For callers, use operf -g.")];
      const hadFocus = calls.contains(document.activeElement);
      calls.replaceChildren(
        callList(
          scene,
          "Callers",
          sides.map((side) => side.callers),
        ),
        callList(
          scene,
          "Callees",
          sides.map((side) => side.callees),
        ),
        ...hint,
      );
      if (hadFocus) calls.focus();
      showCallers.hidden = !run.has_stacks || !tally.functions.own[chosen];

      const found = stacksOf(model, chosen);
      const [lines, listed] = [sourceRows(model, tally, found), instructionRows(model, tally, found)];
      source.show(chosen, lines, tally.functions.all[chosen]);
      instructions.show(chosen, listed, tally.functions.all[chosen]);
      element.classList.toggle("codeless", !lines.length && !listed.length);
      const sentences = codeNotes(model, found);
      if (scene.tallies.length > 1 && lines.length + listed.length)
        sentences.push("The code has the shares of the later side.");
      if (model.runs.length > 1 && run === model.runs[0]) sentences.push("Only the later run has its code here.");
      if (!lines.length && !listed.length && !sentences.length)
        sentences.push("Only the largest functions have their code here. opannotate shows any.");
      notes.replaceChildren(...sentences.map((sentence) => make("p", "", sentence)));
    },
  );
  return {
    element,
    show(shown) {
      scene = shown;
      element.hidden = scene.chosen < 0;
      if (element.hidden) return;
      fill(scene.chosen, scene.tallies[0], scene.tally);
      const listed = [
        ["source", "Source"],
        ["instructions", "Instructions"],
      ].filter((_, place) => ![source, instructions][place].element.hidden);
      const panes = [["", "Calls"], ...(listed.length ? listed : [["source", "Code"]])];
      const pane = panes.some(([own]) => own === scene.state.pane) ? scene.state.pane : "";
      element.dataset.pane = pane;
      refill(
        switches,
        panes.map(([own, title]) =>
          withAttributes(
            button("", title, () => change({ pane: own })),
            { "aria-current": own === pane },
          ),
        ),
      );
    },
  };
}
