// SPDX-License-Identifier: MIT OR Apache-2.0
// The heading: what was profiled, whether to trust it, and how the total has changed.

/** @param {Run} run @param {number} event @param {string} label */
function runLines(run, event, label) {
  const { facts, verdict } = run.events[event];
  const named = label ? [make("b", "", `${label}: ${run.title}`), " \u00b7 "] : [];
  const only = run.filter.length ? [" \u00b7 ", make("b", "", `only ${run.filter.join(" ")}`)] : [];
  const directories = label ? [make("span", "spare", ` \u00b7 ${run.directories.join(", ")}`)] : [];
  const sentence = make("span", "sentence", make("b", "", verdict.label + ":"), " " + verdict.sentence);
  return [
    make("p", "facts", ...named, facts.join(" \u00b7 "), ...only, ...directories),
    make(
      "p",
      `verdict ${verdict.gravity}`,
      sentence,
      button("link", "More", () => change({ tab: "quality" })),
    ),
  ];
}

/** @param {Changes} changes @param {boolean} isOfAll Whether the total is that of all the earlier samples. */
function totalLine({ total, scale, functions }, isOfAll) {
  const verdicts = [...functions.values()].map(({ verdict }) => verdict);
  const [grown, shrunk] = ["grown", "shrunk"].map((wanted) => verdicts.filter((verdict) => verdict === wanted).length);
  const moved = `Beyond noise, ${counted(grown, "function has", "functions have")} grown and ${whole(shrunk)} shrunk.`;
  if (!total) return [make("b", "", "Shares have no total."), ` ${moved} `, make("span", "faint", scale.basis)];
  const [verdict, [low, high]] = [total.verdict === "noise" ? "within noise" : total.verdict, total.bounds.map(signed)];
  // A change from nothing has no per cent.
  const [size, bounds] = scale.wholes[0]
    ? [`, ${signed(total.points)} ${isOfAll ? "%" : "points"}`, ` (${low} to ${high})`]
    : ["", ""];
  const basis = make("span", "faint spare", `${scale.basis} Confidence: ${scale.confidence} %.`);
  return [
    make("b", total.verdict, `Total: ${verdict}${size}`),
    `${bounds}, ${beforeAndAfter(total, scale)}. ${moved} `,
    basis,
  ];
}

/** @returns {View} */
function headingView() {
  const [title, lines] = [make("h1"), make("div")];
  const runMenu = menu("Run", (run) => change({ run, range: "", baseline: "" }));
  const eventMenu = menu("Event", (event) => change({ event }));
  const showRuns = remembering(
    /** @type {(model: Model, only: Run | null, event: number) => void} */
    (model, only, event) => {
      const labels = model.runs.length > 1 ? ["Before", "After"] : [""];
      const titles = [...new Set(model.runs.map((run) => run.title))];
      const subject = titles.length > 1 ? "two profiles" : titles[0];
      document.title = title.textContent = `${model.runs.length > 1 ? "Comparison" : "Profile"} of ${subject}`;
      refill(
        lines,
        model.runs.flatMap((run, side) => (only && run !== only ? [] : runLines(run, event, labels[side]))),
      );
    },
  );
  return {
    element: make("header", "", make("div", "line", title, runMenu, eventMenu), lines),
    show({ model, state, runs, run, event }) {
      showRuns(model, runs.length > 1 ? null : run, event);
      fillMenu(
        runMenu,
        model.comparison
          ? [
              ["", "Both runs"],
              ["before", "Only before"],
              ["after", "Only after"],
            ]
          : [],
        state.run,
      );
      const isShared = (/** @type {SampledEvent} */ own) =>
        run.events.some((other) => other !== own && other.name === own.name);
      fillMenu(
        eventMenu,
        run.events.map((own) => [eventKey(own), isShared(own) ? eventKey(own) : own.name]),
        state.event,
      );
    },
  };
}

/** @returns {View} */
function totalView() {
  const element = make("p", "total");
  const fill = remembering(
    /** @type {(changes: Changes | null) => void} */ (changes) => {
      element.hidden = !changes;
      if (changes)
        element.replaceChildren(...totalLine(changes, changes.total?.samples[0] === changes.scale.wholes[0]));
    },
  );
  return { element, show: ({ changes }) => fill(changes) };
}
