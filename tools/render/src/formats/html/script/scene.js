// SPDX-License-Identifier: MIT OR Apache-2.0
// From the state to all that the views show. Each part is worked out again only if it has changed.

/**
 * The seconds from the profile's start to where a step begins.
 * @param {Timeline} timeline @param {number} step
 */
function secondsAt({ start_ms, begin_ms, end_ms, step_ms }, step) {
  return (Math.min(begin_ms + step * step_ms, end_ms) - start_ms) / 1000;
}

/** @param {Timeline} timeline @param {Steps} steps */
function rangeText(timeline, { first, end }) {
  return `${secondsAt(timeline, first)}-${secondsAt(timeline, end)}`;
}

/**
 * The steps that a range touches, or null if it is no range of this time line.
 * @param {Timeline | null} timeline @param {string} text @returns {Steps | null}
 */
function readRange(timeline, text) {
  const words = /^(-?[0-9.]+)-([0-9.]+)$/.exec(text);
  if (!timeline || !words) return null;
  const [from, to] = words
    .slice(1)
    .map((seconds) => (Math.round(Number(seconds) * 1000) + timeline.start_ms - timeline.begin_ms) / timeline.step_ms);
  const [first, end] = [Math.max(0, Math.floor(from)), Math.min(timeline.steps, Math.ceil(to))];
  return first < end ? { first, end } : null;
}

/**
 * Two ranges may differ in length, so they are compared per second.
 * @param {Model} model
 * @param {SampledEvent} event
 * @param {number[]} seconds
 * @param {number[]} wholes
 * @returns {Scale}
 */
function scaleOfRanges(model, { nanoseconds, interval }, seconds, wholes) {
  const [what, unit, each] = nanoseconds
    ? ["CPU time", "ms", nanoseconds / 1e6]
    : interval
      ? ["events", "events", interval]
      : ["samples", "samples", 1];
  return {
    is_of_shares: false,
    unit: `${unit}/s`,
    weights: seconds.map((length) => each / Math.max(length, 0.001)),
    wholes,
    confidence: model.confidence || 95,
    basis: `This compares ${what} per second.`,
  };
}

/** @param {SampledEvent} event */
function eventKey({ name, interval }) {
  return `${name}:${interval}`;
}

/** @param {Model} model @returns {(state: State) => Scene} */
function sceneMaker(model) {
  const [countBefore, countAfter] = [0, 1].map(() =>
    remembering(
      /** @type {(run: Run, event: number, range: string, ...who: string[]) => {wanted: Uint8Array, tally: Tally}} */
      (run, event, range, ...who) => {
        const wanted = rememberedOrigins(run, event, ...who);
        return { wanted, tally: tallyOf(model, run, wanted, readRange(run.timeline, range)) };
      },
    ),
  );
  const rememberedOrigins = remembering(
    /** @type {(run: Run, event: number, ...who: string[]) => Uint8Array} */
    (run, event, ...[process, thread, container, cpu]) =>
      wantedOrigins(run, event, { process, thread, container, cpu }),
  );
  const compare = remembering(
    /** @type {(before: Tally, after: Tally, event: SampledEvent, ...seconds: number[]) => Changes} */
    (before, after, event, ...seconds) => {
      const scale = seconds.length
        ? scaleOfRanges(model, event, seconds, [before.total, after.total])
        : model.comparison;
      return changesOf(before, after, /** @type {Scale} */ (scale));
    },
  );
  const shapeOf = remembering(
    /** @type {(before: Tally | null, after: Tally, changes: Changes | null, isInverted: boolean) => Shape} */
    (before, after, changes, isInverted) =>
      (isInverted ? callerShape : calleeShape)(
        model,
        before ? [before, after] : [after],
        changes ? changes.scale.weights : [1],
      ),
  );
  const [find, focusOn, choose] = [remembering(search), remembering(flameAt), remembering(functionWithKey)];

  return (state) => {
    const side = ["before", "after"].indexOf(state.run);
    const runs = model.runs.length > 1 && side >= 0 ? [model.runs[side]] : model.runs;
    const run = runs[runs.length - 1];
    const event = Math.max(0, run.events.map(eventKey).indexOf(state.event));
    const timeline = runs.length === 1 ? run.timeline : null;
    const [range, baseline] = [readRange(timeline, state.range), readRange(timeline, state.baseline)];
    const who = WHO.map((key) => state[key]);
    const ranges = range && baseline ? [baseline, range] : [];
    const before =
      runs.length > 1 || ranges.length
        ? countBefore(runs[0], event, timeline ? state.baseline : "", ...who).tally
        : null;
    const { wanted, tally } = countAfter(run, event, timeline ? state.range : "", ...who);
    const seconds = timeline
      ? ranges.map(({ first, end }) => secondsAt(timeline, end) - secondsAt(timeline, first))
      : [];
    const changes = before && compare(before, tally, run.events[event], ...seconds);
    const shape = shapeOf(before, tally, changes, Boolean(state.inverted));
    return {
      model,
      state,
      runs,
      run,
      event,
      timeline,
      range,
      baseline,
      wanted,
      tally,
      changes,
      shape,
      tallies: before ? [before, tally] : [tally],
      matches: find(model, state.search.trim(), state.scope),
      focus: focusOn(model, shape, state.zoom),
      chosen: choose(model, state.chosen),
    };
  };
}
