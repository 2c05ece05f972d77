// SPDX-License-Identifier: GPL-2.0

//! From a sample in a queue to all that the stream says of it.

use super::{
    image::image_of,
    moves::Moves, //
};
use crate::{
    buffer::{
        stream::{
            self,
            Image, //
        },
        Writer, //
    },
    history::{
        Context,
        Snapshot, //
    },
    stats::Outcome, //
};
use core::ops::Range;
use kernel::{
    bitfield,
    cpu::CpuId,
    prelude::*, //
};

bitfield! {
    /// All about a sample but its address.
    pub(super) struct Origin(u32) {
        /// An index into the drain's contexts.
        7:0 context;
        8:8 kernel => bool;
        9:9 guest => bool;
        /// Is always set, because the table takes 0 for an empty slot.
        10:10 present => bool;
        /// An index into the drain's sources.
        31:16 event;
    }
}

/// What holds for the samples of one drain.
pub(super) struct Resolver<'a> {
    pub(super) cpu: CpuId,
    /// No sample is older than this time, in nanoseconds since the boot.
    pub(super) oldest: u64,
    pub(super) sources: &'a [stream::SourceInfo],
    /// The times between which the samples at hand were taken.
    pub(super) time: Range<u64>,
    pub(super) moves: &'a Moves,
    /// The contexts that origins refer to.
    pub(super) contexts: &'a mut KVec<Context>,
}

impl<'a> Resolver<'a> {
    pub(super) fn context(&self, origin: Origin) -> Option<&Context> {
        self.contexts.get(usize::from(u8::from(origin.context())))
    }

    /// Finds the image that an address lies in and the range of that, or why the sample is lost.
    pub(super) fn resolve(
        &self,
        writer: &mut Writer<'_>,
        origin: Origin,
        address: u64,
    ) -> Result<(stream::ResolvedSample<'a>, Range<u64>), Outcome> {
        if address == stream::ESCAPE {
            return Err(Outcome::Invalid);
        }
        let context = self.context(origin).ok_or(Outcome::NoSpace)?;
        if !context.is_wanted.ok_or(Outcome::NoSpace)? {
            return Err(Outcome::Filtered);
        }
        let space = context.space.as_ref();
        let mut range = Snapshot::WHOLE;
        let (image, address) = if origin.guest() {
            // OProfile's own daemon would take its address for the host's.
            if !writer.is_extended() {
                return Err(Outcome::Guest);
            }
            (
                Image::Guest {
                    user: !origin.kernel(),
                },
                address,
            )
        } else if origin.kernel() {
            (Image::Kernel, address)
        } else {
            let mapping = space.ok_or(Outcome::NoSpace)?.mapping_at(address);
            let mapping = mapping.ok_or(Outcome::NoMapping)?;
            range = space.map_or(0..0, |space| space.extent_of(mapping, address));
            let (image, first) = image_of(mapping, context, self.oldest, writer)?;
            (image, first.wrapping_add(address - mapping.range.start))
        };
        let executable = space.and_then(|space| space.executable());
        let names = &context.names;
        let middle = self.time.start + (self.time.end - self.time.start) / 2;
        let sample = stream::ResolvedSample {
            source: (self.sources.get(usize::from(u16::from(origin.event()))))
                .ok_or(Outcome::Invalid)?,
            cpu: self.cpu.as_u32(),
            task: stream::TaskInfo {
                tid: context.tid,
                tgid: context.process.tgid,
                executable: executable
                    .and_then(|file| writer.cookie(file, false))
                    .unwrap_or(0),
            },
            names: stream::TaskNames {
                birth: context.process.birth,
                cgroup: names.cgroup.as_ref().map_or(0, |it| writer.cgroup(it)),
                is_before_move: (self.moves).has_moved(context.process.tgid, middle, names.time_ns),
                thread: names.thread,
                process: names.process,
            },
            time: [self.time.start, self.time.end],
            image,
            address,
        };
        Ok((sample, range))
    }
}
