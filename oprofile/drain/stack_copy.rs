// SPDX-License-Identifier: GPL-2.0

//! Passing on a program's stack, with the mappings that the reader needs to unwind it.

use super::image::image_of;
use crate::{
    buffer::{
        stream::{
            SpaceName,
            STACK_HEAD, //
        },
        Writer, //
    },
    history::{
        Context,
        Mapping,
        SpaceView, //
    },
    uapi::OPROFILE_MAX_SPACE_MAPPINGS, //
};
use kernel::sync::atomic::{
    Atomic,
    Relaxed, //
};
use kext::stack::without_signature;

kernel::static_assert!(STACK_HEAD == kext::stack::HEAD_WORDS);

/// The most mappings that are picked out for one stack. Those nearest to the sample come first,
/// and the unwinding ends at one that is left out.
const MAX_PICKED: usize = 32;
const KNOWN_GAPS: usize = 4;

/// Returns `false` if there is a `stack`, and it has not reached the event buffer.
pub(super) fn pass_on(
    stack: &[Atomic<u64>],
    context: &Context,
    oldest: u64,
    writer: &mut Writer<'_>,
) -> bool {
    let Some(space) = context.space.as_ref().filter(|_| !stack.is_empty()) else {
        return stack.is_empty();
    };
    let tell = |mapping: &Mapping, writer: &mut Writer<'_>| {
        let image = image_of(mapping, context, oldest, writer).ok();
        image.is_none_or(|(image, offset)| {
            writer.add_stack_code(mapping.range.clone(), image, offset)
        })
    };
    let is_told = name_space(space, context.process.birth, writer, tell)
        .unwrap_or_else(|| pick_mappings(stack, space, |mapping| tell(mapping, writer)));
    is_told && writer.add_stack(stack)
}

/// Names the whole address space, whose mappings each read tells once. Returns whether that has
/// fitted, or `None` if this space or this reader does not allow it.
fn name_space(
    space: &SpaceView,
    birth: u64,
    writer: &mut Writer<'_>,
    tell: impl Fn(&Mapping, &mut Writer<'_>) -> bool,
) -> Option<bool> {
    let listing = || space.listing(OPROFILE_MAX_SPACE_MAPPINGS as usize);
    let (serial, mut mappings) = listing()?;
    let name = SpaceName { serial, birth };
    if !writer.has_told_space(name)? {
        // What a file that has been written to stands for depends on the sample's time.
        let is_settled = |it: &Mapping| it.file().is_none_or(|file| file.contents.changed <= birth);
        listing()?.1.all(is_settled).then_some(())?;
        if !mappings.all(|mapping| tell(mapping, writer)) {
            return Some(false);
        }
    }
    Some(writer.add_space(name))
}

/// Tells of the mappings that a word of `stack` points into, until that fails.
fn pick_mappings(
    stack: &[Atomic<u64>],
    space: &SpaceView,
    mut tell: impl FnMut(&Mapping) -> bool,
) -> bool {
    // Any word may be a return address. Most lie in a few gaps between the mappings: those of
    // small numbers, of the heap and of the stack.
    let (mut gaps, mut oldest_gap) = ([const { 0..0 }; KNOWN_GAPS], 0);
    let words = stack.iter().map(|word| word.load(Relaxed));
    let mappings = words.filter(|word| *word != 0).filter_map(|word| {
        let address = without_signature(word).min(u64::MAX - 1);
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
    let (mut told, mut count) = ([0; MAX_PICKED], 0);
    for mapping in mappings {
        if count == MAX_PICKED {
            break;
        }
        if !told[..count].contains(&mapping.range.start) {
            told[count] = mapping.range.start;
            count += 1;
            if !tell(mapping) {
                return false;
            }
        }
    }
    true
}
