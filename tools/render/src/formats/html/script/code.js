// SPDX-License-Identifier: MIT OR Apache-2.0
// One function's source and instructions, with the samples of each line.

/** How many lines are shown before and after one with samples. */
const CONTEXT_LINES = 4;

/**
 * The stacks that end in a function.
 * @param {Model} model @param {number} index
 */
function stacksOf({ stacks, nodes }, index) {
  const found = [];
  for (let stack = 1; stack < stacks.node.length; stack++)
    if (nodes.function[stacks.node[stack]] === index) found.push(stack);
  return found;
}

/**
 * The samples at each line or instruction. In a recursion, a sample counts once for each place.
 * @param {Model} model @param {number[]} found Stacks of one function.
 * @param {Int32Array} places By stack. @param {Float64Array} own By stack. @param {Float64Array} all By stack.
 */
function countPlaces({ stacks, nodes }, found, places, own, all) {
  /** @type {Map<number, {own: number, all: number}>} */
  const counts = new Map();
  for (const stack of found.filter((stack) => places[stack])) {
    const [count, node] = [counts.get(places[stack]) || { own: 0, all: 0 }, stacks.node[stack]];
    let above = nodes.isRecursive[node] ? stacks.caller[stack] : 0;
    while (above && (places[above] !== places[stack] || nodes.function[stacks.node[above]] !== nodes.function[node]))
      above = stacks.caller[above];
    counts.set(places[stack], { own: count.own + own[stack], all: count.all + (above ? 0 : all[stack]) });
  }
  return counts;
}

/** @param {Model} model @param {Tally} tally @param {number[]} found @returns {CodeRow[]} */
function sourceRows(model, tally, found) {
  const { files, lines } = model.code;
  const counts = countPlaces(model, found, model.stacks.line, tally.stacks.own, tally.stacks.all);
  /** @type {Set<number>} */
  const shown = new Set();
  for (const place of counts.keys()) {
    const [file, number] = lines[place - 1];
    for (let near = Math.max(1, place - CONTEXT_LINES); near <= Math.min(lines.length, place + CONTEXT_LINES); near++) {
      if (lines[near - 1][0] === file && Math.abs(lines[near - 1][1] - number) <= CONTEXT_LINES) shown.add(near);
    }
  }
  return [...shown]
    .sort((left, right) => left - right)
    .map((place, row, places) => {
      const [[file, number, text], last] = [lines[place - 1], lines[places[row - 1] - 1]];
      const heading = last && last[0] === file ? undefined : files[file];
      return {
        label: String(number),
        text,
        own: 0,
        all: 0,
        ...counts.get(place),
        heading,
        isApart: !heading && last[1] + 1 < number,
      };
    });
}

/**
 * An inlined function has instructions in several others. This shows the one with most of its samples.
 * @param {Model} model @param {Tally} tally @param {number[]} found @returns {CodeRow[]}
 */
function instructionRows(model, tally, found) {
  const counts = countPlaces(model, found, model.stacks.instruction, tally.stacks.held, tally.stacks.all);
  const places = [...counts];
  const candidates = model.code.listings.flatMap((listing) => {
    const within = places.filter(
      ([place]) => place >= listing.first && place < listing.first + listing.instructions.length,
    );
    return within.length ? [{ listing, samples: within.reduce((sum, [, count]) => sum + count.all, 0) }] : [];
  });
  if (!candidates.length) return [];
  const { listing } = candidates.reduce((best, other) => (other.samples > best.samples ? other : best));
  const isInlined = listing.function !== model.nodes.function[model.stacks.node[found[0]]];
  const heading = isInlined ? `Inlined in ${model.names[listing.function]}` : undefined;
  return listing.instructions.map(([label, text], row) => ({
    label,
    text,
    own: 0,
    all: 0,
    ...counts.get(listing.first + row),
    heading: row ? undefined : heading,
  }));
}

/**
 * The sentences that say why code is missing or doubtful.
 * @param {Model} model @param {number[]} found
 */
function codeNotes({ stacks, nodes, code }, found) {
  const hosts = new Set(
    found.map((stack) => {
      while (stacks.isInlined[stack]) stack = stacks.caller[stack];
      return nodes.function[stacks.node[stack]];
    }),
  );
  return [
    ...new Set(code.listings.filter((listing) => hosts.has(listing.function)).flatMap((listing) => listing.notes)),
  ];
}

/**
 * @param {string} className
 * @param {string} title
 * @param {string} placeTitle The heading of the line numbers or addresses.
 */
function codePane(className, title, placeTitle) {
  const [body, place] = [make("tbody"), make("span", "place faint")];
  const head = make(
    "thead",
    "",
    make("tr", "", ...["Own", "Total", placeTitle, title].map((text) => make("th", "", text))),
  );
  const scroller = withAttributes(make("div", "code", make("table", "", head, body)), {
    tabindex: 0,
    "aria-label": title,
  });
  /**
   * The rows with samples, the hottest first.
   * @type {HTMLElement[]}
   */
  let spots = [];
  let [spot, subject] = [0, -1];

  const showPlace = () => (place.textContent = spots.length ? `${spot + 1} of ${spots.length}` : "");
  const reveal = () => {
    spots.forEach((row, index) => row.classList.toggle("spot", index === spot));
    if (spots.length) scroller.scrollTop = spots[spot].offsetTop - scroller.clientHeight / 2;
    showPlace();
  };
  /** @param {number} distance */
  const step = (distance) => {
    spot = (spot + distance + spots.length) % (spots.length || 1);
    reveal();
  };
  onKeys(scroller, { n: () => step(1), p: () => step(-1) });
  // A pane that was hidden when it was filled could not be scrolled.
  let isPlaced = false;
  keepDrawn(scroller, () => {
    if (!isPlaced) reveal();
    isPlaced = isPlaced || scroller.clientHeight > 0;
  });
  const steps = [button("", "Previous", () => step(-1)), button("", "Next hot spot", () => step(1))];
  const element = make(
    "div",
    `pane ${className}`,
    make("div", "line", make("h3", "", title), place, ...steps),
    scroller,
  );
  return {
    element,
    /**
     * @param {number} index The function's.
     * @param {CodeRow[]} rows
     * @param {number} total The samples that shares are of.
     */
    show(index, rows, total) {
      const most = rows.reduce((most, row) => Math.max(most, row.all), 1);
      const [elements, hot] = [document.createDocumentFragment(), /** @type {[number, HTMLElement][]} */ ([])];
      for (const { label, text, own, all, heading, isApart } of rows) {
        if (heading) elements.append(make("tr", "file", withAttributes(make("td", "", heading), { colspan: 4 })));
        const shares = [own, all].map((count) =>
          withAttributes(
            make("td", "", count ? percent(count, total) : ""),
            count ? { title: counted(count, "sample") } : {},
          ),
        );
        const row = elements.appendChild(
          make("tr", isApart ? "apart" : "", ...shares, make("td", "faint", label), make("td", "", text)),
        );
        if (!all) continue;
        row.style.background = `rgb(var(--heat) / ${0.07 + (0.4 * all) / most})`;
        hot.push([all, row]);
      }
      body.replaceChildren(elements);
      spots = hot.sort(([left], [right]) => right - left).map(([, row]) => row);
      element.hidden = !rows.length;
      spot = 0;
      showPlace();
      // The same function under another filter keeps its place.
      if (index === subject) return;
      [subject, isPlaced] = [index, false];
      requestAnimationFrame(() => {
        reveal();
        isPlaced = scroller.clientHeight > 0;
      });
    },
  };
}
