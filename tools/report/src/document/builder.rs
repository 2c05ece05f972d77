// SPDX-License-Identifier: MIT OR Apache-2.0

//! Filling a [`Document`] from the sample files and stacks of an arrangement.

use super::{event_of, host_stats::host_stats, listings, *};
use crate::{
    functions::FunctionAggregator,
    progress,
    text::{base_name, printable},
    Arrangement, CallStack, Column, FunctionRef, FunctionRow, ImageLoader, ImageName, SelectedFile,
    SymbolFilter,
};
use indexmap::{map::Entry, IndexMap, IndexSet};
use oprofile_store::Event;
use oprofile_symbols::SourceLocation;
use std::collections::{BTreeMap, HashMap};

impl Document {
    /// Takes the samples that lie in the functions of `filter`.
    ///
    /// The `listed` largest functions of each event also get their source and assembly.
    pub fn new(
        arrangement: &Arrangement,
        images: &mut ImageLoader,
        filter: &SymbolFilter,
        listed: usize,
    ) -> Self {
        let selection = &arrangement.selection;
        let (mut stacks, files) = (selection.stacks(), Vec::from_iter(arrangement.files()));
        // Find out which images have changed before any of them names a caller.
        for (_, file) in progress::over("Reading images", files.iter()) {
            images.of_samples(file);
        }
        let mut builder = DocumentBuilder {
            images,
            filter,
            events: IndexMap::new(),
            processes: IndexSet::new(),
            functions: FunctionAggregator::new(false),
            locations: IndexSet::new(),
            samples: BTreeMap::new(),
        };
        for (column, file) in files {
            let stacks = stacks.remove(&file.path).unwrap_or_default();
            builder.add_file(file, &arrangement.columns[column], stacks);
        }

        let (mut document, rows) = builder.finish();
        for (machine, books) in selection.machines.values() {
            let stats = books
                .0
                .iter()
                .map(|source_stats| host_stats(machine, source_stats));
            document.books.extend(stats);
        }
        document.listings = listings::of_largest(&document, listed, &selection.locator, &rows);
        document
    }
}

/// Numbers the parts of a document in the order in which samples first refer to them.
struct DocumentBuilder<'a> {
    images: &'a mut ImageLoader,
    filter: &'a SymbolFilter,
    events: IndexMap<Event, EventInfo>,
    processes: IndexSet<ImageName>,
    /// A row's index is its function's index in the document, and a column is an event's index.
    functions: FunctionAggregator,
    /// Each location is a function's index and a key.
    locations: IndexSet<(usize, u64)>,
    /// The count of each distinct sample. The `count` field of the keys is 0.
    samples: BTreeMap<StackSample, u64>,
}

