// SPDX-License-Identifier: MIT OR Apache-2.0

//! Naming the samples of an arrangement.

use crate::{function_listings, *};
use indexmap::{map::Entry, IndexMap, IndexSet};
use oprofile_report::{
    gaps, progress,
    text::{base_name, printable},
    Arrangement, CallStack, Column, FunctionRef, ImageLoader, ImageLocator, ImageName,
    SelectedFile, SymbolFilter,
};
use oprofile_store::{Account, Books, Class, Header, Machine, Page};
use std::collections::{BTreeMap, HashMap};

/// Has what a [`Document`] needs, and the images that it came from.
#[derive(Default)]
pub struct Builder {
    events: IndexMap<oprofile_store::Event, EventInfo>,
    processes: IndexMap<ImageName, String>,
    images: IndexMap<ImageName, ImageInfo>,
    places: IndexMap<(usize, Option<usize>), (FunctionRef, usize)>,
    /// Each is a function and a key.
    sites: IndexSet<(usize, u64)>,
    /// The counts of the keys are 0.
    samples: BTreeMap<StackSample, u64>,
    books: Vec<HostStats>,
}

impl Builder {
    /// Takes the samples that lie in the functions of `filter`.
    pub fn new(arrangement: &Arrangement, images: &mut ImageLoader, filter: &SymbolFilter) -> Self {
        let (mut builder, mut stacks) = (Self::default(), arrangement.selection.stacks());
        let files = Vec::from_iter(arrangement.files());
        // This tells which images have changed, before any is taken for a caller.
        for (_, file) in progress::over("Reading images", files.iter()) {
            images.of_samples(file);
        }
        for (column, file) in files {
            let stacks = stacks.remove(&file.path).unwrap_or_default();
            builder.add(file, &arrangement.columns[column], stacks, images, filter);
        }
        for (machine, books) in arrangement.selection.machines.values() {
            builder
                .books
                .extend(books.0.iter().map(|account| stats(machine, account)));
        }
        builder
    }

    fn add(
        &mut self,
        file: &SelectedFile,
        column: &Column,
        stacks: HashMap<CallStack, u64>,
        images: &mut ImageLoader,
        filter: &SymbolFilter,
    ) {
        let (code, header) = (images.of_samples(file), &file.samples.header);
        let kind = kind_of(file, column);
        let template = StackSample {
            event: number(self.events.entry(kind.clone()), || event(&kind, header)),
            process: number(self.processes.entry(file.application.clone()), || {
                file.application.to_string()
            }),
            pid: column.tgid.number(),
            tid: column.tid.number(),
            cpu: column.cpu.number(),
            ..StackSample::default()
        };
        // The sample file decides how many there are. What has no stack stands alone.
        let mut stackless: BTreeMap<u64, u64> = file.counts().collect();
        let mut stacks = Vec::from_iter(stacks);
        stacks.sort();
        for ((key, _), count) in &mut stacks {
            let left = stackless.entry(*key).or_default();
            *count = (*count).min(*left);
            *left -= *count;
        }
        let alone = stackless
            .into_iter()
            .map(|(key, count)| ((key, Vec::new()), count));
        let mut allowed = HashMap::new();
        for ((key, callers), count) in stacks.into_iter().chain(alone) {
            let place = FunctionRef::at(&code, key);
            let is_allowed = allowed.entry(place.symbol_index);
            if count == 0 || !*is_allowed.or_insert_with(|| filter.allows(&place)) {
                continue;
            }
            let mut stack = vec![self.site(place, header.is_kernel, key)];
            for caller in callers {
                let place =
                    FunctionRef::at(&images.named(&caller.image, caller.is_kernel), caller.key);
                stack.push(self.site(place, caller.is_kernel, caller.key));
            }
            *self
                .samples
                .entry(StackSample { stack, ..template })
                .or_default() += count;
        }
    }

    fn site(&mut self, place: FunctionRef, is_kernel: bool, key: u64) -> usize {
        let name = &place.image.name;
        let image = number(self.images.entry(name.clone()), || ImageInfo {
            path: name.to_string(),
            build_id: name.build_id().map(ToString::to_string),
            is_kernel,
        });
        let function = number(self.places.entry((image, place.symbol_index)), || {
            (place, image)
        });
        self.sites.insert_full((function, key)).0
    }

