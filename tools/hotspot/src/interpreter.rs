// SPDX-License-Identifier: MIT OR Apache-2.0

//! The parts of the interpreter, which HotSpot generates once, at its start.

use crate::{
    memory::{Field, Memory, Reading},
    tables::Tables,
    Error,
};
use oprofile_unwind::{InterpreterPart, JavaCode};
use std::ops::Range;

const MOST_PARTS: usize = 1024;

pub(crate) struct InterpreterLayout {
    /// The address of the pointer to the queue of parts.
    queue: u64,
    buffer: Field,
    end: Field,
    part_header: usize,
    part_length: Field,
    part_description: Field,
    /// The address of the pointer to where Java returns to C.
    return_to_c: u64,
}

pub(crate) struct Interpreter {
    code: Range<u64>,
    /// The parts that make or remove a frame.
    frame_changes: Vec<(Range<u64>, InterpreterPart)>,
    return_to_c: u64,
}

impl InterpreterLayout {
    pub fn new(tables: &Tables) -> Result<Self, Error> {
        Ok(Self {
            queue: tables.address("AbstractInterpreter::_code")?,
            buffer: tables.field("StubQueue::_stub_buffer")?,
            end: tables.field("StubQueue::_queue_end")?,
            part_header: tables.size("InterpreterCodelet")?,
            part_length: tables.field("InterpreterCodelet::_size")?,
            part_description: tables.field("InterpreterCodelet::_description")?,
            return_to_c: tables.address("StubRoutines::_call_stub_return_address")?,
        })
    }

    /// Returns `None` until the JVM has generated all of the interpreter.
    pub fn read(&self, memory: &impl Memory) -> Option<Interpreter> {
        let queue = memory.word(self.queue)?;
        let start = memory.field(queue, self.buffer)?;
        let code = start..start.checked_add(memory.field(queue, self.end)?)?;
        let (mut address, mut frame_changes, mut is_complete) = (start, Vec::new(), false);
        for _ in 0..MOST_PARTS {
            if address >= code.end {
                break;
            }
            let header = memory.bytes(address, self.part_header)?;
            let end = address.checked_add(self.part_length.of(&header)?)?;
            let description = memory.string(self.part_description.of(&header)?)?;
            let description = String::from_utf8_lossy(&description);
            let says = |words| description.contains(words);
            // The bytecodes that leave a method are `return`, `ireturn` and their like.
            if says("method entry") {
                frame_changes.push((address..end, InterpreterPart::Entry));
            } else if says("exception")
                || says("earlyret")
                || says("return") && !says("entry points")
            {
                frame_changes.push((address..end, InterpreterPart::Exit));
            }
            // That part comes last.
            is_complete |= description.starts_with("deoptimization");
            address = end;
        }
        is_complete.then_some(Interpreter {
            code,
            frame_changes,
            return_to_c: memory.word(self.return_to_c)?,
        })
    }
}

impl Interpreter {
    /// What `address` is, if it lies in the interpreter, or in the call that C makes.
    pub fn code_at(&self, address: u64) -> Option<JavaCode> {
        if address.wrapping_add(1) == self.return_to_c {
            return Some(JavaCode::CallFromC);
        }
        self.code.contains(&address).then(|| {
            let after = self
                .frame_changes
                .partition_point(|(code, _)| code.end <= address);
            let part = self
                .frame_changes
                .get(after)
                .filter(|(code, _)| code.contains(&address));
            JavaCode::Interpreter(part.map_or(InterpreterPart::Body, |(_, part)| *part))
        })
    }
}
