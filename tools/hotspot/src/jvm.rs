// SPDX-License-Identifier: MIT OR Apache-2.0

//! One running JVM, and what has been read from it.

use crate::{
    code_cache::Heap,
    interpreter::Interpreter,
    memory::Memory,
    occupants::{Occupant, Occupants},
    reader::{Block, Reader},
    Error, Name, Window,
};
use oprofile_unwind::JavaCode;
use std::{rc::Rc, time::Instant};

/// The most blobs that are kept for one JVM.
const MOST_KEPT: usize = 1 << 18;
const MOST_CALLS_OF_A_BLOB: usize = 1024;

/// A running HotSpot JVM. After its end, it answers from what has been read.
pub struct Jvm<M> {
    reader: Reader<M>,
    heaps: Vec<Heap>,
    interpreter: Option<Interpreter>,
    occupants: Occupants,
    /// The last unloading that a survey has reported.
    unloading: Option<Instant>,
}

impl<M: Memory> Jvm<M> {
    /// Reads the tables of the `libjvm.so` whose first byte is at `library`.
    pub fn open(memory: M, library: u64) -> Result<Self, Error> {
        Ok(Self {
            reader: Reader::open(memory, library)?,
            heaps: Vec::new(),
            interpreter: None,
            occupants: Occupants::default(),
            unloading: None,
        })
    }

    /// Says that the JVM may have replaced code before `time`, unseen. Call it before the first survey.
    pub fn distrust_before(&mut self, time: Instant) {
        self.occupants.known_since = Some(time);
    }

    /// Whether the process still runs this JVM.
    pub fn is_alive(&self) -> bool {
        self.reader.is_alive()
    }

    /// Looks at every blob. That costs one read for each, and a few more for each new one.
    ///
    /// Returns whether a class or a compiled method has been found gone since the last survey.
    pub fn survey(&mut self) -> bool {
        let Reader { memory, layout, .. } = &self.reader;
        if self.interpreter.is_none() {
            self.interpreter = layout.interpreter.read(memory);
        }
        let Some(heaps) = layout.heap.heaps(memory) else {
            return false;
        };
        let unloading = self.reader.last_unloading();
        let has_unloaded = unloading > std::mem::replace(&mut self.unloading, unloading);
        let mut left = 2 * MOST_KEPT;
        for heap in &heaps {
            let mut address = heap.reserved.start;
            while address < heap.committed_end && left > 0 {
                let Some(end) = self.look_at(heap, address) else {
                    break;
                };
                (address, left) = (end, left - 1);
            }
        }
        self.heaps = heaps;
        self.occupants.end_survey(Instant::now()) || has_unloaded
    }

    /// Notes what the block at `address` holds, and returns its end.
    fn look_at(&mut self, heap: &Heap, address: u64) -> Option<u64> {
        let before = Instant::now();
        let Block { end, blob } = self.reader.block(heap, address)?;
        let after = Instant::now();
        let kept = blob
            .as_ref()
            .map_or(end..end, |blob| blob.address..blob.code.end);
        match blob.filter(|_| self.occupants.len() < MOST_KEPT) {
            Some(blob) => {
                (self.occupants).see(blob, [before, after], |blob| {
                    (self.reader.name(blob, before), self.reader.last_unloading())
                });
                if kept.end < end {
                    self.occupants.clear(kept.end..end, after);
                }
            }
            None => self.occupants.clear(address..end, after),
        }
        Some(end)
    }

    /// Whether `address` lies in the code cache.
    pub fn has_code_at(&self, address: u64) -> bool {
        self.heaps
            .iter()
            .any(|heap| heap.reserved.contains(&address))
    }

    /// The blob that has been at `address` all through `window`.
    fn occupant(&mut self, address: u64, window: &Window) -> Option<&mut Occupant> {
        let is_current = |it: &mut Occupant| it.seen >= window.to;
        if !self.occupants.at(address).is_some_and(is_current) {
            let heap = self
                .heaps
                .iter()
                .find(|it| it.reserved.contains(&address))?;
            let heap = heap.clone();
            let block = heap.block_at(&self.reader.memory, address);
            block.and_then(|block| self.look_at(&heap, block));
            let is_confirmed = self.occupants.at(address).is_some_and(is_current);
            if !is_confirmed && (self.occupants.is_wary() || self.is_alive()) {
                return None;
            }
        }
        self.occupants
            .at(address)
            .filter(|it| it.has_lasted(window))
    }

    /// The kind of frame that the code at `address` has.
    pub fn code_at(&mut self, address: u64, window: &Window) -> Option<JavaCode> {
        let fixed = self.interpreter.as_ref().and_then(|it| it.code_at(address));
        fixed.or_else(|| {
            let blob = &self.occupant(address, window)?.blob;
            let offset = address - blob.code.start;
            Some(JavaCode::Blob {
                start: blob.code.start,
                frame_size: blob.frame_size,
                is_past_prologue: blob.prologue_length.is_none_or(|length| offset >= length),
            })
        })
    }

    /// The first byte of the instruction at `address`, if the JVM still runs.
    pub fn opcode_at(&self, address: u64) -> Option<u8> {
        let mut byte = [0];
        self.reader
            .memory
            .read(address, &mut byte)
            .map(|()| byte[0])
    }

    /// The name of the compiled method or the stub at `address`. The interpreter is `Interpreter`.
    pub fn name_at(&mut self, address: u64, window: &Window) -> Option<Name> {
        match self.interpreter.as_ref().and_then(|it| it.code_at(address)) {
            Some(JavaCode::Interpreter(_)) => Some(Name::from(&b"Interpreter"[..])),
            Some(_) => Some(Name::from(&b"call_stub"[..])),
            None => self.occupant(address, window)?.name.clone(),
        }
    }

    /// The methods that are making the call whose last byte is at `address`, if that is in a
    /// compiled method: those that are inlined from the innermost on, and then that method.
    pub fn callers_at(&mut self, address: u64, window: &Window) -> Option<Rc<[Name]>> {
        let occupant = self.occupant(address, window)?;
        if let Some(known) = occupant.calls.get(&address) {
            return Some(known.clone()).filter(|names| !names.is_empty());
        }
        let blob = occupant.blob.clone();
        let names = self.reader.inlined(&blob, address + 1, window.to);
        let calls = &mut self.occupants.at(address)?.calls;
        if calls.len() < MOST_CALLS_OF_A_BLOB {
            calls.insert(address, names.clone().unwrap_or_default());
        }
        names
    }

    /// Whether a method lies at `method`, and has a bytecode at `bytecode` if that is given. A native
    /// method has the bytecode 0.
    pub fn is_method(&mut self, method: u64, bytecode: Option<u64>, window: &Window) -> bool {
        let method = self.reader.method(method, window);
        method.is_some_and(|method| bytecode.is_none_or(|it| method.has_bytecode_at(it)))
    }

    /// The name of the method at `method`.
    pub fn method_name(&mut self, method: u64, window: &Window) -> Option<Name> {
        Some(self.reader.method(method, window)?.name.clone())
    }
}
