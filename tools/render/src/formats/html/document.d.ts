// SPDX-License-Identifier: MIT OR Apache-2.0
// The parts of Documentation/report.schema.json that the page uses.

interface Source { file?: string; line?: number }
interface Sample { event: number; process: number; cpu?: number; stack: number[]; count: number }
interface Cpu {
  cpu: number; seconds: number; taken: number; recorded: number; idle: number; unsampled: number; filtered: number; lost: number;
  losses: Record<string, number>; incidents: Record<string, number>;
}
interface Change {
  name: string; image: string; amounts: number[]; points: number; bounds: number[]; verdict: string;
}
interface Comparison { unit: string; summary: string[]; changes: Change[] }
interface Profile {
  has_stacks: boolean;
  confidence?: number;
  events: { name: string; interval: number; unit: string; samples: number }[];
  processes: string[];
  images: { path: string; is_kernel: boolean }[];
  functions: (Source & { name: string; image: number; bounds?: number[][] })[];
  locations: { function: number; address: string; frames: (Source & { name: string })[] }[];
  samples: Sample[];
  books: { host: string; machine: string; event: string; begin_ms: number | null; cpus: Cpu[]; gaps: string[] }[];
  comparison?: Comparison;
  listings?: {
    function: number; notes: string[];
    source: { file: string; line: number; text: string }[];
    assembly: { address: string; text: string }[];
  }[];
}

/** What the user has chosen. */
interface Choice {
  profile: Profile;
  event: number;
  /** Those of that event and CPU. */
  samples: Sample[];
  total: number;
  isAllCpus: boolean;
}

/** One tab. It is told the text to search for whenever it is shown, and when that changes. */
interface View { element: HTMLElement; search(text: string): void }

interface Column<Row> {
  title: string;
  /** For CSS's grid. */
  width: string;
  /** To sort by. */
  value(row: Row): number | string;
  text?(row: Row): string;
  className?(row: Row): string;
}

interface Flame {
  name: string;
  image: string;
  kind: "group" | "user" | "kernel" | "inlined";
  count: number;
  function: number;
  parent: Flame | null;
  children: Map<string, Flame>;
  sorted?: Flame[];
}
