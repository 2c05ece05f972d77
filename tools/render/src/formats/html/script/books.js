// SPDX-License-Identifier: MIT OR Apache-2.0
// The Quality tab: every finding of the verdict, and what became of each CPU's samples.

/** @param {SampledEvent["verdict"]} verdict */
function findingList({ findings, advice }) {
  const items = findings.map(({ gravity, fact, meaning, remedy }) =>
    make("li", gravity, make("b", "", capital(fact)), `, so ${meaning}. ${remedy}`),
  );
  const unsaid = advice.filter((line) => !findings.some(({ remedy }) => remedy && line.endsWith(remedy)));
  if (!items.length) items.push(make("li", "sound", "Nothing was lost, cut, unnamed or filtered."));
  return make("ul", "findings", ...items, ...unsaid.map((line) => make("li", "", line)));
}

/** @param {Model} model @param {SampledEvent["books"][0]} stats */
function hostBooks(model, { host, machine, kernel, cpus, gaps }) {
  const title = [host === "(none)" ? "" : host, machine, kernel && `Linux ${kernel}`].filter(Boolean).join(", ");
  // A profile that sees no idle time, such as one of a command through perf, cannot say how busy a CPU was.
  const seesIdle = cpus.some((cpu) => cpu.idle + cpu.unsampled > 0);
  const rows = cpus.map(({ cpu, seconds, taken, recorded, idle, unsampled, filtered, lost }) => [
    String(cpu),
    seconds.toFixed(2),
    ...[taken, recorded, idle, filtered, lost].map(whole),
    ...(seesIdle ? [percent(taken - idle, taken + unsampled)] : []),
  ]);
  const faults = cpus.flatMap(({ cpu, losses, incidents }) =>
    Object.entries({ ...losses, ...incidents })
      .filter(([, count]) => count)
      .map(([cause, count]) => [
        String(cpu),
        `${whole(count)} ${Object.keys(model.causes).includes(cause) ? model.causes[cause][count === 1 ? 0 : 1] : `of a kind that only newer tools know: ${cause}`}.`,
      ]),
  );
  return [
    make("h3", "", title),
    plainTable(
      ["CPU", "Seconds", "Taken", "Recorded", "Idle", "Filtered", "Lost", ...(seesIdle ? ["Busy"] : [])],
      rows,
    ),
    ...(faults.length ? [plainTable(["CPU", "What went wrong"], faults, [1])] : []),
    ...gaps.map((gap) => make("p", "", `There is a gap ${gap}.`)),
  ];
}

/** @returns {View} */
function qualityView() {
  const element = withAttributes(make("section", "quality"), { tabindex: 0 });
  const fill = remembering(
    /** @type {(model: Model, event: number, first: Run, last: Run) => void} */
    (model, event, first, last) => {
      const parts = [...new Set([first, last])].flatMap((run) => {
        const { verdict, books } = run.events[event];
        const side = model.runs.length > 1 ? `${run === model.runs[0] ? "Before" : "After"}: ` : "";
        return [
          make("h2", "", side + verdict.label),
          findingList(verdict),
          ...books.flatMap((stats) => hostBooks(model, stats)),
        ];
      });
      element.replaceChildren(
        ...parts,
        make("p", "faint", "These figures are of the whole profile, whatever range or filter is chosen."),
      );
    },
  );
  return { element, show: ({ model, event, runs, run }) => fill(model, event, runs[0], run) };
}
