// SPDX-License-Identifier: MIT OR Apache-2.0

//! Filling a [`Document`] from the samples of an arrangement.

use super::{
    event_of,
    host_stats::host_stats,
    listings,
    sums::{Owner, Sums},
    threads::Threads,
    times::Times,
    *,
};
use crate::{
    functions::FunctionAggregator,
    logged::{FileFinder, SelectedSegment},
    progress,
    text::printable,
    Arrangement, FunctionRef, FunctionRow, ImageLoader, Merge, SampledImage, Selection,
    SymbolFilter,
};
use foldhash::{fast::RandomState, HashMap};
use indexmap::{map::Entry, IndexMap, IndexSet};
use oprofile_store::{log::Node, Event};
use oprofile_symbols::SourceLocation;
use std::{iter, rc::Rc};

impl Document {
    /// Takes the samples that lie in the functions of `filter`.
    pub fn new(
        arrangement: &Arrangement,
        images: &mut ImageLoader,
        filter: &SymbolFilter,
        contents: Contents,
    ) -> Self {
        let selection = &arrangement.selection;
        let steps = contents.steps * u64::from(!arrangement.merges(Merge::Time));
        let has_threads = contents.threads && !arrangement.merges(Merge::All);
        let mut builder = DocumentBuilder {
            selection,
            images,
            filter,
            has_cpus: has_threads && contents.most_with_cpus > 0 && !arrangement.merges(Merge::Cpu),
            has_programs: has_threads && !arrangement.merges(Merge::Lib),
            files: vec![None; selection.files.len()],
            events: IndexMap::new(),
            processes: IndexSet::default(),
            threads: has_threads.then(|| Threads::new(arrangement)),
            functions: FunctionAggregator::new(false),
            rows: HashMap::default(),
            locations: IndexSet::default(),
            stacks: IndexSet::default(),
            samples: Sums::default(),
            times: Times::new(selection, steps),
        };
        // Find out which images have changed before any of them names a caller.
        let files = Vec::from_iter(arrangement.file_indices());
        for (column, index) in progress::over("Reading images", files.into_iter()) {
            let file = &selection.files[index];
            let event = event_of(file, &arrangement.columns[column]);
            let info = || EventInfo::new(&event, file, selection);
            let event = index_of(builder.events.entry(event.clone()), info);
            builder.files[index] = Some((event as u32, builder.images.of_samples(file)));
        }
        selection.visit(|part, finder| {
            builder.add(part, finder);
            if builder.has_cpus && builder.samples.len() > contents.most_with_cpus {
                log::warn!(
                    "there are too many samples to tell their CPUs apart; choose one with cpu:"
                );
                builder.merge_cpus();
            }
        });
        let (mut document, rows) = builder.finish();
        for (machine, books) in selection.machines.values() {
            let stats = books
                .0
                .iter()
                .map(|source_stats| host_stats(machine, source_stats));
            document.books.extend(stats);
        }
        let listed = contents.listed_functions;
        document.listings = listings::of_largest(&document, listed, &selection.locator, &rows);
        document
    }
}

/// Numbers the parts of a document in the order in which samples first refer to them.
struct DocumentBuilder<'a> {
    selection: &'a Selection,
    images: &'a mut ImageLoader,
    filter: &'a SymbolFilter,
    has_cpus: bool,
    /// Whether a library's samples go to the program of their thread, though their file names none.
    has_programs: bool,
    /// The event's index and the image of each file.
    files: Vec<Option<(u32, SampledImage)>>,
    events: IndexMap<Event, EventInfo>,
    processes: IndexSet<String, RandomState>,
    threads: Option<Threads>,
    /// A row's index is its function's index in the document, and a column is an event's index.
    functions: FunctionAggregator,
    /// By the address in memory of an image, and the index of a symbol.
    rows: HashMap<(usize, Option<usize>), KnownFunction>,
    /// Each location is a function's index and a key.
    locations: IndexSet<(usize, u64), RandomState>,
    /// Each stack is a location's index, and that of the stack of its callers.
    stacks: IndexSet<(u32, Option<u32>), RandomState>,
    samples: Sums,
    times: Option<Times>,
}

/// What has been found out about a function so far.
#[derive(Default)]
struct KnownFunction {
    row: Option<usize>,
    is_wanted: Option<bool>,
}

