// SPDX-License-Identifier: GPL-2.0

//! The order in which a read joins the lanes. This file needs no kernel, and is tested on the host.
//!
//! A record about a module has to follow all earlier samples, and to precede all later ones. So
//! every lane is cut at that moment, and a read has the first piece of each lane, then the second
//! piece of each, and so on. The record begins a piece of the first lane.

use core::ops::Range;

/// The most cuts between two reads.
const MAX_CUTS: usize = 256;

/// Where the pieces of one lane end.
#[derive(Clone, Copy)]
pub(crate) struct Cuts {
    /// The last entry is for the read's own cut.
    ends: [u32; MAX_CUTS + 1],
    count: usize,
}

impl Cuts {
    pub(crate) const NONE: Self = Self {
        ends: [0; MAX_CUTS + 1],
        count: 0,
    };

    /// Whether there can be a further cut before the read's.
    pub(crate) fn has_room(&self) -> bool {
        self.count < MAX_CUTS
    }

    /// Whether it is time for a read.
    pub(crate) fn is_filling(&self) -> bool {
        self.count >= MAX_CUTS / 2
    }

    /// Ends a piece after so many words of the lane.
    pub(crate) fn add(&mut self, length: usize) {
        if let Some(end) = self.ends.get_mut(self.count) {
            (*end, self.count) = (length as u32, self.count + 1);
        }
    }

    pub(crate) fn clear(&mut self) {
        self.count = 0;
    }

    fn piece(&self, number: usize) -> Option<Range<usize>> {
        let ends = self.ends.get(..self.count)?;
        let start = number.checked_sub(1).and_then(|before| ends.get(before));
        Some(start.map_or(0, |start| *start as usize)..*ends.get(number)? as usize)
    }
}

/// The pieces of the `lanes`, in the order in which they are read.
pub(crate) fn pieces<'a>(
    lanes: impl Iterator<Item = (&'a [u64], &'a Cuts)> + Clone,
) -> impl Iterator<Item = &'a [u64]> {
    let count = lanes.clone().map(|(_, cuts)| cuts.count).max();
    (0..count.unwrap_or(0)).flat_map(move |number| {
        (lanes.clone()).filter_map(move |(words, cuts)| words.get(cuts.piece(number)?))
    })
}
