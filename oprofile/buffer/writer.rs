// SPDX-License-Identifier: GPL-2.0

//! Appending to one lane of the event buffer.

use super::{
    event_buffer::EventBuffer,
    lane::{
        Lane,
        LaneState, //
    },
    stream::{
        Encoder,
        Image,
        ResolvedSample,
        SpaceName, //
    }, //
};
use crate::history::CodeFile;
use core::{
    num::NonZero,
    ops::Range, //
};
use kernel::{
    cpu::CpuId,
    sync::{
        atomic::{
            Atomic,
            Relaxed, //
        },
        CondVarTimeoutResult,
        MutexGuard, //
    },
    time::msecs_to_jiffies, //
};
use kext::cgroup::Cgroup;

/// The words that one turn of a writer takes, as a rule.
const USUAL_TURN: usize = 4096;
/// For how long a writer waits for a read. A hardware ring lasts more than twice as long, even at
/// the top rate.
const TIMEOUT_MS: u32 = 100;

/// Exclusive access to a lane. Dropping it wakes the reader, if there is work for that.
pub(crate) struct Writer<'a> {
    buffer: &'a EventBuffer,
    pub(super) lane: MutexGuard<'a, LaneState>,
    /// Whether the reader is to be woken, however little the lane holds.
    pub(super) is_urgent: bool,
}

impl EventBuffer {
    /// Gives access to the lane of `cpu`, and may wait for room in it.
    pub(crate) fn writer(&self, cpu: CpuId) -> Writer<'_> {
        let lanes = NonZero::<usize>::MIN.saturating_add(self.other_lanes.len());
        let lane = self
            .other_lanes
            .get((cpu.as_u32() as usize % lanes).wrapping_sub(1));
        Writer::new(self, lane.unwrap_or(&self.first_lane))
    }
}

impl<'a> Writer<'a> {
    /// Gives the reader a moment to empty a lane that is nearly full: a source can wait.
    pub(super) fn new(buffer: &'a EventBuffer, lane: &'a Lane) -> Self {
        let mut state = lane.state.lock();
        let size = state.half.words.len();
        let turn = USUAL_TURN + state.stack_bytes / 8;
        while state.encoder.length() > size - turn.min(size / 4) && !state.is_stalled {
            buffer.wake_reader();
            let timeout = msecs_to_jiffies(TIMEOUT_MS);
            let waited = lane.emptied.wait_interruptible_timeout(&mut state, timeout);
            state.is_stalled = !matches!(waited, CondVarTimeoutResult::Woken { .. });
        }
        Self {
            buffer,
            lane: state,
            is_urgent: false,
        }
    }

    #[inline]
    pub(super) fn parts(&mut self) -> (&mut [u64], &mut Encoder) {
        let LaneState { half, encoder, .. } = &mut *self.lane;
        (&mut half.words, encoder)
    }

    pub(crate) fn is_extended(&self) -> bool {
        self.lane.encoder.is_extended()
    }

    /// Returns `None` if the table of cookies is full, or memory is short.
    pub(crate) fn cookie(&mut self, file: &CodeFile, is_overwritten: bool) -> Option<u64> {
        let key = (file.file.id(), is_overwritten);
        let retired = self.buffer.retired_cookies.load(Relaxed);
        if let Some(cookie) = self.lane.cookies.get(&key, retired) {
            return Some(cookie);
        }
        let (cookie, has_unoffered) =
            (self.buffer).with_cookies(|table| (table.cookie(key, file), table.has_unoffered()));
        // The sooner the reader has a file, the less can happen to it, and to its file system.
        self.is_urgent |= has_unoffered && self.is_extended();
        self.lane.cookies.insert(key, cookie?);
        cookie
    }

    /// The id of a cgroup. The reader is told its path, if need be.
    pub(crate) fn cgroup(&mut self, cgroup: &Cgroup) -> u64 {
        let (state, id) = (&mut *self.lane, cgroup.id());
        if state.encoder.lacks_cgroup(id) {
            let path = cgroup.path(&mut state.path).unwrap_or_default();
            state.encoder.add_cgroup(&mut state.half.words, id, path);
        }
        id
    }

    /// Returns how many of the `count` samples fitted.
    pub(crate) fn write(&mut self, sample: &ResolvedSample<'_>, count: u32) -> u32 {
        let (words, encoder) = self.parts();
        encoder.write(words, sample, count)
    }

    /// Writes samples that differ only in their address from the last, while there is room. Returns
    /// how many of those that it has taken from `similar` have fitted, and how many have not.
    #[inline]
    pub(crate) fn write_similar(
        &mut self,
        similar: impl Iterator<Item = (u64, u32)>,
    ) -> (u64, u64) {
        let (words, encoder) = self.parts();
        encoder.write_similar(words, similar)
    }

    /// Writes a sample that callers may follow. Returns whether it fitted.
    pub(crate) fn begin_trace(&mut self, sample: &ResolvedSample<'_>) -> bool {
        let (words, encoder) = self.parts();
        encoder.begin_trace(words, sample)
    }

    /// Adds the next caller to the trace that this writer has begun. Returns whether it fitted.
    pub(crate) fn add_caller(&mut self, caller: &ResolvedSample<'_>) -> bool {
        let (words, encoder) = self.parts();
        encoder.add_caller(words, caller)
    }

    /// Says what is mapped at `code`, for the stack that follows. Returns whether that fitted.
    pub(crate) fn add_stack_code(&mut self, code: Range<u64>, image: Image, offset: u64) -> bool {
        let (words, encoder) = self.parts();
        encoder.add_stack_code(words, code, image, offset)
    }

    /// Adds a further caller in the kernel, after one that lies there. Returns whether it fitted.
    #[inline]
    pub(crate) fn add_kernel_caller(&mut self, address: u64) -> bool {
        let (words, encoder) = self.parts();
        encoder.add_kernel_caller(words, address)
    }

    /// Whether the reader has the mappings of this name, or `None` if it takes no such names.
    pub(crate) fn has_told_space(&self, name: SpaceName) -> Option<bool> {
        self.lane.encoder.has_told_space(name)
    }

    /// Names the mappings of the stack that follows. Returns whether that fitted.
    pub(crate) fn add_space(&mut self, name: SpaceName) -> bool {
        let (words, encoder) = self.parts();
        encoder.add_space(words, name)
    }

    /// Ends the trace with its program's registers and stack. Returns whether they fitted.
    pub(crate) fn add_stack(&mut self, stack: &[Atomic<u64>]) -> bool {
        let (words, encoder) = self.parts();
        let room = encoder.add_stack(words, stack.len());
        room.map(|room| kext::words::copy(stack, room)).is_some()
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        let is_due = self.is_urgent || self.lane.encoder.length() >= self.buffer.wake_at;
        if is_due && !self.lane.has_woken {
            self.lane.has_woken = true;
            self.buffer.wake_reader();
        }
    }
}
