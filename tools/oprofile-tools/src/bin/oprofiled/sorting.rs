// SPDX-License-Identifier: MIT OR Apache-2.0

//! Counting the samples of a read, by the file that they belong in.

use crate::{
    accounts,
    arguments::Separation,
    events::Events,
    log::{log, Totals, Verbosity},
    naming::FileId,
    places::Places,
    stacks::StackCounts,
    unwinding::{Site, Unwinder},
};
use foldhash::HashMap;
use oprofile_store::{Books, Page};
use oprofile_stream::{Decoder, Image, Item, Sample, Stack};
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
    /// The keys of all those.
    pub addresses: usize,
    pub stacks: StackCounts,
    /// Of the samples that belong in none.
    pub books: Books,
}

pub struct Sorter<'a> {
    pub places: &'a mut Places,
    pub unwinder: &'a mut Unwinder,
    pub events: &'a Events,
    pub separation: Separation,
    pub verbosity: &'a Verbosity,
    pub totals: &'a mut Totals,
    pub sorted: &'a mut Sorted,
}

impl Sorter<'_> {
    pub fn sort(mut self, mut items: Decoder<'_>) {
        let before = self.totals.samples;
        let (mut last, mut callers) = (None, Vec::new());
        while let Some(item) = items.next() {
            match &item {
                Ok(Item::Sample(caller)) if caller.callee.is_some() => {
                    callers.push((caller.image, caller.address));
                    continue;
                }
                Ok(Item::Stack(stack)) => self.unwind(last.as_ref(), stack, &mut callers),
                _ => {}
            }
            self.sort_trace(last.as_ref(), &mut callers);
            if !matches!(item, Ok(Item::Sample(_) | Item::Stack(_))) {
                self.verbosity.log(Topic::Module, format_args!("{item:x?}"));
            }
            let modules = &mut self.places.modules;
            match item {
                Ok(Item::Sample(sample)) => self.sort_run(last.insert(sample), &mut items),
                Ok(Item::Stack(_)) => {}
                Ok(Item::ModuleIn { name, code }) => modules.add(LoadedModule { name, code }),
                Ok(Item::ModuleOut(start)) => modules.remove(start),
                Ok(Item::ModulesChanged) => modules.doubt_all(),
                Err(error) => log(format_args!("the rest of a read is lost: {error}")),
            }
        }
        self.sort_trace(last.as_ref(), &mut callers);
        self.totals.reads += 1;
        let samples = self.totals.samples - before;
        self.verbosity
            .log(Topic::Misc, format_args!("Read {samples} samples."));
    }

    fn unwind(&mut self, sample: Option<&Sample>, stack: &Stack, callers: &mut Vec<Site>) {
        let Some((sample, source)) = sample.and_then(|sample| Some((sample, sample.source?)))
        else {
            return;
        };
        if !self.unwinder.complete(sample, stack, callers, self.places) {
            let page = accounts::page(&mut self.sorted.books, self.events, source, sample.cpu);
            page.count(Page::CUT_SHORT, 1);
        }
    }

    /// Counts the `callers` of a sample, in pairs and as a whole, and takes them away.
    fn sort_trace(&mut self, sample: Option<&Sample>, callers: &mut Vec<Site>) {
        let Some(sample) = sample.filter(|_| !callers.is_empty()) else {
            return;
        };
        let (mut callee, mut sites) = ((sample.image, sample.address), Vec::new());
        for (image, address) in callers.drain(..) {
            let arc = Sample {
                image,
                address,
                callee: Some(callee),
                ..*sample
            };
            self.verbosity.log(Topic::Arcs, format_args!("{arc:x?}"));
            let Some((file, key)) = FileId::of(&arc, self.places, self.separation) else {
                break;
            };
            let count = self
                .sorted
                .files
                .entry(file)
                .or_default()
                .counts
                .entry(key)
                .or_default();
            self.sorted.addresses += usize::from(*count == 0);
            *count += 1;
            sites.extend(self.places.find(image, address, sample.task));
            callee = (image, address);
        }
        if let Some((file, key)) = FileId::of(sample, self.places, self.separation) {
            self.sorted.stacks.add(file, (key, sites));
        }
    }

    /// Counts `first`, and those of `rest` that follow it into the same file.
    fn sort_run(&mut self, first: &Sample, rest: &mut Decoder<'_>) {
        let mut samples = first.count;
        self.verbosity
            .log(Topic::Samples, format_args!("{first:x?}"));
        if let Some((file, key)) = FileId::of(first, self.places, self.separation) {
            let batch = self.sorted.files.entry(file).or_default();
            let known = batch.counts.len();
            *batch.counts.entry(key).or_default() += first.count;

            let extent = match self.verbosity.wants(Topic::Samples) {
                true => 0..0,
                false => self.places.extent(first.image, first.address),
            };
            let shift = key.wrapping_sub(first.address);
            while let Some((address, count)) = rest.next_similar(&extent) {
                *batch.counts.entry(address.wrapping_add(shift)).or_default() += count;
                samples += count;
            }
            *batch.samples_by_cpu.entry(first.cpu).or_default() += samples;
            self.sorted.addresses += batch.counts.len() - known;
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