    /// Looks up the lines, and the source and assembly of so many of the largest functions.
    pub fn finish(self, listed: usize, locator: &ImageLocator) -> Document {
        let (places, mut events) = (
            Vec::from_iter(self.places.into_values()),
            Vec::from_iter(self.events.into_values()),
        );
        let function = |(place, image): &(FunctionRef, usize)| FunctionInfo {
            name: place.name().into(),
            image: *image,
            start: place.location().map(source_line),
            samples: vec![0; events.len()],
            with_callees: vec![0; events.len()],
            bounds: Vec::new(),
        };
        let mut functions =
            Vec::from_iter(progress::over("Finding functions", places.iter()).map(function));
        let location = |&(function, key): &(usize, u64)| {
            let place = &places[function].0;
            let frame = |(name, location): (_, Option<_>)| SourceFrame {
                name,
                source: location.map(source_line),
            };
            let frames = match place.symbol_index {
                Some(_) => place.frames_of(key),
                // Viewers tell frames apart by their names alone.
                None => vec![(
                    format!("[{}]", base_name(&place.image.name.to_string())),
                    None,
                )],
            };
            let frames = frames.into_iter().map(frame).collect();
            CodeLocation {
                function,
                address: place.address_of(key),
                frames,
            }
        };
        let locations =
            Vec::from_iter(progress::over("Finding lines", self.sites.iter()).map(location));

        let samples = Vec::from_iter(
            self.samples
                .into_iter()
                .map(|(sample, count)| StackSample { count, ..sample }),
        );
        for &StackSample {
            event,
            count,
            ref stack,
            ..
        } in &samples
        {
            let mut passed = Vec::from_iter(stack.iter().map(|site| locations[*site].function));
            events[event].samples += count;
            functions[passed[0]].samples[event] += count;
            // A recursion counts once.
            passed.sort_unstable();
            passed.dedup();
            for function in passed {
                functions[function].with_callees[event] += count;
            }
        }
        let mut document = Document {
            version: VERSION,
            has_stacks: samples.iter().any(|sample| sample.stack.len() > 1),
            events,
            processes: Vec::from_iter(self.processes.into_values()),
            images: Vec::from_iter(self.images.into_values()),
            functions,
            locations,
            samples,
            books: self.books,
            ..Document::default()
        };
        document.listings = function_listings::of_largest(&document, listed, locator, |function| {
            &places[function].0
        });
        document
    }
}

/// The index of an entry, which is made if need be.
fn number<K, V>(entry: Entry<'_, K, V>, make: impl FnOnce() -> V) -> usize {
    let index = entry.index();
    entry.or_insert_with(make);
    index
}

fn source_line(location: oprofile_symbols::SourceLocation) -> SourceLine {
    SourceLine {
        file: printable(location.file.as_bytes()),
        line: location.line,
    }
}

/// The event that the samples of `file` are shown under.
pub(crate) fn kind_of(file: &SelectedFile, column: &Column) -> oprofile_store::Event {
    oprofile_store::Event {
        unit_mask: column.unit_mask.number().unwrap_or(0),
        ..file.name.event.clone()
    }
}

pub(crate) fn event(event: &oprofile_store::Event, header: &Header) -> EventInfo {
    let (unit, per_microsecond) = match &*event.name {
        oprofile_store::Event::TIMER => ("nanoseconds", 1000.0),
        oprofile_store::Event::HARDWARE => ("cycles", header.mhz),
        _ => ("events", 0.0),
    };
    EventInfo {
        name: title(event),
        interval: event.count,
        unit,
        nanoseconds: Some(event.count as f64 * 1000.0 / per_microsecond)
            .filter(|time| time.is_normal() && *time > 0.0),
        ..EventInfo::default()
    }
}

fn title(event: &oprofile_store::Event) -> String {
    let title = printable(event.title().as_bytes());
    match event.unit_mask {
        // A name with a colon has its mask.
        mask if mask == 0 || title.contains(':') => title,
        mask => format!("{title}:{mask:#x}"),
    }
}

fn stats(machine: &Machine, account: &Account) -> HostStats {
    let cpu = |(&cpu, page): (&u64, &Page)| {
        let causes = |class| {
            let counts = page
                .counts
                .iter()
                .filter(|(name, _)| Class::of(name) == class);
            counts
                .map(|(name, count)| (printable(name.as_bytes()), *count))
                .collect()
        };
        CpuStats {
            cpu,
            seconds: page.sampled_ns as f64 / 1e9,
            taken: page.taken(),
            recorded: page.total(Class::Recorded),
            idle: page.total(Class::Idle),
            unsampled: account.unsampled_waits(page),
            filtered: page.total(Class::Filtered),
            lost: page.total(Class::Lost),
            losses: causes(Class::Lost),
            incidents: causes(Class::Incident),
        }
    };
    HostStats {
        host: printable(machine.host.as_bytes()),
        machine: printable(machine.model.as_bytes()),
        kernel: printable(machine.kernel.as_bytes()),
        event: title(&account.as_event()),
        begin_ms: account.begin_ns.map(|ns| ns / 1_000_000),
        end_ms: account.end_ns.map(|ns| ns / 1_000_000),
        cpus: account.cpus.iter().map(cpu).collect(),
        gaps: gaps::of_books(&Books(vec![account.clone()])),
    }
}
