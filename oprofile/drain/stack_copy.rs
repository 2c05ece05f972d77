// SPDX-License-Identifier: GPL-2.0

//! Passing on a program's stack, with the mappings that the reader needs to unwind it.

use super::image::image_of;
use crate::{
    buffer::{
        stream::STACK_HEAD,
        Writer, //
    },
    history::Context, //
};
use kernel::prelude::*;
use kext::stack::without_signature;

static_assert!(STACK_HEAD == kext::stack::HEAD_WORDS);

/// The most mappings that are sent with a stack. Those nearest to the sample come first, and the
/// unwinding ends at one that is left out.
const MAX_MAPPINGS: usize = 32;
const KNOWN_GAPS: usize = 4;

/// A buffer for the registers and the stack of one sample.
pub(super) struct StackCopy(KVVec<u64>);

impl StackCopy {
    pub(super) fn new(bytes: usize) -> Result<Self> {
        let words = if bytes > 0 { STACK_HEAD + bytes / 8 } else { 0 };
        Ok(Self(KVVec::from_elem(0, words, GFP_KERNEL)?))
    }

    /// Returns `false` if there is a stack, and it has not reached the event buffer.
    pub(super) fn pass_on(
        &mut self,
        stack: &mut dyn Iterator<Item = [u64; 2]>,
        context: &Context,
        oldest: u64,
        writer: &mut Writer<'_>,
    ) -> bool {
        let pairs = self.0.chunks_exact_mut(2).zip(stack);
        let length = 2 * pairs
            .map(|(room, pair)| room.copy_from_slice(&pair))
            .count();
        let (words, Some(space)) = (&self.0[..length], &context.space) else {
            return length == 0;
        };
        // Any word may be a return address. Most lie in a few gaps between the mappings: those of
        // small numbers, of the heap and of the stack.
        let (mut gaps, mut oldest_gap) = ([const { 0..0 }; KNOWN_GAPS], 0);
        let mappings = words.iter().filter(|word| **word != 0).filter_map(|word| {
            let address = without_signature(*word).min(u64::MAX - 1);
            if gaps.iter().any(|gap| gap.contains(&address)) {
                return None;
            }
            let gap = space.gap_from(address);
            if gap.is_empty() {
                return space.mapping_at(address);
            }
            let slot = gaps.iter().position(|known| known.end == gap.end);
            oldest_gap = (oldest_gap + usize::from(slot.is_none())) % KNOWN_GAPS;
            gaps[slot.unwrap_or(oldest_gap)] = gap;
            None
        });
        let (mut told, mut count) = ([0; MAX_MAPPINGS], 0);
        for mapping in mappings {
            if count == MAX_MAPPINGS {
                break;
            }
            if !told[..count].contains(&mapping.range.start) {
                told[count] = mapping.range.start;
                count += 1;
                let Ok((image, offset)) = image_of(mapping, context, oldest, writer) else {
                    continue;
                };
                if !writer.add_stack_code(mapping.range.clone(), image, offset) {
                    return false;
                }
            }
        }
        words.is_empty() || writer.add_stack(words)
    }
}
