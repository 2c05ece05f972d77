// SPDX-License-Identifier: MIT OR Apache-2.0
// What a search finds. The graph, the tables and the time line all go by the same matches.

const MOST_STOPS = 500;

/**
 * Text between slashes is a regular expression. Case never counts.
 * @param {string} text @returns {(name: string) => boolean}
 */
function matcher(text) {
  const [, pattern] = /^\/(.+)\/$/.exec(text) || [];
  try {
    const expression = pattern && new RegExp(pattern, "i");
    if (expression) return (name) => expression.test(name);
  } catch {
    // What is no regular expression is searched for as it stands.
  }
  const wanted = text.toLowerCase();
  return (name) => name.toLowerCase().includes(wanted);
}

/** @param {Model} model @param {Uint8Array} functions @returns {Matches} */
function matchesOf({ nodes }, functions) {
  const under = new Uint8Array(nodes.parent.length);
  for (let node = 1; node < under.length; node++)
    under[node] = under[nodes.parent[node]] | functions[nodes.function[node]];
  return { functions, under };
}

/** @param {Model} model @param {string} text @param {string} scope */
function search(model, text, scope) {
  if (!text) return null;
  const matches = matcher(text);
  const images = model.images.map(({ name }) => (scope === "images" || scope === "both") && matches(name));
  const functions = new Uint8Array(model.names.length);
  model.names.forEach((name, index) => {
    functions[index] = Number(
      !isLevel(model, index) && (images[model.imageOf[index]] || (scope !== "images" && matches(name))),
    );
  });
  return matchesOf(model, functions);
}

/**
 * The outermost matching frames within `focus`, the largest first.
 * @param {Shape} shape @param {Flame} focus @param {Matches} matches
 */
function matchingFrames(shape, focus, matches) {
  const [found, pending] = [/** @type {Flame[]} */ ([]), [focus]];
  for (let flame; found.length < MOST_STOPS && (flame = pending.pop());) {
    if (matches.functions[flame.function]) {
      found.push(flame);
      continue;
    }
    const children = shape.children(flame).map((child) => ({ child, size: shape.found(child, matches) }));
    for (const { child } of children
      .filter(({ size }) => size)
      .reverse()
      .sort((left, right) => left.size - right.size))
      pending.push(child);
  }
  return found.sort((left, right) => right.size - left.size);
}
