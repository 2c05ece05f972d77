// SPDX-License-Identifier: MIT OR Apache-2.0

//! The registers of one frame, and the stack that they point into.

use crate::{End, Machine, Snapshot, REGISTERS};
use std::cell::Cell;

/// How far beyond the copy an address can lie, and still be on the same stack.
const LARGEST_FRAME: u64 = 8 << 20;

/// One function's registers. Those that its callees have not kept are unknown.
#[derive(Clone)]
pub(crate) struct FrameState {
    pub address: u64,
    registers: [u64; REGISTERS],
    /// A bit for each of the registers that is known.
    known: u32,
    /// Whether the function was interrupted at `address`, rather than waiting for a call to return
    /// there.
    pub is_interrupted: bool,
}

impl FrameState {
    /// A function that waits for a call to return to `address`, and of which nothing else is known.
    pub fn waiting_at(address: u64) -> Self {
        Self {
            address,
            registers: [0; REGISTERS],
            known: 0,
            is_interrupted: false,
        }
    }

    pub fn of(snapshot: &Snapshot<'_>) -> Self {
        Self {
            address: snapshot.address,
            registers: snapshot.registers,
            known: u32::MAX,
            is_interrupted: true,
        }
    }

    pub fn interrupted(address: u64, registers: [Option<u64>; REGISTERS]) -> Self {
        let mut state = Self::waiting_at(address);
        for (number, value) in registers.into_iter().enumerate() {
            state.set(number, value);
        }
        state.is_interrupted = true;
        state
    }

    /// The caller, if this function has changed no register.
    pub fn returned_to(&self, address: u64) -> Self {
        Self {
            address,
            is_interrupted: false,
            ..self.clone()
        }
    }

    #[inline]
    pub fn get(&self, number: usize) -> Option<u64> {
        let value = *self.registers.get(number)?;
        (self.known >> number & 1 != 0).then_some(value)
    }

    #[inline]
    pub fn set(&mut self, number: usize, value: Option<u64>) {
        if let Some(register) = self.registers.get_mut(number) {
            *register = value.unwrap_or(0);
            self.known = self.known & !(1 << number) | u32::from(value.is_some()) << number;
        }
    }

    pub fn with(mut self, number: usize, value: Option<u64>) -> Self {
        self.set(number, value);
        self
    }

    /// An address within the current instruction. A return address is moved back, because it may
    /// lie in the next function.
    #[inline]
    pub fn site(&self) -> u64 {
        self.address.wrapping_sub((!self.is_interrupted).into())
    }
}

/// What lies beyond one frame.
// A box would cost an allocation for each frame.
#[allow(clippy::large_enum_variant)]
pub(crate) enum Step {
    Caller(FrameState),
    /// The callers that the frame may have, the likeliest first.
    Guesses(Vec<FrameState>),
    End(End),
}

impl Step {
    pub fn guesses(callers: impl IntoIterator<Item = Option<FrameState>>) -> Self {
        Self::Guesses(callers.into_iter().flatten().collect())
    }
}

/// The copy of a stack.
pub(crate) struct Stack<'a> {
    pub machine: Machine,
    start: u64,
    bytes: &'a [u8],
    has_missed: Cell<bool>,
}

impl<'a> Stack<'a> {
    pub fn of(snapshot: &Snapshot<'a>) -> Self {
        Self {
            machine: snapshot.machine,
            start: snapshot.start,
            bytes: snapshot.stack,
            has_missed: Cell::new(false),
        }
    }

    /// The word at `offset` from `address`, if the copy has it.
    pub fn read(&self, address: u64, offset: i64) -> Option<u64> {
        let position = (address.checked_add_signed(offset)?).checked_sub(self.start)?;
        let rest = self.bytes.get(usize::try_from(position).ok()?..);
        let Some(word) = rest.and_then(|rest| rest.first_chunk()) else {
            self.has_missed
                .set(self.has_missed.get() || position < LARGEST_FRAME);
            return None;
        };
        Some(self.decode(*word))
    }

    /// Like [`Stack::read`], but a word beyond the copy counts for nothing.
    #[inline]
    pub fn word_at(&self, address: u64) -> Option<u64> {
        let rest = self
            .bytes
            .get(usize::try_from(address.wrapping_sub(self.start)).ok()?..)?;
        Some(self.decode(*rest.first_chunk()?))
    }

    #[inline]
    fn decode(&self, word: [u8; 8]) -> u64 {
        match self.machine {
            Machine::S390x => u64::from_be_bytes(word),
            Machine::Arm64 | Machine::X86_64 => u64::from_le_bytes(word),
        }
    }

    /// Whether a read since the last call was of a part of the stack beyond the copy.
    pub fn take_miss(&self) -> bool {
        self.has_missed.take()
    }

    pub fn pointer_of(&self, state: &FrameState) -> Option<u64> {
        state.get(self.machine.stack_pointer())
    }

    /// The caller of a function that has not yet made its frame, or has none.
    pub fn caller_of_leaf(&self, state: &FrameState) -> Option<FrameState> {
        match self.machine.link() {
            Some(link) => Some(state.returned_to(state.get(link)?)),
            None => self.caller_above(state, self.pointer_of(state)?.checked_add(8)?),
        }
    }

    /// The caller whose stack pointer is `pointer`, on x86-64, where the return address lies just below.
    pub fn caller_above(&self, state: &FrameState, pointer: u64) -> Option<FrameState> {
        let caller = state.returned_to(self.read(pointer, -8)?);
        Some(caller.with(self.machine.stack_pointer(), Some(pointer)))
    }

    /// The caller of a function whose frame pointer leads to a record of the caller's, and of the
    /// return address.
    pub fn caller_by_frame_pointer(&self, state: &FrameState) -> Option<FrameState> {
        let (machine, floor) = (self.machine, self.pointer_of(state)?);
        let record = state.get(machine.frame_pointer())?;
        (record >= floor && record % 8 == 0).then_some(())?;
        let caller = FrameState::waiting_at(self.read(record, 8)?)
            .with(machine.frame_pointer(), self.read(record, 0));
        Some(caller.with(machine.stack_pointer(), record.checked_add(16)))
    }
}
