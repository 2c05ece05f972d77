// SPDX-License-Identifier: MIT OR Apache-2.0
// Usage: node large-profiles.js wide|hour FOLDER
//
// Writes a program with many functions into FOLDER, and a made-up recording of it to standard
// output, in perf's format for a pipe. Nobody would wait an hour for a benchmark's input.
"use strict";
const { execFileSync } = require("child_process");
const fs = require("fs");

const [kind, folder] = process.argv.slice(2);
const [FUNCTION_BYTES, BASE, PID, PERIOD_NS] = [64, 0x400000, 1000, 1e6];
const [RECORD_COMM, RECORD_SAMPLE, RECORD_MMAP, RECORD_ATTR, RECORD_ROUND] = [3, 9, 1, 64, 68];
const WORDS =
  `account batch cache column cursor decode encode entry filter flush frame hash index join key lock merge node
  page parse plan query queue read record row scan schema session sort split stream table token tree value write`.split(
    /\s+/,
  );

let seed = 1;
/** From 0 to under 1, and the same in each run. */
const random = () => (seed = (seed * 48271) % 0x7fffffff) / 0x7fffffff;
const below = (limit) => Math.floor(random() * limit);

/** Returns the program's path, and the offset of its first function in the file. */
function buildProgram(functions) {
  const path = `${folder}/${kind}`;
  const define = (_, index) => {
    const name = `${Array.from({ length: 4 }, () => WORDS[below(WORDS.length)]).join("_")}_${index}`;
    return `.type ${name}, %function\n${name}: .skip ${FUNCTION_BYTES}\n.size ${name}, ${FUNCTION_BYTES}\n`;
  };
  const input = ".text\n.globl _start\n_start:\n" + Array.from({ length: functions }, define).join("");
  execFileSync("gcc", ["-nostdlib", "-static", "-xassembler", "-o", path, "-"], { input });
  const [, offset] = / \.text +(?:[0-9a-f]+ +){3}([0-9a-f]+)/.exec(
    execFileSync("objdump", ["-h", path], { encoding: "utf8" }),
  );
  return [path, parseInt(offset, 16)];
}

const buffer = Buffer.alloc(1 << 16);
let used = 0;
function flush() {
  for (let done = 0; done < used;) done += fs.writeSync(1, buffer, done, used - done);
  used = 0;
}

/** A field is a number of 64 bits, a pair of numbers of 32, or a text. */
function record(type, fields) {
  if (used > buffer.length / 2) flush();
  const start = used;
  used += 8;
  for (const field of fields) {
    if (typeof field === "string") {
      const end = used + 8 * Math.ceil((field.length + 1) / 8);
      buffer.fill(0, used, end).write(field, used);
      used = end;
    } else {
      used = buffer.writeUInt32LE(Array.isArray(field) ? field[0] : field % 2 ** 32, used);
      used = buffer.writeUInt32LE(Array.isArray(field) ? field[1] : Math.floor(field / 2 ** 32), used);
    }
  }
  const USER_MODE = 2;
  buffer.writeUInt16LE(used - start, buffer.writeUInt16LE(USER_MODE, buffer.writeUInt32LE(type, start)));
}

/** `stackAt` gives the offsets in the code, from the innermost on, of a sample of a thread. */
function recording({ functions, samples, threads, stackAt }) {
  const [path, offset] = buildProgram(functions);
  const [CPU_CLOCK, IP_TID_TIME_CALLCHAIN_CPU, SAMPLE_ID_ALL, CONTEXT_USER] = [
    [1, 64],
    0xa7,
    1 << 18,
    [2 ** 32 - 512, 2 ** 32 - 1],
  ];
  used = buffer.write("PERFILE2\x10\0\0\0\0\0\0\0", "latin1");
  record(RECORD_ATTR, [CPU_CLOCK, 0, PERIOD_NS, IP_TID_TIME_CALLCHAIN_CPU, 0, SAMPLE_ID_ALL, 0, 0, 1]);
  const atStart = [[PID, PID], 1, 0];
  for (let thread = 0; thread < threads; thread++)
    record(RECORD_COMM, [[PID, PID + thread], thread ? `worker ${thread}` : kind, ...atStart]);
  record(RECORD_MMAP, [[PID, PID], BASE, functions * FUNCTION_BYTES, offset, path, ...atStart]);
  for (let sample = 0; sample < samples; sample++) {
    const thread = below(threads);
    const stack = stackAt(sample).map((place) => BASE + place);
    record(RECORD_SAMPLE, [
      stack[0],
      [PID, PID + thread],
      (sample + 1) * PERIOD_NS,
      thread % 4,
      stack.length + 1,
      CONTEXT_USER,
      ...stack,
    ]);
    if (sample % 1000 === 0) record(RECORD_ROUND, []);
  }
  flush();
}

/** A place in a function, and then its calls up to function 0. */
function stackOf(index, callerOf) {
  const stack = [index * FUNCTION_BYTES + 4 * below(2)];
  for (let own = index; own > 0; own = callerOf(own)) stack.push(callerOf(own) * FUNCTION_BYTES + 8 + 4 * (own % 8));
  return stack;
}

if (kind === "wide") {
  // Each function has two samples, under about six callers.
  const functions = 200000;
  recording({
    functions,
    samples: 2 * functions,
    threads: 1,
    stackAt: (sample) => stackOf(sample % functions, (own) => (own - 1) >> 3),
  });
} else {
  // One busy CPU at 1000 Hz. A few functions are hot, and most are rare.
  const functions = 20000;
  const callers = Array.from({ length: functions }, (_, own) => Math.floor(own * (0.3 + 0.5 * random())));
  recording({
    functions,
    samples: 3600 * 1000,
    threads: 8,
    stackAt: () => stackOf(Math.floor(functions * random() ** 3), (own) => callers[own]),
  });
}
