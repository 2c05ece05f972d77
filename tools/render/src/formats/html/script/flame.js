// SPDX-License-Identifier: MIT OR Apache-2.0
// The flame graph's tab: zooming, pointing and the keyboard.

const MOST_CRUMBS = 3;
/** A frame that the keyboard or a search goes to is zoomed towards until it has so many pixels. */
const VISIBLE_WIDTH = 12;

/** @param {Scene} scene @param {Flame} flame @param {Growth | null} growth */
function describeFlame(scene, flame, growth) {
  const { model, changes } = scene;
  const where = isLevel(model, flame.function)
    ? ""
    : `${flame.isInlined ? ", inlined" : ""} in ${imageOf(model, flame.function).name}`;
  const amount =
    growth && changes
      ? `${growth.verdict === "noise" ? "Within noise" : capital(growth.verdict)}, ${beforeAndAfter(growth, changes.scale)} (${growth.samples.map(whole).join(" to ")} samples)`
      : figures(flame.counts[0], scene);
  return `${amount}: ${model.names[flame.function]}${where}`;
}

/**
 * The way back from a zoom, or else what the graph shows.
 * @param {Scene} scene @param {(flame: Flame) => void} zoom
 */
function crumbsOf({ model, focus, run, state, changes, shape }, zoom) {
  if (!focus.parent) {
    const order = state.inverted
      ? "Each function stands above its callers."
      : "Each function stands above its callees.";
    const levels = "There are no stacks, so functions go by their image; for callers, use operf -g.";
    const words = `${run.has_stacks ? order : levels} ${changes ? "A width is before and after together." : "Click to zoom."}`;
    return [make("span", "faint", shape.root.size ? words : "No sample passes the filters.")];
  }
  const [root, ...below] = lineage(focus);
  const crumb = (/** @type {Flame} */ flame) =>
    button(flame === focus ? "link here" : "link spare", shortName(model.names[flame.function]), () => zoom(flame));
  return [
    button("link all", "all", () => zoom(root)),
    ...(below.length > MOST_CRUMBS ? [make("span", "", "\u2026")] : []),
    ...below.slice(-MOST_CRUMBS).map(crumb),
  ];
}

/**
 * @param {() => Scene} currentScene It is up to date while the tab is hidden too.
 * @returns {View & {goToMatch: (step: number) => string}}
 */
