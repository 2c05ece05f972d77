// SPDX-License-Identifier: MIT OR Apache-2.0

//! Counting the samples of a read, by the file that they belong in.

use crate::{
    accounts,
    arguments::Separation,
    buffer::EventBuffer,
    events::Events,
    log::{log, Totals, Verbosity},
    naming::FileId,
    places::Places,
};
use foldhash::HashMap;
use oprofile_store::{Books, Page};
use oprofile_stream::{Decoder, Image, Item, Sample};
use oprofile_symbols::LoadedModule;
use oprofile_tools::daemon::Topic;

/// What there is for one file.
#[derive(Default)]
pub struct Batch {
    pub counts: HashMap<u64, u64>,
    /// Arcs are no samples, and are not in here.
    pub samples_by_cpu: HashMap<u64, u64>,
}

#[derive(Default)]
pub struct Sorted {
    pub files: HashMap<FileId, Batch>,
    /// Of the samples that belong in none.
    pub books: Books,
}

pub struct Sorter<'a> {
    pub places: &'a mut Places,
    pub events: &'a Events,
    pub separation: Separation,
    pub verbosity: &'a Verbosity,
    pub totals: &'a mut Totals,
    pub sorted: &'a mut Sorted,
}

impl Sorter<'_> {
    pub fn sort(mut self, buffer: &EventBuffer) {
        let (mut items, before) = (buffer.items(), self.totals.samples);
        self.places.modules.begin_read();
        while let Some(item) = items.next() {
            if !matches!(item, Ok(Item::Sample(_))) {
                self.verbosity.log(Topic::Module, format_args!("{item:x?}"));
            }
            let modules = &mut self.places.modules;
            match item {
                Ok(Item::Sample(sample)) => self.sort_run(&sample, &mut items),
                Ok(Item::ModuleIn { name, code }) => modules.add(LoadedModule { name, code }),
                Ok(Item::ModuleOut(start)) => modules.remove(start),
                Ok(Item::ModulesChanged) => modules.doubt_all(),
                Err(error) => log(format_args!("the rest of a read is lost: {error}")),
            }
        }
        self.places.modules.confirm(buffer);
        self.totals.reads += 1;
        let samples = self.totals.samples - before;
        self.verbosity
            .log(Topic::Misc, format_args!("Read {samples} samples."));
    }

    /// Counts `first`, and those of `rest` that follow it into the same file.
    fn sort_run(&mut self, first: &Sample, rest: &mut Decoder<'_>) {
        let (topic, mut samples) = match first.callee {
            Some(_) => (Topic::Arcs, 0),
            None => (Topic::Samples, first.count),
        };
        self.verbosity.log(topic, format_args!("{first:x?}"));
        if let Some((file, key)) = FileId::of(first, self.places, self.separation) {
            let batch = self.sorted.files.entry(file).or_default();
            *batch.counts.entry(key).or_default() += first.count;

            let extent = match self.verbosity.wants(topic) {
                true => 0..0,
                false => self.places.extent(first.image, first.address),
            };
            let shift = key.wrapping_sub(first.address);
            while let Some((address, count)) = rest.next_similar(&extent) {
                *batch.counts.entry(address.wrapping_add(shift)).or_default() += count;
                samples += count;
            }
            *batch.samples_by_cpu.entry(first.cpu).or_default() += samples;
        } else if let Some(source) = first.source {
            let page = accounts::page(&mut self.sorted.books, self.events, source, first.cpu);
            page.count(Page::UNWRITTEN, samples);
        }
        self.totals.samples += samples;
        if first.image == Image::Kernel {
            self.totals.kernel += samples;
        }
    }
}
