// SPDX-License-Identifier: GPL-2.0

//! What only the plain stream needs, which is all that OProfile's own daemon can read.
//!
//! The plain stream is the extended one without the records from 0x100 on, and without repeat
//! counts. This file needs no kernel, and is tested on the host.

/// Writes `sample` up to `count` times, with `separator` between the copies.
///
/// The first copy must fit. Returns the numbers of samples and of words that were written.
pub(crate) fn repeat(
    room: &mut [u64],
    sample: [u64; 2],
    separator: Option<[u64; 2]>,
    count: u32,
) -> (u32, usize) {
    let (first, rest) = room.split_at_mut(sample.len());
    first.copy_from_slice(&sample);
    let size = if separator.is_some() { 4 } else { 2 };
    let mut copies = 0;
    for copy in rest.chunks_exact_mut(size).take(count as usize - 1) {
        if let Some(separator) = separator {
            copy[..2].copy_from_slice(&separator);
        }
        copy[size - 2..].copy_from_slice(&sample);
        copies += 1;
    }
    (1 + copies as u32, sample.len() + copies * size)
}
