// SPDX-License-Identifier: MIT OR Apache-2.0
// The tables that html.rs writes into the page. A column of "differences" holds each number's
// distance from the one before it.

type ImageKind = "process" | "image" | "program" | "library" | "kernel" | "generated" | "cut";
type Gravity = "sound" | "doubtful" | "grave";

interface Tables {
  runs: RunTables[];
  comparison: Scale | null;
  confidence: number | null;
  images: { name: string; path: string; kind: ImageKind }[];
  /** By function. */
  names: string[];
  /** By function, as differences. */
  image_of: number[];
  /** `caller`, `node` and `function` are differences. `function` is by node, and the rest by stack. */
  stacks: { caller: number[]; node: number[]; line: number[]; instruction: number[]; is_inlined: number[]; function: number[] };
  code: { files: string[]; lines: [file: number, number: number, text: string][]; listings: Listing[] };
  causes: Record<string, [singular: string, plural: string]>;
}

interface Listing { function: number; notes: string[]; first: number; instructions: [address: string, text: string][] }

/** How the samples of two sides are compared. Each pair is before and after. */
interface Scale { is_of_shares: boolean; unit: string; weights: number[]; wholes: number[]; confidence: number; basis: string }

interface RunTables {
  title: string;
  directories: string[];
  filter: string[];
  has_stacks: boolean;
  timeline: Timeline | null;
  events: SampledEvent[];
  tasks: { process: string; thread: string; container: string }[];
  origins: [event: number, task: number, cpu: number | null][];
  /** `stack` is differences, and so is `step` within each sample. */
  samples: { stack: number[]; origin: number[]; count: number[]; times: number[]; step: number[]; step_count: number[] };
}

interface Timeline { start_ms: number; begin_ms: number; end_ms: number; step_ms: number; steps: number; exact_ms: number }

interface SampledEvent {
  name: string; interval: number; unit: string; nanoseconds: number | null; samples: number;
  facts: string[];
  verdict: {
    gravity: Gravity; label: string; sentence: string; advice: string[];
    findings: { gravity: Gravity; fact: string; meaning: string; remedy: string }[];
  };
  books: { host: string; machine: string; kernel: string; cpus: CpuFigures[]; gaps: string[] }[];
}

interface CpuFigures {
  cpu: number; seconds: number; taken: number; recorded: number; idle: number; unsampled: number; filtered: number; lost: number;
  losses: Record<string, number>; incidents: Record<string, number>;
}
