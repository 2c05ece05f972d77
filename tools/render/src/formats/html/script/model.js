// SPDX-License-Identifier: MIT OR Apache-2.0
// Reading the page's tables into arrays that are quick to add up.

/**
 * Large tables are a string: gzip's output in base64.
 * @param {string} text @returns {Promise<Tables>}
 */
async function readTables(text) {
  const data = JSON.parse(text);
  if (typeof data !== "string") return data;
  const letters = atob(data);
  const bytes = new Uint8Array(letters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = letters.charCodeAt(index);
  // TypeScript's own declarations are older than this class.
  const unpacker = new (Reflect.get(window, "DecompressionStream"))("gzip");
  return new Response(new Blob([bytes]).stream().pipeThrough(unpacker)).json();
}

/** @param {number[]} differences */
function runningSums(differences) {
  const sums = new Int32Array(differences);
  for (let index = 1; index < sums.length; index++) sums[index] += sums[index - 1];
  return sums;
}

/** @param {RunTables} run @returns {Run} */
function readRun(run) {
  const { stack, origin, count, times, step, step_count } = run.samples;
  const [firstTime, steps] = [new Int32Array(times.length + 1), new Int32Array(step)];
  for (let sample = 0; sample < times.length; sample++) {
    firstTime[sample + 1] = firstTime[sample] + times[sample];
    for (let time = firstTime[sample] + 1; time < firstTime[sample + 1]; time++) steps[time] += steps[time - 1];
  }
  return {
    ...run,
    origins: run.origins.map(([event, task, cpu]) => ({
      ...run.tasks[task],
      event,
      cpu: cpu === null ? "" : String(cpu),
    })),
    samples: {
      stack: runningSums(stack),
      origin: new Int32Array(origin),
      count: new Float64Array(count),
      firstTime,
      step: steps,
      stepCount: new Float64Array(step_count),
    },
  };
}

/**
 * @param {Model["stacks"]} stacks
 * @param {Int32Array} functions By node.
 * @param {number} functionCount
 * @returns {Nodes}
 */
function linkNodes(stacks, functions, functionCount) {
  const [parent, firstChild, nextSibling] = [0, 1, 2].map(() => new Int32Array(functions.length));
  const [isRecursive, isInlined] = [new Uint8Array(functions.length), new Uint8Array(functions.length).fill(1)];
  for (let stack = 0; stack < stacks.node.length; stack++) {
    parent[stacks.node[stack]] = stacks.node[stacks.caller[stack]];
    isInlined[stacks.node[stack]] &= stacks.isInlined[stack];
  }
  for (let node = functions.length - 1; node > 0; node--) {
    nextSibling[node] = firstChild[parent[node]];
    firstChild[parent[node]] = node;
  }
  // One walk through the tree counts how often each function is on the way down.
  const entered = new Int32Array(functionCount);
  for (let node = firstChild[0]; node;) {
    isRecursive[node] = Number(entered[functions[node]]++ > 0);
    let next = firstChild[node];
    for (; node && !next; node = parent[node]) {
      entered[functions[node]]--;
      next = nextSibling[node];
    }
    node = next;
  }
  return { function: functions, parent, firstChild, nextSibling, isRecursive, isInlined };
}

/** @param {Tables} tables @returns {Model} */
function readModel({ runs, comparison, confidence, images, names, code, causes, image_of, stacks: columns }) {
  const stacks = {
    caller: runningSums(columns.caller),
    node: runningSums(columns.node),
    line: new Int32Array(columns.line),
    instruction: new Int32Array(columns.instruction),
    isInlined: new Uint8Array(columns.is_inlined),
  };
  const nodes = linkNodes(stacks, runningSums(columns.function), names.length);
  const standsAlone = new Uint8Array(names.length);
  nodes.function.forEach((index, node) => (standsAlone[index] |= 1 - nodes.isInlined[node]));
  return {
    runs: runs.map(readRun),
    comparison,
    confidence,
    images,
    names,
    code,
    causes,
    imageOf: runningSums(image_of),
    standsAlone,
    stacks,
    nodes,
  };
}

/** @param {Model} model @param {number} index */
function imageOf(model, index) {
  return model.images[model.imageOf[index]];
}

/**
 * Whether this is the root, a process or an image, and so no true function.
 * @param {Model} model @param {number} index
 */
function isLevel(model, index) {
  const { kind } = imageOf(model, index);
  return kind === "process" || kind === "image";
}

/**
 * What the address calls a function. Unlike an index, it holds for the next report of the program.
 * @param {Model} model @param {number} index
 */
function keyOf(model, index) {
  return `${model.names[index]}\t${imageOf(model, index).name}`;
}

/**
 * The function with this key, or -1.
 * @param {Model} model @param {string} key
 */
function functionWithKey(model, key) {
  const [name] = key.split("\t");
  return key
    ? model.names.findIndex((own, index) => own === name && keyOf(model, index) === key && !isLevel(model, index))
    : -1;
}
