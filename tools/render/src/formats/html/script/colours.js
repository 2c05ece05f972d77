// SPDX-License-Identifier: MIT OR Apache-2.0
// The colours of frames, and their legend.

const DARK = matchMedia("(prefers-color-scheme: dark)");

/**
 * The label, the hue and the saturation of each kind of frame.
 * @type {Record<ImageKind | "inlined", [string, number, number]>}
 */
const KINDS = {
  program: ["Program", 16, 85],
  library: ["Library", 44, 78],
  generated: ["Generated", 95, 48],
  inlined: ["Inlined", 178, 45],
  kernel: ["Kernel", 214, 72],
  cut: ["Cut or no stack", 352, 75],
  process: ["Process", 220, 12],
  image: ["Image", 260, 22],
};

/**
 * One of the style sheet's colours.
 * @param {string} name
 */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @param {Model} model @param {Flame} flame @returns {keyof KINDS} */
function kindOf(model, flame) {
  return flame.isInlined ? "inlined" : imageOf(model, flame.function).kind;
}

/**
 * The name varies the shade, so that neighbours stand apart.
 * @param {keyof KINDS} kind @param {string} name
 */
function kindColour(kind, name = "") {
  const [, hue, saturation] = KINDS[kind];
  let shade = 0;
  for (let index = Math.max(0, name.length - 12); index < name.length; index++)
    shade = (shade * 31 + name.charCodeAt(index)) % 11;
  return `hsl(${hue + shade / 2}, ${saturation * (DARK.matches ? 0.72 : 1)}%, ${(DARK.matches ? 25 : 71) + shade * 0.7}%)`;
}

/** @param {Growth["verdict"]} verdict @param {number} strength From 0 to 1. */
function changeColour(verdict, strength) {
  if (verdict === "noise") return DARK.matches ? "#323943" : "#e0e3e7";
  return `hsl(${verdict === "grown" ? 4 : 212}, ${DARK.matches ? 62 : 88}%, ${DARK.matches ? 27 + 17 * strength : 87 - 15 * strength}%)`;
}

/** @param {Growth} growth */
function growthColour({ verdict, amounts: [before, after] }) {
  return changeColour(verdict, Math.abs(after - before) / Math.max(before, after));
}

/** @param {Scene} scene @param {Set<keyof KINDS>} kinds Those in the graph. */
function legendOf({ changes, matches }, kinds) {
  const known = /** @type {(keyof KINDS)[]} */ (Object.keys(KINDS));
  const entries = changes
    ? [
        ["Grown", changeColour("grown", 0.7)],
        ["Shrunk", changeColour("shrunk", 0.7)],
        ["Within noise", changeColour("noise", 0)],
      ]
    : known.filter((kind) => kinds.has(kind)).map((kind) => [KINDS[kind][0], kindColour(kind)]);
  return [...entries, ...(matches ? [["Match", themeColour("match")]] : [])].map(([label, colour]) => {
    const swatch = make("i");
    swatch.style.background = colour;
    return make("span", "", swatch, label);
  });
}
