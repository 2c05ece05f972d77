// SPDX-License-Identifier: MIT OR Apache-2.0
// The frames of the graph, from the callers down or from the sampled functions up.

/** @param {Flame[]} flames */
function largestFirst(flames) {
  return flames.sort((left, right) => right.size - left.size || left.function - right.function);
}

/**
 * @param {Model} model
 * @param {Tally[]} tallies
 * @param {number[]} weights What a sample of each tally is worth.
 * @returns {Shape}
 */
function calleeShape({ nodes }, tallies, weights) {
  /** @param {number} node */
  const sizeOf = (node) => tallies.reduce((sum, tally, side) => sum + tally.nodes.all[node] * weights[side], 0);
  /** @type {(node: number, parent: Flame | null) => Flame} */
  const flameOf = (node, parent) => ({
    function: nodes.function[node],
    parent,
    depth: parent ? parent.depth + 1 : 0,
    counts: tallies.map((tally) => tally.nodes.all[node]),
    size: sizeOf(node),
    isInlined: nodes.isInlined[node] === 1,
    nodes: [node],
    leaves: [],
  });
  const foundByNode = remembering(
    /** @type {(matches: Matches) => Float64Array} */ (matches) => {
      const found = new Float64Array(nodes.parent.length);
      for (let node = found.length - 1; node > 0; node--) {
        if (matches.functions[nodes.function[node]]) found[node] = sizeOf(node);
        found[nodes.parent[node]] += found[node];
      }
      return found;
    },
  );
  return {
    root: flameOf(0, null),
    children(flame) {
      if (flame.children) return flame.children;
      const children = [];
      for (let node = nodes.firstChild[flame.nodes[0]]; node; node = nodes.nextSibling[node]) {
        if (sizeOf(node)) children.push(flameOf(node, flame));
      }
      return (flame.children = largestFirst(children));
    },
    found: (flame, matches) => foundByNode(matches)[flame.nodes[0]],
    countFrames: () => nodes.parent.reduce((count, _, node) => count + Number(sizeOf(node) > 0), 0),
  };
}

/** @param {Model} model @param {Tally[]} tallies @param {number[]} weights @returns {Shape} */
function callerShape({ nodes }, tallies, weights) {
  const sizes = new Float64Array(nodes.parent.length);
  /** @type {number[]} */
  const leaves = [];
  for (let node = 1; node < sizes.length; node++) {
    for (let side = 0; side < tallies.length; side++) sizes[node] += tallies[side].nodes.own[node] * weights[side];
    if (sizes[node]) leaves.push(node);
  }
  const counts = tallies.map((tally) => tally.total);
  const size = counts.reduce((sum, count, side) => sum + count * weights[side], 0);
  return {
    root: { function: 0, parent: null, depth: 0, counts, size, isInlined: false, nodes: leaves, leaves },
    children(parent) {
      if (parent.children) return parent.children;
      /** @type {Map<number, Flame>} */
      const children = new Map();
      for (let place = 0; place < parent.nodes.length; place++) {
        const [leaf, node] = [
          parent.leaves[place],
          parent.depth ? nodes.parent[parent.nodes[place]] : parent.nodes[place],
        ];
        if (!node) continue;
        let child = children.get(nodes.function[node]);
        if (!child) {
          child = {
            function: nodes.function[node],
            parent,
            depth: parent.depth + 1,
            counts: counts.map(() => 0),
            size: 0,
            isInlined: true,
            nodes: [],
            leaves: [],
          };
          children.set(child.function, child);
        }
        for (let side = 0; side < tallies.length; side++) child.counts[side] += tallies[side].nodes.own[leaf];
        child.size += sizes[leaf];
        child.isInlined = child.isInlined && nodes.isInlined[node] === 1;
        child.nodes.push(node);
        child.leaves.push(leaf);
      }
      return (parent.children = largestFirst([...children.values()]));
    },
    found: (flame, { under }) =>
      flame.nodes.reduce((sum, node, place) => sum + under[node] * sizes[flame.leaves[place]], 0),
    countFrames() {
      const depths = new Int32Array(sizes.length);
      for (let node = 1; node < depths.length; node++) depths[node] = depths[nodes.parent[node]] + 1;
      return leaves.reduce((count, leaf) => count + depths[leaf], 1);
    },
  };
}

/**
 * The frames from the root down to this one.
 * @param {Flame} flame
 */
function lineage(flame) {
  const flames = [];
  for (let own = /** @type {Flame | null} */ (flame); own; own = own.parent) flames.push(own);
  return flames.reverse();
}

/**
 * What the address calls a frame.
 * @param {Model} model @param {Flame} flame
 */
function pathOf(model, flame) {
  return lineage(flame)
    .slice(1)
    .map((own) => keyOf(model, own.function))
    .join("\n");
}

/**
 * The frame at a path, or the nearest above it that the filters have left.
 * @param {Model} model @param {Shape} shape @param {string} path
 */
function flameAt(model, shape, path) {
  let flame = shape.root;
  for (const key of path ? path.split("\n") : []) {
    const child = shape.children(flame).find((own) => keyOf(model, own.function) === key);
    if (!child) break;
    flame = child;
  }
  return flame;
}
