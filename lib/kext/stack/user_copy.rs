// SPDX-License-Identifier: GPL-2.0

//! Copying the registers and the stack of the current task's program.

use crate::{
    irq::Frame,
    shim, //
};
use kernel::sync::atomic::{
    Atomic,
    Relaxed, //
};

/// The words before the copy: the next instruction, the address of the copy, and 32 registers.
pub const HEAD_WORDS: usize = 2 + 32;

const PAGE: u64 = kernel::page::PAGE_SIZE as u64;
/// The longest part of a frame that nothing has touched, such as an array for `epoll_wait`.
const LONGEST_HOLE: usize = (16 << 10) / 8;

/// The state in which the current task has left user mode.
pub struct UserStack(shim::kext_user_state);

impl UserStack {
    /// Returns `None` if the task has no user mode whose registers we know.
    #[inline]
    pub fn of(frame: &Frame) -> Option<Self> {
        let mut state = shim::kext_user_state::default();
        // SAFETY: The registers are valid, and `state` is valid for writes.
        unsafe { shim::kext_get_user_state(frame.as_raw(), &mut state) }.then_some(Self(state))
    }

    /// The address above the outermost frame, or the highest address if that is not known.
    fn top(&self) -> u64 {
        // A thread's own data lies just above its stack, and a program's arguments above its first.
        let ends = [self.0.thread_pointer, self.0.first_stack.saturating_add(16)];
        let above = ends.into_iter().filter(|end| *end > self.0.stack);
        above.min().unwrap_or(u64::MAX) & !15
    }

    /// The most words that [`UserStack::copy`] writes with so many `bytes` of the stack.
    pub fn words(&self, bytes: usize) -> usize {
        HEAD_WORDS + self.length().min(bytes as u64 & !15) as usize / 8
    }

    /// The bytes up to the outermost frame.
    pub fn length(&self) -> u64 {
        self.top().saturating_sub(self.0.stack & !15)
    }

    /// Fills `out` with the head and with the innermost stack. Returns the number of words, which
    /// is even if that of `out` is.
    pub fn copy(&self, out: &[Atomic<u64>]) -> usize {
        let Some((head, copy)) = out.split_at_checked(HEAD_WORDS) else {
            return 0;
        };
        let (mut start, mut address, top) = (None, self.0.stack & !15, self.top());
        let (mut filled, mut missing) = (0, 0);
        while address < top && missing < start.map_or(copy.len(), |_| LONGEST_HOLE + 1) {
            let next = start.map_or(0, |_| filled + missing);
            let words = (PAGE - address % PAGE).min(top - address) as usize / 8;
            let Some(part @ [_, ..]) = copy.get(next..copy.len().min(next + words)) else {
                break;
            };
            if read(address, part) {
                // A page may be swapped out, and a return address of 0 would make the stack seem whole.
                (copy[filled..next].iter()).for_each(|word| word.store(1, Relaxed));
                // The bottom of a frame may lie in pages that nothing has touched yet.
                start.get_or_insert(address);
                (filled, missing) = (next + part.len(), 0);
            } else {
                missing += words;
            }
            address += 8 * words as u64;
        }
        head[0].store(self.0.address, Relaxed);
        head[1].store(start.unwrap_or(address), Relaxed);
        for (word, register) in head[2..].iter().zip(&self.0.registers) {
            word.store(*register, Relaxed);
        }
        HEAD_WORDS + filled
    }
}

fn read(address: u64, words: &[Atomic<u64>]) -> bool {
    let to = words.as_ptr().cast_mut().cast();
    // SAFETY: Atomics can be written through a shared reference, and any bytes are valid for them.
    // The shim does not sleep.
    unsafe { shim::kext_read_nofault(true, to, address, size_of_val(words)) }
}
