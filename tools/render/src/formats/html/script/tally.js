// SPDX-License-Identifier: MIT OR Apache-2.0
// Adding up the samples that pass the filters.

/** @type {Who[]} */
const WHO = ["process", "thread", "container", "cpu"];

/** @param {Run["origins"][0]} origin @param {Record<Who, string>} filters */
function passes(origin, filters) {
  return WHO.every((who) => !filters[who] || origin[who] === filters[who]);
}

/**
 * By origin: whether it is of the event, and passes the filters.
 * @param {Run} run @param {number} event @param {Record<Who, string>} filters
 */
function wantedOrigins(run, event, filters) {
  return Uint8Array.from(run.origins, (origin) => Number(origin.event === event && passes(origin, filters)));
}

/** @param {Model} model @param {Run} run @param {Uint8Array} wanted @param {Steps | null} range @returns {Tally} */
function tallyOf(model, run, wanted, range) {
  const { stack, origin, count, firstTime, step, stepCount } = run.samples;
  const [own, ofOrigin] = [new Float64Array(model.stacks.node.length), new Float64Array(wanted.length)];
  for (let sample = 0; sample < stack.length; sample++) {
    let samples = range ? 0 : count[sample];
    if (range) {
      for (let time = firstTime[sample]; time < firstTime[sample + 1] && step[time] < range.end; time++) {
        if (step[time] >= range.first) samples += stepCount[time];
      }
    }
    ofOrigin[origin[sample]] += samples;
    if (wanted[origin[sample]]) own[stack[sample]] += samples;
  }
  return { ofOrigin, ...addUp(model, own) };
}

/** @param {Model} model @param {Float64Array} own By stack. */
function addUp(model, own) {
  const { caller, node, isInlined } = model.stacks;
  const [held, all] = [own.slice(), own.slice()];
  const [nodeOwn, nodeAll] = [0, 1].map(() => new Float64Array(model.nodes.parent.length));
  const [functionOwn, functionHeld, functionAll] = [0, 1, 2].map(() => new Float64Array(model.names.length));
  const { function: functionOf, isRecursive } = model.nodes;
  for (let stack = own.length - 1; stack > 0; stack--) {
    if (!all[stack]) continue;
    const index = functionOf[node[stack]];
    all[caller[stack]] += all[stack];
    if (isInlined[stack]) held[caller[stack]] += held[stack];
    else functionHeld[index] += held[stack];
    nodeOwn[node[stack]] += own[stack];
    nodeAll[node[stack]] += all[stack];
    functionOwn[index] += own[stack];
    // A sample counts once for a function, however often that is on its stack.
    if (!isRecursive[node[stack]]) functionAll[index] += all[stack];
  }
  nodeAll[0] = all[0];
  return {
    total: all[0],
    stacks: { own, held, all },
    nodes: { own: nodeOwn, all: nodeAll },
    functions: { own: functionOwn, held: functionHeld, all: functionAll },
  };
}

/**
 * The samples in each step of the time line.
 * @param {Model} model @param {Run} run @param {Uint8Array} wanted By origin.
 * @param {Uint8Array | null} nodes By node: whether its samples count. All do without it.
 */
function samplesByStep(model, run, wanted, nodes) {
  const { stack, origin, firstTime, step, stepCount } = run.samples;
  const sums = new Float64Array(run.timeline ? run.timeline.steps : 0);
  for (let sample = 0; sample < stack.length; sample++) {
    if (!wanted[origin[sample]] || (nodes && !nodes[model.stacks.node[stack[sample]]])) continue;
    for (let time = firstTime[sample]; time < firstTime[sample + 1]; time++) sums[step[time]] += stepCount[time];
  }
  return sums;
}

/** @template Key @param {Map<Key, number>} counts @param {Key} key @param {number} more */
function addTo(counts, key, more) {
  counts.set(key, (counts.get(key) || 0) + more);
}

/**
 * The samples of a function's callers and callees, by function.
 * @param {Model} model @param {Tally} tally @param {number} index
 */
function callsOf({ nodes }, tally, index) {
  /** @type {Map<number, number>[]} */
  const [callers, callees] = [new Map(), new Map()];
  const { function: functionOf, parent } = nodes;
  /**
   * In a recursion, only the outermost of equal calls counts.
   * @param {number} node
   */
  const isRepeated = (node) => {
    for (let above = parent[node]; above && nodes.isRecursive[node]; above = parent[above]) {
      if (functionOf[above] === functionOf[node] && functionOf[parent[above]] === functionOf[parent[node]]) return true;
    }
    return false;
  };
  for (let node = 1; node < parent.length; node++) {
    const [callee, caller, samples] = [functionOf[node], functionOf[parent[node]], tally.nodes.all[node]];
    if (!samples || (callee !== index && caller !== index) || isRepeated(node)) continue;
    if (callee === index) addTo(callers, caller, samples);
    if (caller === index) addTo(callees, callee, samples);
  }
  return { callers, callees };
}