function flameView(currentScene) {
  const label = "Flame graph. The arrow keys choose a frame, Enter zooms in, and Escape zooms out.";
  const [canvas, crumbs, legend] = [make("canvas"), make("span", "crumbs"), make("span", "legend")];
  const [sheet, pointed] = [make("div", "", canvas), withAttributes(make("p", "pointed"), { "aria-live": "polite" })];
  const pane = withAttributes(make("div", "flame", sheet), { tabindex: 0, role: "application", "aria-label": label });
  const invert = button("", "Invert", () => change({ inverted: scene.state.inverted ? "" : "1", zoom: "" }));
  /** @type {Scene} */
  let scene;
  /**
   * The frame that the keyboard is at.
   * @type {Flame}
   */
  let cursor;
  /**
   * The matches that are being stepped through. A step's own zoom must not narrow them.
   * @type {{stops: Flame[], place: number, scope: Flame, seen: Scene} | null}
   */
  let tour = null;

  const laidOut = remembering(layOut);
  const rows = () => laidOut(scene.shape, scene.focus, pane.clientWidth);
  const judge = remembering(
    /** @type {(shape: Shape, changes: Changes | null) => ((flame: Flame) => Growth) | null} */
    (shape, changes) => {
      if (!changes) return null;
      const z = quantile(changes.scale.confidence, shape.countFrames());
      return (flame) => (!flame.parent && changes.total) || growthOf(flame.counts, changes.scale, z);
    },
  );
  /** @param {Flame} flame */
  const describe = (flame) =>
    (pointed.textContent = describeFlame(scene, flame, judge(scene.shape, scene.changes)?.(flame) || null));
  const draw = () => {
    if (!pane.clientWidth) return;
    const height = rows().length * FLAME_ROW;
    sheet.style.height = `${height}px`;
    const context = freshContext(canvas, pane.clientWidth, Math.min(pane.clientHeight, height));
    context.translate(0, -pane.scrollTop);
    const [first, end] = [
      Math.floor(pane.scrollTop / FLAME_ROW),
      Math.ceil((pane.scrollTop + pane.clientHeight) / FLAME_ROW),
    ];
    drawFlames(context, scene, rows(), {
      first,
      end,
      cursor: cursor.parent ? cursor : null,
      growth: judge(scene.shape, scene.changes),
    });
  };
  const showLegend = () => {
    const kinds = new Set(
      rows().flatMap((row) => row.flatMap(({ flame }) => (flame ? [kindOf(scene.model, flame)] : []))),
    );
    legend.replaceChildren(...legendOf(scene, kinds));
  };

  /** @param {Flame} flame */
  const choiceOf = (flame) => (isLevel(scene.model, flame.function) ? "" : keyOf(scene.model, flame.function));
  /** @param {Flame} flame */
  const zoom = (flame) => {
    cursor = flame;
    change({ zoom: pathOf(scene.model, flame), chosen: choiceOf(flame) });
  };
  /**
   * Chooses a frame, and zooms only as far as is needed to show it.
   * @param {Flame | null | undefined} flame @param {Flame} scope
   */
  const goTo = (flame, scope = scene.focus) => {
    if (!flame) return;
    const isWideEnough = (/** @type {Flame} */ own) =>
      own.depth >= scope.depth && (flame.size / own.size) * innerWidth >= VISIBLE_WIDTH;
    const focus = lineage(flame).find(isWideEnough) || flame;
    cursor = flame;
    change({ tab: "", zoom: pathOf(scene.model, focus), chosen: choiceOf(flame) }, "move");
    const top = flame.depth * FLAME_ROW;
    pane.scrollTop = Math.min(Math.max(pane.scrollTop, top + 4 * FLAME_ROW - pane.clientHeight), top - FLAME_ROW);
    describe(flame);
    draw();
  };
  /** @param {number} step */
  const beside = (step) => {
    const row = (rows()[cursor.depth] || []).flatMap((box) => box.flame || box.rest);
    return row[row.indexOf(cursor) + step];
  };
  /** @param {MouseEvent} event */
  const boxAt = ({ offsetX, offsetY }) =>
    rows()[Math.floor((offsetY + pane.scrollTop) / FLAME_ROW)]?.find(
      ({ x, width }) => x <= offsetX && offsetX < x + width,
    );

  canvas.addEventListener("mousemove", (event) => {
    const box = boxAt(event);
    canvas.style.cursor = box ? "pointer" : "";
    describe(box?.flame || cursor);
    if (box && !box.flame)
      pointed.textContent = `${counted(box.rest.length, "frame")} too narrow to draw. Zoom in, search, or see the Functions tab.`;
    canvas.title = box ? pointed.textContent || "" : "";
  });
  canvas.addEventListener("mouseleave", () => describe(cursor));
  canvas.addEventListener("click", (event) => {
    const box = boxAt(event);
    if (box) zoom(box.flame || box.rest[0].parent || scene.focus);
  });
  onKeys(pane, {
    ArrowUp: () => goTo(cursor.parent),
    ArrowDown: () => goTo(scene.shape.children(cursor)[0]),
    ArrowLeft: () => goTo(beside(-1)),
    ArrowRight: () => goTo(beside(1)),
    Enter: () => zoom(cursor),
  });
  pane.addEventListener("scroll", draw);
  keepDrawn(pane, draw);
  DARK.addEventListener("change", () => scene && showLegend());

  /** A new zoom brings its frame to the top, below one of its callers. */
  const scrollToFocus = remembering(
    /** @type {(depth: number, zoom: string, inverted: string) => void} */
    (...[depth]) => pane.scrollTo(0, Math.max(0, depth - 1) * FLAME_ROW),
  );
  return {
    element: make("section", "graph", make("div", "line", invert, crumbs, legend), pane, pointed),
    show(shown) {
      const [last, { model, shape, focus, state }] = [scene, shown];
      scene = shown;
      if (last && last.shape !== shape) cursor = flameAt(model, shape, pathOf(model, cursor));
      const isInView = last && lineage(cursor).includes(focus);
      if (!isInView || (last.state.zoom !== state.zoom && store.gesture !== "move")) cursor = focus;
      invert.setAttribute("aria-pressed", String(Boolean(state.inverted)));
      refill(crumbs, crumbsOf(scene, zoom));
      sheet.style.height = `${rows().length * FLAME_ROW}px`;
      scrollToFocus(focus.depth, state.zoom, state.inverted);
      showLegend();
      describe(cursor);
      draw();
    },
    goToMatch(step) {
      const now = currentScene();
      if (!now.matches) return "";
      if (currentTab(now)) change({ tab: "" });
      if (
        !tour ||
        tour.seen.shape !== scene.shape ||
        tour.seen.matches !== scene.matches ||
        tour.seen.focus !== scene.focus
      ) {
        tour = {
          stops: matchingFrames(scene.shape, scene.focus, now.matches),
          place: step > 0 ? -1 : 0,
          scope: scene.focus,
          seen: scene,
        };
      }
      const { stops } = tour;
      if (!stops.length) return "No match in this zoom.";
      tour.place = (tour.place + step + stops.length) % stops.length;
      goTo(stops[tour.place], tour.scope);
      tour.seen = scene;
      return `${tour.place + 1} of ${stops.length}${stops.length === MOST_STOPS ? " or more" : ""}`;
    },
  };
}
