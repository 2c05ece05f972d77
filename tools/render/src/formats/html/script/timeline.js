// SPDX-License-Identifier: MIT OR Apache-2.0
// The time line: how busy the CPUs were, and the ranges that the reader drags over it.

const PLOT_HEIGHT = 40;
const AXIS_HEIGHT = 15;
/** A bar with fewer samples than this on average would show only chance. */
const SAMPLES_PER_BAR = 8;

/**
 * The samples a second in each bar.
 * @param {Timeline} timeline
 * @param {Float64Array} samples By step.
 * @param {number} steps In each bar.
 */
function barRates(timeline, samples, steps) {
  return Array.from({ length: Math.ceil(samples.length / steps) }, (_, bar) => {
    // A short last bar is not scaled up in full, or one sample there would dwarf all the others.
    const seconds = Math.max(
      secondsAt(timeline, (bar + 1) * steps) - secondsAt(timeline, bar * steps),
      (steps * timeline.step_ms) / 2000,
    );
    return samples.subarray(bar * steps, (bar + 1) * steps).reduce((sum, more) => sum + more, 0) / seconds;
  });
}

/** @param {CanvasRenderingContext2D} context @param {Timeline} timeline @param {number} width */
function drawAxis(context, timeline, width) {
  const [from, length] = [secondsAt(timeline, 0), (timeline.steps * timeline.step_ms) / 1000];
  const least = (length * 80) / width;
  const tens = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(least)));
  const distance = tens.find((own) => own >= least) || least;
  context.fillStyle = themeColour("faint");
  for (let tick = Math.ceil(from / distance); tick * distance < from + length; tick++) {
    const [x, text] = [((tick * distance - from) / length) * width, `${whole(tick * distance)} s`];
    context.fillRect(x, PLOT_HEIGHT, 1, 5);
    if (x + 3 + context.measureText(text).width < width) context.fillText(text, x + 3, PLOT_HEIGHT + 13);
  }
}

/**
 * Returns the rate of the highest bar.
 * @param {HTMLCanvasElement} canvas @param {Scene} scene @param {Timeline} timeline
 * @param {Float64Array} all By step. @param {Float64Array | null} marked Those of the search or the chosen function.
 */
function drawTimeline(canvas, { range, baseline, matches }, timeline, all, marked) {
  const width = canvas.clientWidth;
  const [context, scale] = [freshContext(canvas, width, PLOT_HEIGHT + AXIS_HEIGHT), width / timeline.steps];
  const filled = Math.min(
    timeline.steps / 20,
    (SAMPLES_PER_BAR * timeline.steps) / (all.reduce((sum, more) => sum + more, 0) || 1),
  );
  const steps = Math.ceil(Math.max(4 / scale, filled, timeline.exact_ms / timeline.step_ms));
  const peak = Math.max(...barRates(timeline, all, steps));
  /** @type {(samples: Float64Array, colour: string) => void} */
  const drawBars = (samples, colour) => {
    context.fillStyle = colour;
    barRates(timeline, samples, steps).forEach((rate, bar) => {
      const height = rate && Math.max(1, ((PLOT_HEIGHT - 2) * rate) / peak);
      context.fillRect(
        Math.round(bar * steps * scale),
        PLOT_HEIGHT - height,
        Math.round((bar + 1) * steps * scale) - Math.round(bar * steps * scale),
        height,
      );
    });
  };
  context.fillStyle = themeColour("panel");
  context.fillRect(0, 0, width, PLOT_HEIGHT);
  drawBars(all, themeColour("bars"));
  if (marked) drawBars(marked, themeColour(matches ? "match" : "accent"));
  /** @type {(steps: Steps, label: string, colour: string) => void} */
  const drawRange = ({ first, end }, label, colour) => {
    const [x, length] = [first * scale, Math.max(2, (end - first) * scale)];
    context.fillStyle = context.strokeStyle = colour;
    context.globalAlpha = 0.2;
    context.fillRect(x, 0, length, PLOT_HEIGHT);
    [context.globalAlpha, context.lineWidth] = [1, 2];
    context.strokeRect(x + 1, 1, length - 2, PLOT_HEIGHT - 2);
    if (!label) return;
    context.fillRect(x, 0, context.measureText(label).width + 8, 16);
    context.fillStyle = themeColour("page");
    context.fillText(label, x + 4, 12);
  };
  if (baseline) drawRange(baseline, "Before", themeColour("warn"));
  if (range) drawRange(range, baseline ? "After" : "", themeColour("accent"));
  drawAxis(context, timeline, width);
  return peak;
}

/**
 * Makes the mouse, a finger and the arrow keys choose ranges.
 * @param {HTMLCanvasElement} canvas @param {() => Scene} current
 */
