// SPDX-License-Identifier: MIT OR Apache-2.0
// One function's source and instructions, with the samples of each line.
/* global make, whole, addTo */
/* exported listing */

/** @param {{count: number, label: string, text: string, title?: string, isApart?: boolean}[]} lines */
function codePane(lines) {
  const most = lines.reduce((most, line) => Math.max(most, line.count), 1);
  const table = make("table");
  const pane = make("div", "code", table);
  for (const { count, label, text, title, isApart } of lines) {
    if (title) table.append(make("tr", "", Object.assign(make("th", "", title), { colSpan: 3 })));
    const row = make("tr", isApart ? "break" : "", make("td", "", count ? whole(count) : ""), make("td", "", label), make("td", "", text));
    if (count) row.style.background = `rgb(var(--heat) / ${0.08 + (0.47 * count) / most})`;
    table.append(row);
  }
  requestAnimationFrame(() => {
    const hottest = [...table.rows].find((row) => row.cells[0].textContent === whole(most));
    pane.scrollTop = hottest ? hottest.offsetTop - pane.clientHeight / 2 : 0;
  });
  return pane;
}

/** @param {Choice} choice @param {number} index That of the function. */
function listing({ profile, samples }, index) {
  const { name, image } = profile.functions[index];
  const element = make("div", "listing", make("h2", "", name), make("p", "", profile.images[image].path));
  const found = (profile.listings || []).find((listing) => listing.function === index);
  if (!found) {
    element.append(make("p", "", "Only the functions with the most samples of their own have their code here. opannotate shows any."));
    return element;
  }
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const { stack, count } of samples) {
    const location = profile.locations[stack[0]];
    if (location.function !== index) continue;
    // A sample in inlined code counts for the line of its call too.
    const lines = new Set(location.frames.map((frame) => `${frame.line} ${frame.file}`));
    for (const key of [location.address, ...lines]) addTo(counts, key, count);
  }
  const source = found.source.map(({ file, line, text }, place) => {
    const last = found.source[place - 1];
    const title = last && last.file === file ? undefined : file;
    return { count: counts.get(`${line} ${file}`) || 0, label: String(line), text, title, isApart: !title && last.line + 1 < line };
  });
  const assembly = found.assembly.map(({ address, text }) => ({ count: counts.get(address) || 0, label: address.slice(2), text }));
  const panes = [source, assembly].filter((lines) => lines.length).map(codePane);
  element.append(...found.notes.map((note) => make("p", "", note)), make("div", "sides", ...panes));
  return element;
}
