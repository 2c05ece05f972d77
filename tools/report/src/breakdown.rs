// SPDX-License-Identifier: MIT OR Apache-2.0

//! Samples by process, thread, container, CPU or time.

use crate::{
    document::{event_of, EventInfo},
    functions::FunctionAggregator,
    Arrangement, Dimension, Exactness, FunctionRef, ImageLoader, Steps, Subject, SymbolFilter,
};
use anyhow::{Context, Result};
use foldhash::{fast::RandomState, HashMap};
use indexmap::{IndexMap, IndexSet};
use std::cmp::Reverse;

/// The rows that a table of times has at most.
const MOST_STEPS: u64 = 40;

/// The samples of one subject.
#[derive(Debug)]
pub struct SubjectRow {
    /// Whom or what the samples are of.
    pub subject: Subject,
    /// The number of samples.
    pub samples: u64,
    /// The function that has most of them, and its number of them.
    pub largest: Option<(String, u64)>,
}

/// A table for each event, whose rows add up to all its samples.
#[derive(Debug)]
pub struct Breakdown {
    /// What the rows stand for.
    pub dimension: Dimension,
    /// Each event and its rows. CPUs and steps are in their order, and other rows by their size.
    pub events: Vec<(EventInfo, Vec<SubjectRow>)>,
    /// The steps of [`Dimension::Time`], and the start of the profile.
    pub steps: Option<(Steps, u64)>,
    /// How far the samples' times may be off.
    pub exactness: Exactness,
}

/// Stands for a node whose function has yet to be looked up, and for one that is not wanted.
const NOT_YET: u32 = u32::MAX;
const UNWANTED: u32 = u32::MAX - 1;

impl Breakdown {
    /// Adds up the samples that lie in the functions of `filter`.
    pub fn new(
        arrangement: &Arrangement,
        images: &mut ImageLoader,
        filter: &SymbolFilter,
        dimension: Dimension,
    ) -> Result<Self> {
        let selection = &arrangement.selection;
        let steps = (dimension == Dimension::Time).then(|| {
            let times = selection.time().zip(selection.whole_time);
            let (time, whole) = times.context(
                "this profile does not record when its samples were taken; take another with these tools",
            )?;
            anyhow::Ok((Steps::covering(time, MOST_STEPS, selection.kept_step), whole.begin))
        });
        let steps = steps.transpose()?;

        let mut events = IndexMap::new();
        let mut of_files = vec![None; selection.files.len()];
        for (column, index) in arrangement.file_indices() {
            let file = &selection.files[index];
            let event = event_of(file, &arrangement.columns[column]);
            let entry = events.entry(event);
            of_files[index] = Some((entry.index() as u32, images.of_samples(file)));
            entry.or_insert_with_key(|event| EventInfo::new(event, file, selection));
        }

        let mut functions = FunctionAggregator::new(false);
        let mut function_of = HashMap::<(usize, Option<usize>), u32>::default();
        let mut subjects = IndexSet::<Subject, RandomState>::default();
        // For each subject, the samples by an event's index above a function's.
        let mut counts: Vec<HashMap<u64, u64>> = Vec::new();
        let mut exactness = Exactness::default();
        selection.visit(|part, finder| {
            let mut of_nodes = vec![NOT_YET; part.segment.nodes.len()];
            let mut of_threads = vec![None; part.segment.threads.len()];
            for run in &part.runs {
                let mut index_of = |subject| subjects.insert_full(subject).0;
                let thread = run.origin.thread as usize;
                let subject = match (dimension, steps.filter(|_| part.has_times), run.origin.cpu) {
                    (Dimension::Time, Some((steps, _)), _) => {
                        index_of(Subject::Step(steps.index(run.time)))
                    }
                    (Dimension::Cpu, _, Some(cpu)) => index_of(Subject::Cpu(cpu.into())),
                    _ => *of_threads[thread].get_or_insert_with(|| {
                        index_of(Subject::of_thread(dimension, &part.segment.threads[thread]))
                    }),
                };
                counts.resize_with(subjects.len(), HashMap::default);
                let (counts, mut sum) = (&mut counts[subject], 0u64);
                finder.read(run, |file, node, count| {
                    let Some((event, sampled)) = &of_files[file] else {
                        return;
                    };
                    let function = &mut of_nodes[node as usize];
                    if *function == NOT_YET {
                        let key =
                            selection.files[file].key_of(part.segment.nodes[node as usize].key);
                        let entry = function_of.entry((file, sampled.symbol_index(key)));
                        *function = *entry.or_insert_with(|| match FunctionRef::at(sampled, key) {
                            found if filter.allows(&found) => functions.row_index(found) as u32,
                            _ => UNWANTED,
                        });
                    }
                    if *function != UNWANTED {
                        let own = counts.entry(u64::from(*event) << 32 | u64::from(*function));
                        let own = own.or_default();
                        (*own, sum) = (own.saturating_add(count), sum.saturating_add(count));
                    }
                });
                exactness.add(run.time, sum * u64::from(part.has_times));
            }
        });

        // Steps without samples are part of the picture.
        let all_steps = steps.iter().flat_map(|(steps, _)| 0..steps.count);
        subjects.extend(all_steps.map(Subject::Step));
        counts.resize_with(subjects.len(), HashMap::default);
        let functions = functions.into_rows();
        let table = |(mut event, index): (EventInfo, u64)| {
            let row = |(subject, counts): (&Subject, &HashMap<u64, u64>)| {
                let own = || counts.iter().filter(|(key, _)| *key >> 32 == index);
                let largest = own().max_by_key(|(key, count)| (**count, Reverse(**key)));
                SubjectRow {
                    subject: subject.clone(),
                    samples: own().fold(0, |sum, (_, count)| count.saturating_add(sum)),
                    largest: largest.map(|(key, count)| {
                        (
                            functions[*key as u32 as usize].function.name_or_image(),
                            *count,
                        )
                    }),
                }
            };
            let mut rows = Vec::from_iter(subjects.iter().zip(&counts).map(row));
            rows.retain(|row| row.samples > 0 || matches!(row.subject, Subject::Step(_)));
            rows.sort_by(|left, right| left.subject.cmp(&right.subject));
            if !matches!(dimension, Dimension::Cpu | Dimension::Time) {
                rows.sort_by_key(|row| Reverse(row.samples));
            }
            event.samples = rows
                .iter()
                .fold(0, |sum, row| row.samples.saturating_add(sum));
            (event, rows)
        };
        Ok(Self {
            dimension,
            events: events.into_values().zip(0..).map(table).collect(),
            steps,
            exactness,
        })
    }
}
