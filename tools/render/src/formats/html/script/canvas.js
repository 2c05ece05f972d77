// SPDX-License-Identifier: MIT OR Apache-2.0
// Laying out and drawing the graph. Only the rows in sight are drawn.

const FLAME_ROW = 19;
const NARROWEST = 2;

/**
 * The boxes of each row, when `focus` has the whole width.
 * @param {Shape} shape @param {Flame} focus @param {number} width
 */
function layOut(shape, focus, width) {
  /** @type {Box[][]} */
  const rows = lineage(focus).map((flame) => [{ flame, rest: [], x: 0, width }]);
  const scale = width / (focus.size || 1);
  for (let above = rows[rows.length - 1]; above.length;) {
    /** @type {Box[]} */
    const row = [];
    for (let { flame, x } of above) {
      const children = flame ? shape.children(flame) : [];
      let shown = 0;
      for (; shown < children.length && children[shown].size * scale >= NARROWEST; shown++) {
        row.push({ flame: children[shown], rest: [], x, width: children[shown].size * scale });
        x += children[shown].size * scale;
      }
      const rest = children.slice(shown);
      if (rest.length)
        row.push({ flame: null, rest, x, width: rest.reduce((sum, child) => sum + child.size, 0) * scale });
    }
    if (row.length) rows.push(row);
    above = row;
  }
  return rows;
}

/**
 * As much of a name as fits. Its scopes go first, since its end says most.
 * @param {CanvasRenderingContext2D} context @param {string} name @param {number} room
 */
function fitted(context, name, room) {
  if (context.measureText(name).width <= room) return name;
  const short = shortName(name);
  const last = short.replace(/^[^ ]*(::|\.)(?=[A-Za-z_]\w{3})/, "");
  const fitting = [short, last].find((text) => context.measureText(text).width <= room);
  if (fitting) return fitting;
  let letters = Math.floor((last.length * room) / context.measureText(last).width);
  while (letters > 1 && context.measureText(last.slice(0, letters) + "\u2026").width > room) letters--;
  return letters > 1 ? last.slice(0, letters) + "\u2026" : "";
}

/**
 * @param {CanvasRenderingContext2D} context Its origin is the graph's top.
 * @param {Scene} scene
 * @param {Box[][]} rows
 * @param {{first: number, end: number, cursor: Flame | null, growth: ((flame: Flame) => Growth) | null}} view
 */
function drawFlames(context, { model, shape, focus, matches, chosen }, rows, { first, end, cursor, growth }) {
  const [text, faint, match, page, panel, rule] = ["text", "faint", "match", "page", "panel", "rule"].map(themeColour);
  /** @type {(box: Box, y: number) => void} */
  const drawRest = ({ rest, x, width }, y) => {
    context.fillStyle = rule;
    context.fillRect(x, y, Math.max(width - 1, 0.5), FLAME_ROW - 1);
    const found = matches ? rest.reduce((sum, flame) => sum + shape.found(flame, matches), 0) : 0;
    context.fillStyle = match;
    if (found)
      context.fillRect(
        x,
        y,
        Math.max(2, (width * found) / rest.reduce((sum, flame) => sum + flame.size, 0)),
        FLAME_ROW - 1,
      );
    context.fillStyle = text;
    if (width > 150) context.fillText(counted(rest.length, "narrow frame"), x + 4, y + 13);
  };
  /** @type {(flame: Flame, box: Box, y: number) => void} */
  const drawFrame = (flame, { x, width }, y) => {
    const [name, isAbove] = [model.names[flame.function], flame.depth < focus.depth];
    const isMatch = !isAbove && Boolean(matches?.functions[flame.function]);
    context.globalAlpha = matches && !isMatch && !isAbove ? 0.45 : 1;
    context.fillStyle = isAbove
      ? panel
      : isMatch
        ? match
        : growth
          ? growthColour(growth(flame))
          : kindColour(kindOf(model, flame), name);
    context.fillRect(x, y, width - 1, FLAME_ROW - 1);
    context.globalAlpha = 1;
    if (flame === cursor || (flame.function === chosen && !isAbove)) {
      [context.strokeStyle, context.lineWidth] = [text, flame === cursor ? 2 : 1];
      const inset = context.lineWidth / 2;
      context.strokeRect(x + inset, y + inset, width - 1 - 2 * inset, FLAME_ROW - 1 - 2 * inset);
    }
    context.fillStyle = isAbove ? faint : isMatch ? page : text;
    if (width > 24)
      context.fillText((isAbove ? "\u2191 " : "") + fitted(context, name, width - (isAbove ? 24 : 8)), x + 4, y + 13);
  };
  rows.slice(first, end).forEach((row, place) => {
    for (const box of row) {
      if (box.flame) drawFrame(box.flame, box, (first + place) * FLAME_ROW);
      else drawRest(box, (first + place) * FLAME_ROW);
    }
  });
}