function chooseRanges(canvas, current) {
  /** @type {{x: number, key: "range" | "baseline", hasMoved: boolean} | null} */
  let drag = null;
  /** @type {(key: "range" | "baseline", first: number, end: number) => void} */
  const set = (key, first, end) => {
    const { timeline } = current();
    if (timeline)
      change({ [key]: rangeText(timeline, { first: Math.max(0, first), end: Math.min(timeline.steps, end) }) }, key);
  };
  const stepCount = () => current().timeline?.steps || 1;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    endGesture();
    drag = { x: event.offsetX, key: event.shiftKey ? "baseline" : "range", hasMoved: false };
  });
  canvas.addEventListener("pointermove", ({ offsetX }) => {
    if (!drag || (!drag.hasMoved && Math.abs(offsetX - drag.x) < 3)) return;
    drag.hasMoved = true;
    const [from, to] = [drag.x, offsetX].map((x) => (x / canvas.clientWidth) * stepCount());
    set(drag.key, Math.floor(Math.min(from, to)), Math.floor(Math.max(from, to)) + 1);
  });
  canvas.addEventListener("pointerup", () => {
    if (drag && !drag.hasMoved) change({ [drag.key]: "" });
    drag = null;
    endGesture();
  });
  canvas.addEventListener("pointercancel", () => (drag = null));
  /** @type {(direction: number) => (event: KeyboardEvent) => void} */
  const move =
    (direction) =>
    ({ shiftKey }) => {
      const [{ range }, stride] = [current(), Math.ceil(stepCount() / 20)];
      if (!range) return set("range", 0, stride);
      if (shiftKey) return set("range", range.first, Math.max(range.first + 1, range.end + direction * stride));
      const shift = Math.max(-range.first, Math.min(direction * stride, stepCount() - range.end));
      set("range", range.first + shift, range.end + shift);
    };
  onKeys(canvas, { ArrowLeft: move(-1), ArrowRight: move(1), Escape: () => change({ range: "", baseline: "" }) });
}

/** @returns {View} */
function timelineView() {
  const label = "Time line. The arrow keys move a range, and with Shift they change its length.";
  const canvas = withAttributes(make("canvas"), { tabindex: 0, role: "application", "aria-label": label });
  const [caption, ranges] = [make("span", "caption faint"), make("span", "ranges")];
  const element = make("section", "timeline", make("div", "line", ranges, caption), canvas);
  /** @type {Scene} */
  let scene;
  const [allByStep, markedByStep] = [remembering(samplesByStep), remembering(samplesByStep)];
  const underChosen = remembering(
    /** @type {(model: Model, chosen: number) => Matches} */
    (model, chosen) => matchesOf(model, new Uint8Array(model.names.length).fill(1, chosen, chosen + 1)),
  );

  const draw = () => {
    const { model, run, event, timeline, wanted, matches, chosen } = scene;
    if (!timeline || !canvas.clientWidth) return;
    const marks = matches || (chosen >= 0 ? underChosen(model, chosen) : null);
    const all = allByStep(model, run, wanted, null);
    const peak = drawTimeline(canvas, scene, timeline, all, marks && markedByStep(model, run, wanted, marks.under));
    const { nanoseconds, samples, books } = run.events[event];
    // Inexact times can crowd more samples into a bar than the CPUs could take.
    const cpus = books.reduce((count, stats) => count + stats.cpus.length, 0) || Infinity;
    const height = nanoseconds
      ? `Busy CPUs, up to ${Math.min(cpus, (peak * nanoseconds) / 1e9).toFixed(1)}`
      : `Samples a second, up to ${rounded(peak)}`;
    const marked = marks ? `; ${matches ? "the matches" : shortName(model.names[chosen])} in colour` : "";
    const untimed =
      scene.range || WHO.some((who) => scene.state[who]) ? 0 : samples - all.reduce((sum, more) => sum + more, 0);
    const inexact = timeline.exact_ms > timeline.step_ms ? ` Times are good to ${whole(timeline.exact_ms)} ms.` : "";
    caption.textContent = `${height}${marked}.${inexact}${untimed ? ` ${percent(untimed, samples)} have no time.` : ""}`;
  };
  /** @param {Timeline} timeline */
  const rangeWords = (timeline) => {
    const { range, baseline, state, tally } = scene;
    const span = (/** @type {Steps} */ steps) =>
      `${secondsAt(timeline, steps.first)} to ${secondsAt(timeline, steps.end)} s`;
    const clear = button("", "Whole profile", () => change({ range: "", baseline: "" }));
    if (baseline && range) {
      const swap = button("", "Swap", () => change({ range: state.baseline, baseline: state.range }));
      return [make("b", "", `Before: ${span(baseline)}. After: ${span(range)}.`), swap, clear];
    }
    if (baseline)
      return [make("b", "", `Before: ${span(baseline)}. Now drag over the range to compare it with.`), clear];
    if (!range) return ["Drag over a range to see only that time."];
    const compare = button("", "Compare with another range", () => {
      change({ baseline: state.range, range: "" });
      canvas.focus();
    });
    return [make("b", "", `${span(range)}, ${counted(tally.total, "sample")}.`), compare, clear];
  };
  chooseRanges(canvas, () => scene);
  keepDrawn(canvas, draw);
  return {
    element,
    show(shown) {
      scene = shown;
      element.hidden = !scene.timeline;
      if (scene.timeline) refill(ranges, rangeWords(scene.timeline));
      draw();
    },
  };
}
