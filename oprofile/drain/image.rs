// SPDX-License-Identifier: GPL-2.0

//! Naming a mapping in the terms of the stream.

use crate::{
    buffer::{
        stream::Image,
        Writer, //
    },
    history::{
        Context,
        Mapping, //
    },
    stats::Outcome, //
};
use core::ops::Range;
use kext::mapping::Backing;

/// What the stream calls a mapping, and its first address. No sample is older than `oldest`.
#[inline]
pub(super) fn image_of(
    mapping: &Mapping,
    context: &Context,
    oldest: u64,
    writer: &mut Writer<'_>,
) -> Result<(Image, u64), Outcome> {
    let Range { start, end } = mapping.range;
    Ok(match &mapping.backing {
        Backing::File(file, offset) => {
            // A sample has no time of its own, so it may be from either side of that change.
            let is_overwritten = file.contents.changed > oldest.max(context.process.birth);
            let cookie = writer
                .cookie(file, is_overwritten)
                .ok_or(Outcome::NoCookie)?;
            (Image::File(cookie), *offset)
        }
        backing => {
            let image = Image::Anonymous {
                start,
                end,
                vdso: *backing == Backing::Vdso,
                birth: context.process.birth,
            };
            (image, start)
        }
    })
}
