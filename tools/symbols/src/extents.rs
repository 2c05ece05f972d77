// SPDX-License-Identifier: MIT OR Apache-2.0

//! Deciding which symbols are functions, and where each function ends.

use std::{cmp::Reverse, ops::Range};

/// A symbol in a section of code.
#[derive(Clone, Debug, Default)]
pub(crate) struct ElfSymbol<'a> {
    pub name: &'a [u8],
    pub address: u64,
    /// The symbol's size, or 0 if the file gives none.
    pub size: u64,
    /// Whether the symbol's type says that it is a function.
    pub is_function: bool,
    /// Whether the code picks the function that the name stands for, as with `STT_GNU_IFUNC`.
    pub is_resolver: bool,
    pub is_local: bool,
    pub is_weak: bool,
    /// Whether only programs that were linked with an earlier version of the library use the
    /// symbol.
    pub is_old_version: bool,
}

/// The code of one function.
pub(crate) struct Extent<'a> {
    pub addresses: Range<u64>,
    /// Where the next known code begins.
    pub padded_end: u64,
    /// The symbols at the function's start, the longest first. An unnamed function has none.
    pub entries: &'a [ElfSymbol<'a>],
}

/// What a file says about one section of code.
pub(crate) struct SectionSymbols<'a> {
    pub addresses: Range<u64>,
    /// The symbols within `addresses`.
    pub entries: Vec<ElfSymbol<'a>>,
    /// The functions that the unwinding tables describe in the section, sorted by address.
    pub frames: &'a [Range<u64>],
    /// Whether the symbol table seems to have kept its local symbols.
    pub has_locals: bool,
}

impl SectionSymbols<'_> {
    /// The functions in order. They do not overlap.
    pub fn extents(&mut self) -> Vec<Extent<'_>> {
        self.entries
            .sort_by_key(|entry| (entry.address, Reverse(entry.size)));
        let is_complete = self.has_locals && self.names_every_frame();
        let mut extents = Vec::new();
        // Where the last function with a size ends, and the last with a type but no size.
        let (mut sized_end, mut unsized_end) = (0, 0);
        for entries in self.entries.chunk_by(|a, b| a.address == b.address) {
            let ElfSymbol { address, size, .. } = entries[0];
            let addresses = if size > 0 {
                // A symbol within a function gets only what reaches beyond that function.
                let start = address.max(sized_end);
                let end = address.saturating_add(size).min(self.addresses.end);
                (sized_end, unsized_end) = (sized_end.max(end), 0);
                start..end
            } else {
                let frame = self.frame_at(address);
                let is_function = entries.iter().any(|entry| entry.is_function);
                let is_label = match frame {
                    Some(frame) => frame.start < address,
                    None => address < unsized_end && entries.iter().all(|entry| entry.is_local),
                };
                if address < sized_end || is_label && !is_function {
                    continue;
                }
                let end = match frame {
                    Some(frame) => frame.end.min(self.addresses.end),
                    None if is_complete => self.next_frame(address),
                    // Functions that have lost their symbols may follow at any point.
                    None => continue,
                };
                unsized_end = if is_function { end } else { 0 };
                address..end
            };
            if !addresses.is_empty() {
                extents.push(Extent {
                    padded_end: self.next_frame(addresses.end - 1),
                    addresses,
                    entries,
                });
            }
        }
        let mut next = self.addresses.end;
        for extent in extents.iter_mut().rev() {
            extent.addresses.end = extent.addresses.end.min(next);
            extent.padded_end = extent.padded_end.min(next);
            next = extent.addresses.start;
        }
        extents
    }

    fn frames_up_to(&self, address: u64) -> usize {
        self.frames.partition_point(|frame| frame.start <= address)
    }

    fn frame_at(&self, address: u64) -> Option<&Range<u64>> {
        let last = self.frames[..self.frames_up_to(address)].last();
        last.filter(|frame| frame.contains(&address))
    }

    /// Where the first frame after `address` begins, or else the section ends.
    fn next_frame(&self, address: u64) -> u64 {
        let next = self.frames.get(self.frames_up_to(address));
        next.map_or(self.addresses.end, |frame| frame.start)
    }

    /// Whether a symbol touches every frame. A frame without one proves that the table lacks some
    /// functions.
    fn names_every_frame(&self) -> bool {
        let (mut entries, mut reach) = (self.entries.iter().peekable(), 0);
        self.frames.iter().all(|frame| {
            while let Some(entry) = entries.next_if(|entry| entry.address < frame.end) {
                reach = reach.max(entry.address.saturating_add(entry.size.max(1)));
            }
            reach > frame.start
        })
    }
}

/// Adds a function for each of the sorted `frames` that begins outside all `extents`.
pub(crate) fn add_unnamed(extents: &mut Vec<Extent<'_>>, frames: &[Range<u64>], section_end: u64) {
    let mut unnamed = Vec::new();
    for (index, frame) in frames.iter().enumerate() {
        let named = extents.get(extents.partition_point(|it| it.addresses.end <= frame.start));
        let next_named = named.map_or(section_end, |extent| extent.addresses.start);
        let next_frame = frames.get(index + 1).map_or(section_end, |next| next.start);
        let padded_end = next_named.min(next_frame);
        // Linkers leave the frames of discarded functions at address 0.
        if frame.start != 0 && frame.start < padded_end {
            unnamed.push(Extent {
                addresses: frame.start..frame.end.min(padded_end),
                padded_end,
                entries: &[],
            });
        }
    }
    extents.append(&mut unnamed);
    extents.sort_by_key(|extent| extent.addresses.start);
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(390), ..Default::default() })]

        #[test]
        fn functions_never_overlap_and_sized_code_keeps_a_name(
            symbols in prop::collection::vec((0..64u64, prop_oneof![Just(0), 1..80u64], any::<[bool; 2]>()), 0..12),
            frames in prop::collection::btree_map(0..64u64, 1..30u64, 0..5),
            has_locals: bool,
        ) {
            let entry = |&(address, size, [is_function, is_local]): &(u64, u64, [bool; 2])| {
                ElfSymbol { address, size, is_function, is_local, ..ElfSymbol::default() }
            };
            let frames = Vec::from_iter(frames.into_iter().map(|(start, size)| start..start + size));
            let entries = symbols.iter().map(entry).collect();
            let mut code = SectionSymbols { addresses: 0..64, entries, frames: &frames, has_locals };
            let mut extents = code.extents();
            add_unnamed(&mut extents, &frames, 64);
            let mut free = 0;
            for Extent { addresses, padded_end, .. } in &extents {
                prop_assert!(free <= addresses.start && addresses.start < addresses.end);
                prop_assert!((addresses.end..=64).contains(padded_end));
                free = *padded_end;
            }
            for address in 0..64 {
                let owners = symbols.iter().filter(|(start, size, _)| (*start..start + size).contains(&address));
                let found = extents.iter().find(|extent| extent.addresses.contains(&address));
                if let Some(outermost) = owners.map(|(start, ..)| *start).min() {
                    prop_assert_eq!(found.map(|extent| extent.entries[0].address), Some(outermost));
                } else if !has_locals && !frames.iter().any(|frame| frame.contains(&address)) {
                    prop_assert!(found.is_none());
                } else if address != 0 && frames.iter().any(|frame| frame.start == address) {
                    prop_assert!(found.is_some());
                }
            }
        }
    }
}