/// What the nodes of one segment have become. The outer `None` stands for a node that has yet to be looked at.
struct NodeStacks {
    /// The stack of each node as that of samples, if those are wanted.
    of_samples: Vec<Option<Option<u32>>>,
    /// The stack of each node as that of a call, if its image is known.
    of_calls: Vec<Option<Option<u32>>>,
    /// The image of each place that has been needed for a call.
    images: HashMap<u32, Option<SampledImage>>,
}

impl DocumentBuilder<'_> {
    fn add(&mut self, part: &SelectedSegment<'_>, finder: &mut FileFinder<'_, '_>) {
        let segment = part.segment;
        let mut stacks = NodeStacks {
            of_samples: vec![None; segment.nodes.len()],
            of_calls: vec![None; segment.nodes.len()],
            images: HashMap::default(),
        };
        let (mut threads, mut processes) = (vec![None; segment.threads.len()], HashMap::default());
        for run in &part.runs {
            let (own, mut sum) = (&segment.threads[run.origin.thread as usize], 0u64);
            let times = self.times.as_mut().filter(|_| part.has_times);
            let step = times.map(|times| times.step_of(run.time));
            let mut last = None;
            finder.read(run, |file, node, count| {
                let Some((event, stack)) = self.stack_of(part, file, node, &mut stacks) else {
                    return;
                };
                let known = last.filter(|(last_file, _)| *last_file == file);
                let (_, owner) = *last.insert(known.unwrap_or_else(|| {
                    let owner = Owner {
                        event,
                        process: *(processes.entry((file, run.origin.thread)))
                            .or_insert_with(|| self.process_of(file, &own.program)),
                        thread: *threads[run.origin.thread as usize]
                            .get_or_insert_with(|| Some(self.threads.as_mut()?.index(own)? as u32)),
                        cpu: run.origin.cpu.filter(|_| self.has_cpus),
                    };
                    (file, self.samples.index_of(owner))
                }));
                let sample = self.samples.add(owner, stack, count);
                if let Some((times, step)) = self.times.as_mut().zip(step) {
                    times.add(sample, step, count);
                }
                sum = sum.saturating_add(count);
            });
            if let Some(times) = self.times.as_mut().filter(|_| part.has_times) {
                times.exactness.add(run.time, sum);
            }
        }
    }

    fn merge_cpus(&mut self) {
        self.has_cpus = false;
        let indices = self.samples.merge_cpus();
        if let Some(times) = &mut self.times {
            times.renumber(&indices);
        }
    }

    fn process_of(&mut self, file: usize, program: &[u8]) -> u32 {
        let file = &self.selection.files[file];
        let is_known = program.is_empty()
            || file.is_dependent()
            || file.image.origin().as_path().as_os_str().as_encoded_bytes() == program;
        let path = match self.has_programs && !is_known {
            true => printable(program),
            false => file.application.to_string(),
        };
        self.processes.insert_full(path).0 as u32
    }

    /// The event and the stack of samples of a `node` in a `file`, unless they are not wanted.
    #[inline]
    fn stack_of(
        &mut self,
        part: &SelectedSegment<'_>,
        file: usize,
        node: u32,
        stacks: &mut NodeStacks,
    ) -> Option<(u32, u32)> {
        let event = self.files[file].as_ref()?.0;
        if stacks.of_samples[node as usize].is_none() {
            let Node { caller, key, .. } = part.segment.nodes[node as usize];
            let (sampled, key) = (
                self.files[file].clone()?.1,
                self.selection.files[file].key_of(key),
            );
            let stack = self.row_of(&sampled, key, true).map(|row| {
                let callers = caller.and_then(|caller| self.stack_of_call(part, caller, stacks));
                self.stack(row, key, callers)
            });
            stacks.of_samples[node as usize] = Some(stack);
        }
        Some((event, stacks.of_samples[node as usize]??))
    }

    /// A stack ends at a call whose image is not known.
    fn stack_of_call(
        &mut self,
        part: &SelectedSegment<'_>,
        node: u32,
        stacks: &mut NodeStacks,
    ) -> Option<u32> {
        let nodes = &part.segment.nodes;
        let chain = iter::successors(Some(node), |node| nodes[*node as usize].caller);
        let missing =
            Vec::from_iter(chain.take_while(|it| stacks.of_calls[*it as usize].is_none()));
        for index in missing.into_iter().rev() {
            let Node { caller, place, key } = nodes[index as usize];
            let image = stacks.images.entry(place).or_insert_with(|| {
                let place = &part.segment.places[place as usize];
                let name = self
                    .selection
                    .callers
                    .get(&(part.profile, place.image.clone()))?;
                Some(self.images.named(name, place.is_kernel))
            });
            let row = image
                .as_ref()
                .and_then(|image| self.row_of(image, key, false));
            let callers = caller.and_then(|caller| stacks.of_calls[caller as usize]?);
            stacks.of_calls[index as usize] = Some(row.map(|row| self.stack(row, key, callers)));
        }
        stacks.of_calls[node as usize]?
    }

    /// The row of the function at `key`. If it `is_filtered`, a function that is not wanted has none.
    fn row_of(&mut self, sampled: &SampledImage, key: u64, is_filtered: bool) -> Option<usize> {
        let id = (Rc::as_ptr(&sampled.image).addr(), sampled.symbol_index(key));
        let function = || FunctionRef::at(sampled, key);
        let KnownFunction { row, is_wanted } = self.rows.entry(id).or_default();
        if is_filtered && !*is_wanted.get_or_insert_with(|| self.filter.allows(&function())) {
            return None;
        }
        Some(*row.get_or_insert_with(|| self.functions.row_index(function())))
    }

    fn stack(&mut self, row: usize, key: u64, callers: Option<u32>) -> u32 {
        let location = self.locations.insert_full((row, key)).0 as u32;
        self.stacks.insert_full((location, callers)).0 as u32
    }

    /// The document's samples, in the order of their indices. Their functions get their counts.
    fn samples(&mut self) -> Vec<StackSample> {
        let sample = |(key, stack, count): (Owner, u32, u64)| {
            let link = |index: u32| self.stacks[index as usize];
            let links = iter::successors(Some(link(stack)), |(_, callers)| callers.map(link));
            let mut stack = Vec::from_iter(links.map(|(location, _)| location as usize));
            stack.shrink_to_fit();
            let row = |location: &usize| self.locations[*location].0;
            let callers = stack[1..].iter().map(row).collect();
            (self.functions).add_stack(key.event as usize, row(&stack[0]), callers, count);
            let thread = key.thread.map(|index| index as usize);
            let info = self
                .threads
                .as_ref()
                .zip(thread)
                .map(|(all, index)| &all.threads[index]);
            StackSample {
                event: key.event as usize,
                process: key.process as usize,
                thread,
                pid: info.and_then(|info| info.pid),
                tid: info.and_then(|info| info.tid),
                cpu: key.cpu.map(u64::from),
                stack,
                count,
                times: Vec::new(),
            }
        };
        std::mem::take(&mut self.samples)
            .into_samples()
            .map(sample)
            .collect()
    }

    /// Looks up names and lines. Also returns the row of each of the document's functions.
    fn finish(mut self) -> (Document, Vec<FunctionRow>) {
        let mut samples = self.samples();
        let timeline = self.times.map(|times| times.finish(&mut samples));
        samples.sort_unstable();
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
        let (threads, containers) = self
            .threads
            .map(|it| (it.threads, it.containers))
            .unwrap_or_default();
        let document = Document {
            version: VERSION,
            has_stacks: samples.iter().any(|sample| sample.stack.len() > 1),
            is_of_command: self.selection.is_of_command,
            filter: self.selection.choices.clone(),
            timeline,
            events,
            processes: self.processes.into_iter().collect(),
            threads: threads.into_iter().collect(),
            containers: containers.into_iter().collect(),
            images: images.into_values().collect(),
            functions,
            locations: locations.collect(),
            samples,
            ..Document::default()
        };
        (document, rows)
    }
}

fn function_info(row: &FunctionRow, image: usize, events: usize) -> FunctionInfo {
    let with_callees = |event| row.counts.get(event) + row.callee_counts.get(event);
    FunctionInfo {
        name: row.function.name().into(),
        naming: Naming::of(&row.function),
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
        None => vec![(function.name_or_image(), None)],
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
