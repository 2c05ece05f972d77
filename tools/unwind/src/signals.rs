// SPDX-License-Identifier: MIT OR Apache-2.0

//! Passing through a signal's frame, which the vDSOs of s390x and arm64 do not describe.

use crate::{
    state::{FrameState, Stack},
    REGISTERS,
};
use object::{Architecture, Object, ObjectSymbol};
use std::ops::Range;

/// The most dynamic symbols that are searched for a trampoline. A vDSO has fewer.
const MOST_SYMBOLS: usize = 64;

/// The code that a signal's handler returns to.
pub(super) struct Trampoline {
    pub addresses: Range<u64>,
    architecture: Architecture,
    /// How far above the stack pointer the kernel has saved the registers.
    distance: i64,
}

impl Trampoline {
    pub fn all_of<'a>(elf: &impl Object<'a>) -> Vec<Self> {
        let architecture = elf.architecture();
        let trampolines = elf
            .dynamic_symbols()
            .take(MOST_SYMBOLS)
            .filter_map(|symbol| {
                let distance = match (architecture, symbol.name().ok()?) {
                    (Architecture::S390x, "__kernel_sigreturn") => 176,
                    (Architecture::S390x, "__kernel_rt_sigreturn") => 336,
                    (Architecture::Aarch64, "__kernel_rt_sigreturn") => 312,
                    _ => return None,
                };
                let addresses = symbol.address()..symbol.address().checked_add(symbol.size())?;
                Some(Self {
                    addresses,
                    architecture,
                    distance,
                })
            });
        trampolines.take(2).collect()
    }

    /// The registers of the code that the signal has interrupted.
    pub fn interrupted(&self, state: &FrameState, stack: &Stack<'_>) -> Option<FrameState> {
        let pointer = stack.pointer_of(state)?;
        let word = |index: usize| stack.read(pointer, self.distance + 8 * index as i64);
        let (address, registers): (_, [_; REGISTERS]) = match self.architecture {
            // s390x saves the status word, the general registers, nine other words, and the
            // floating-point registers.
            Architecture::S390x => (
                word(1),
                std::array::from_fn(|number| match number {
                    0..16 => word(2 + number),
                    _ => word(27 + (number & 8 | (number & 3) << 1 | (number & 4) >> 2)),
                }),
            ),
            _ => (word(REGISTERS), std::array::from_fn(word)),
        };
        Some(FrameState::interrupted(address?, registers))
    }
}