impl DocumentBuilder<'_> {
    fn add_file(&mut self, file: &SelectedFile, column: &Column, stacks: HashMap<CallStack, u64>) {
        let (sampled, event) = (self.images.of_samples(file), event_of(file, column));
        let template = StackSample {
            event: index_of(self.events.entry(event.clone()), || {
                EventInfo::new(&event, &file.samples.header)
            }),
            process: self.processes.insert_full(file.application.clone()).0,
            pid: column.tgid.number(),
            tid: column.tid.number(),
            cpu: column.cpu.number(),
            ..StackSample::default()
        };
        let mut allowed = HashMap::new();
        for ((key, callers), count) in stacks_of(file, stacks) {
            let function = FunctionRef::at(&sampled, key);
            let is_allowed = allowed.entry(function.symbol_index);
            if !*is_allowed.or_insert_with(|| self.filter.allows(&function)) {
                continue;
            }
            let (own_row, mut caller_rows) = (self.functions.row_index(function), Vec::new());
            let mut stack = vec![self.locations.insert_full((own_row, key)).0];
            for caller in callers {
                let image = self.images.named(&caller.image, caller.is_kernel);
                let row = self
                    .functions
                    .row_index(FunctionRef::at(&image, caller.key));
                stack.push(self.locations.insert_full((row, caller.key)).0);
                caller_rows.push(row);
            }
            self.functions
                .add_stack(template.event, own_row, caller_rows, count);
            *self
                .samples
                .entry(StackSample { stack, ..template })
                .or_default() += count;
        }
    }

    /// Looks up names and lines. Also returns the row of each of the document's functions.
    fn finish(self) -> (Document, Vec<FunctionRow>) {
        let rows = self.functions.into_rows();
        let mut events = Vec::from_iter(self.events.into_values());
        for (index, event) in events.iter_mut().enumerate() {
            event.samples = rows.iter().map(|row| row.counts.get(index)).sum();
        }
        let mut images = IndexMap::new();
        let functions = progress::over("Finding functions", rows.iter()).map(|row| {
            let image = &row.function.image;
            let image = index_of(images.entry(&image.name), || ImageInfo {
                path: image.name.to_string(),
                build_id: image.name.build_id().map(ToString::to_string),
                is_kernel: image.is_kernel,
            });
            function_info(row, image, events.len())
        });
        let functions = functions.collect();
        let locations = progress::over("Finding lines", self.locations.iter())
            .map(|&(index, key)| code_location(index, &rows[index].function, key));
        let samples = self.samples.into_iter();
        let samples =
            Vec::from_iter(samples.map(|(sample, count)| StackSample { count, ..sample }));
        let document = Document {
            version: VERSION,
            has_stacks: samples.iter().any(|sample| sample.stack.len() > 1),
            events,
            processes: self.processes.iter().map(ToString::to_string).collect(),
            images: images.into_values().collect(),
            functions,
            locations: locations.collect(),
            samples,
            ..Document::default()
        };
        (document, rows)
    }
}

/// All samples of `file`, each with its callers if `stacks` has them.
///
/// The sample file decides how many samples there are: a stack never adds to that number.
fn stacks_of(
    file: &SelectedFile,
    stacks: HashMap<CallStack, u64>,
) -> impl Iterator<Item = (CallStack, u64)> {
    let mut stackless: BTreeMap<u64, u64> = file.counts().collect();
    let mut stacks = Vec::from_iter(stacks);
    stacks.sort();
    for ((key, _), count) in &mut stacks {
        let left = stackless.entry(*key).or_default();
        *count = (*count).min(*left);
        *left -= *count;
    }
    let stackless = stackless
        .into_iter()
        .map(|(key, count)| ((key, Vec::new()), count));
    stacks
        .into_iter()
        .chain(stackless)
        .filter(|(_, count)| *count > 0)
}

fn function_info(row: &FunctionRow, image: usize, events: usize) -> FunctionInfo {
    let with_callees = |event| row.counts.get(event) + row.callee_counts.get(event);
    FunctionInfo {
        name: row.function.name().into(),
        image,
        start: row.function.location().map(source_line),
        samples: (0..events).map(|event| row.counts.get(event)).collect(),
        with_callees: (0..events).map(with_callees).collect(),
        bounds: Vec::new(),
    }
}

fn code_location(index: usize, function: &FunctionRef, key: u64) -> CodeLocation {
    let frames = match function.symbol_index {
        Some(_) => function.frames_of(key),
        // Viewers tell frames apart by their names alone, so unnamed code goes by its image.
        None => vec![(
            format!("[{}]", base_name(&function.image.name.to_string())),
            None,
        )],
    };
    let frame = |(name, location): (_, Option<_>)| SourceFrame {
        name,
        source: location.map(source_line),
    };
    CodeLocation {
        function: index,
        address: function.address_of(key),
        frames: frames.into_iter().map(frame).collect(),
    }
}

/// The index of a map's entry, which is made if it is missing.
fn index_of<K, V>(entry: Entry<'_, K, V>, make: impl FnOnce() -> V) -> usize {
    let index = entry.index();
    entry.or_insert_with(make);
    index
}

fn source_line(location: SourceLocation) -> SourceLine {
    SourceLine {
        file: printable(location.file.as_bytes()),
        line: location.line,
    }
}
