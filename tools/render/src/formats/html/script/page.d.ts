// SPDX-License-Identifier: MIT OR Apache-2.0
// What the script makes of the tables, and of the reader's choices.

/** The kinds of filter on who ran. */
type Who = "process" | "thread" | "container" | "cpu";

/** All that the reader has chosen. The address holds it, so it is all text; "" is the default. */
interface State extends Record<Who, string> {
  tab: string;
  /** "before" or "after", for one side of a comparison. */
  run: string;
  event: string;
  /** "FROM-TO", in seconds. */
  range: string;
  /** The range that `range` is compared with. */
  baseline: string;
  search: string;
  /** "images" or "both", for what is searched in place of functions. */
  scope: string;
  inverted: string;
  /** The key of each frame from the root down, a line each. */
  zoom: string;
  /** The key of the function whose details are shown. */
  chosen: string;
  /** The part of the details that a narrow window shows. */
  pane: string;
  noise: string;
}

/**
 * A stack is a chain of places in the code, and a node is a chain of functions. Each comes after
 * its caller, and number 0 is the root.
 */
interface Model extends Pick<Tables, "comparison" | "confidence" | "images" | "names" | "code" | "causes"> {
  runs: Run[];
  imageOf: Int32Array;
  /** By function: whether it has code of its own somewhere, and is not only inlined. */
  standsAlone: Uint8Array;
  stacks: { caller: Int32Array; node: Int32Array; line: Int32Array; instruction: Int32Array; isInlined: Uint8Array };
  nodes: Nodes;
}

interface Nodes {
  function: Int32Array;
  parent: Int32Array;
  /** 0 stands for none in these two. */
  firstChild: Int32Array;
  nextSibling: Int32Array;
  /** Whether a node above has the same function. */
  isRecursive: Uint8Array;
  isInlined: Uint8Array;
}

interface Run extends Omit<RunTables, "origins" | "samples"> {
  origins: (Record<Who, string> & { event: number })[];
  samples: {
    stack: Int32Array; origin: Int32Array; count: Float64Array;
    /** Where each sample's entries begin in `step` and `stepCount`, and where the last one's end. */
    firstTime: Int32Array; step: Int32Array; stepCount: Float64Array;
  };
}

/** The steps from `first` up to, but without, `end`. */
interface Steps { first: number; end: number }

/** The samples that pass the filters, added up in every way that a view needs. */
interface Tally {
  total: number;
  /** By origin, and before the filters on who ran. */
  ofOrigin: Float64Array;
  /** `held` also counts the code that is inlined there, and `all` every callee too. */
  stacks: { own: Float64Array; held: Float64Array; all: Float64Array };
  nodes: { own: Float64Array; all: Float64Array };
  functions: { own: Float64Array; held: Float64Array; all: Float64Array };
}

interface Growth { samples: number[]; amounts: number[]; points: number; bounds: number[]; verdict: "grown" | "shrunk" | "noise" }

/** The changes from one tally to another. */
interface Changes {
  scale: Scale;
  total: Growth | null;
  /** By function. */
  functions: Map<number, Growth>;
}

/** The functions that a search finds. */
interface Matches { functions: Uint8Array; /** By node: whether it or a node above it matches. */ under: Uint8Array }

/** A frame of the graph. */
interface Flame {
  function: number;
  parent: Flame | null;
  depth: number;
  /** For each tally. */
  counts: number[];
  /** The counts in one unit, added up. */
  size: number;
  isInlined: boolean;
  /** The nodes that the frame stands for. Only an inverted graph has several. */
  nodes: number[];
  /** In an inverted graph, the innermost node of the stack that each of `nodes` was reached from. */
  leaves: number[];
  children?: Flame[];
}

/** The graph's frames, which are made only when they are asked for. */
interface Shape {
  root: Flame;
  /** The largest first. */
  children(flame: Flame): Flame[];
  /** The part of a frame's size that has a match in that frame or beyond it. */
  found(flame: Flame, matches: Matches): number;
  /** No fewer than the frames that have samples. */
  countFrames(): number;
}

/** All that follows from the state, and that the views show. */
interface Scene {
  model: Model;
  state: State;
  /** The only run that is shown, or the earlier and the later one. */
  runs: Run[];
  run: Run;
  event: number;
  timeline: Timeline | null;
  range: Steps | null;
  baseline: Steps | null;
  /** By origin of `run`: whether it passes the filters. */
  wanted: Uint8Array;
  /** The only tally, or those before and after. */
  tallies: Tally[];
  tally: Tally;
  changes: Changes | null;
  matches: Matches | null;
  shape: Shape;
  /** The frame that has the graph's whole width. */
  focus: Flame;
  /** A function, or -1. */
  chosen: number;
}

/** A part of the page. It lasts as long as the page does, and so keeps its place and its focus. */
interface View { element: HTMLElement; show(scene: Scene): void }

/** Where a frame is drawn. One without a `flame` stands for the `rest`, which are too narrow. */
interface Box { flame: Flame | null; rest: Flame[]; x: number; width: number }

interface Column<Row> {
  title: string;
  /** "name" takes the free room. A narrow window leaves out those that are "spare". */
  className: string;
  /** To sort by. */
  value(row: Row): number | string;
  text?(row: Row): string;
  tone?(row: Row): string;
  /** From 0 to 1, for a bar behind the text. */
  bar?(row: Row): number;
}

interface TableContents<Row> {
  columns: Column<Row>[];
  rows: Row[];
  /** The title of the column that sorts the rows until the reader chooses one. */
  order?: string;
}

interface CodeRow { label: string; text: string; own: number; all: number; heading?: string; isApart?: boolean }
