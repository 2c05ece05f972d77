// SPDX-License-Identifier: MIT OR Apache-2.0
// The flame graph, with the outermost frames on top.
/* global make, baseName, whole, percent, matcher, listing, functionRows */
/* exported flameView */

const FLAME_ROW = 20;
const FLAME_HUES = { group: 215, user: 22, kernel: 165, inlined: 48 };

/** @param {Choice} choice */
function flameTree({ profile, samples, total }) {
  /** @type {Flame} */
  const root = { name: "all", image: "", kind: "group", count: total, function: -1, parent: null, children: new Map() };
  const images = profile.images.map((image) => baseName(image.path));
  for (const sample of samples) {
    let node = root;
    /** @type {(key: string, name: string, image: string, kind: Flame["kind"], index: number) => void} */
    const descend = (key, name, image, kind, index) => {
      let child = node.children.get(key);
      if (!child) {
        child = { name, image, kind, count: 0, function: index, parent: node, children: new Map() };
        node.children.set(key, child);
      }
      child.count += sample.count;
      node = child;
    };
    descend("process " + sample.process, baseName(profile.processes[sample.process]), "", "group", -1);
    for (const location of sample.stack.map((index) => profile.locations[index]).reverse()) {
      const { image } = profile.functions[location.function];
      const [own, ...inlined] = [...location.frames].reverse();
      if (!profile.has_stacks) descend("image " + image, images[image], "", "group", -1);
      const kind = profile.images[image].is_kernel ? "kernel" : "user";
      descend("function " + location.function, own.name, images[image], kind, location.function);
      for (const frame of inlined) {
        descend("inlined " + frame.name, frame.name, images[image], "inlined", location.function);
      }
    }
  }
  return root;
}

/**
 * Where each frame of at least a pixel lies, when `focus` has the whole width.
 * @param {Flame} focus
 * @param {number} width
 */
function flameBoxes(focus, width) {
  /** @type {{node: Flame, x: number, width: number, row: number}[]} */
  const boxes = [];
  /** @type {(node: Flame | null) => Flame[]} */
  const lineage = (node) => (node ? [...lineage(node.parent), node] : []);
  lineage(focus.parent).forEach((node, row) => boxes.push({ node, x: 0, width, row }));
  const scale = width / (focus.count || 1);
  /** @type {(node: Flame, x: number, row: number) => void} */
  const place = (node, x, row) => {
    boxes.push({ node, x, width: node.count * scale, row });
    node.sorted = node.sorted || [...node.children.values()].sort((left, right) => right.count - left.count);
    for (const child of node.sorted) {
      if (child.count * scale < 1) break;
      place(child, x, row + 1);
      x += child.count * scale;
    }
  };
  place(focus, 0, boxes.length);
  return boxes;
}

/** @param {Flame} node @param {boolean} isDark @param {boolean} isDimmed */
function flameColour(node, isDark, isDimmed) {
  const shade = [...node.name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 997, 0) % 12;
  const saturation = isDimmed ? 4 : node.kind === "group" ? 22 : isDark ? 58 : 82;
  return `hsl(${FLAME_HUES[node.kind] + shade}, ${saturation}%, ${(isDark ? 24 : 72) + shade * 0.8}%)`;
}

/** @param {Choice} choice @returns {View} */
function flameView(choice) {
  const root = flameTree(choice);
  const [canvas, pointed, found, below] = [make("canvas"), make("p", "pointed"), make("span"), make("div")];
  const [largest] = functionRows(choice.profile, choice.samples).sort((left, right) => right.own - left.own);
  const dark = matchMedia("(prefers-color-scheme: dark)");
  let [focus, wanted, boxes] = [root, "", flameBoxes(root, 0)];

  const draw = () => {
    const [context, width, matches] = [canvas.getContext("2d"), canvas.clientWidth, matcher(wanted)];
    if (!context || !width) return;
    boxes = flameBoxes(focus, width);
    const height = FLAME_ROW * boxes.reduce((rows, box) => Math.max(rows, box.row + 1), 0);
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    canvas.style.height = height + "px";
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "12px system-ui, sans-serif";
    for (const { node, x, width, row } of boxes) {
      context.fillStyle = flameColour(node, dark.matches, !matches(node));
      context.fillRect(x, row * FLAME_ROW, Math.max(width - 1, 0.7), FLAME_ROW - 1);
      const letters = Math.floor((width - 8) / 7);
      if (letters < 3) continue;
      context.fillStyle = dark.matches ? "#f2f4f6" : "#14181d";
      const label = node.name.length > letters ? node.name.slice(0, letters - 1) + "\u2026" : node.name;
      context.fillText(label, x + 4, row * FLAME_ROW + 14, width - 8);
    }
  };
  /** @param {MouseEvent} event */
  const nodeAt = ({ offsetX, offsetY }) => {
    const row = Math.floor(offsetY / FLAME_ROW);
    const box = boxes.find((box) => box.row === row && box.x <= offsetX && offsetX < box.x + box.width);
    return box ? box.node : focus;
  };
  /** @param {Flame} node */
  const describe = (node) => {
    const where = (node.kind === "inlined" ? ", inlined" : "") + (node.image && ` in ${node.image}`);
    pointed.textContent = `${percent(node.count, root.count)}, ${whole(node.count)} samples: ${node.name}${where}`;
  };
  /** @param {Flame} node */
  const zoom = (node) => {
    focus = node;
    const shown = node === root && largest ? largest.index : node.function;
    below.replaceChildren(shown < 0 ? "" : listing(choice, shown));
    describe(node);
    draw();
  };
  canvas.onmousemove = (event) => describe(nodeAt(event));
  canvas.onclick = (event) => zoom(nodeAt(event));
  canvas.onkeydown = (event) => event.key === "Escape" && zoom(root);
  canvas.tabIndex = 0;
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", "Flame graph. The Functions tab has its figures.");
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(canvas);
  dark.addEventListener("change", draw);
  zoom(root);

  const levels = choice.profile.has_stacks
    ? "Each process, and below it its calls."
    : "This profile has no stacks, so the levels are process, image, function and inlined function. For calls, use operf --callgraph.";
  const help = make("p", "", levels, " Click to zoom and to see the code; click \u201call\u201d to go back. ", found);
  return {
    element: make("section", "", help, pointed, make("div", "flame", canvas), below),
    search(text) {
      const matches = matcher((wanted = text));
      /** @type {(sum: number, node: Flame) => number} */
      const add = (sum, node) => (matches(node) ? sum + node.count : [...node.children.values()].reduce(add, sum));
      found.textContent = text.trim() && `Found: ${percent([...root.children.values()].reduce(add, 0), root.count)}.`;
      draw();
    },
  };
}
