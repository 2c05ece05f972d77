// SPDX-License-Identifier: MIT OR Apache-2.0

//! One profile's samples, with who ran and when.

use super::{differences, heading, trust::Verdict};
use foldhash::{fast::RandomState, HashMap};
use indexmap::IndexSet;
use oprofile_report::document::{Document, EventInfo, HostStats, StackSample, Timeline};
use serde::Serialize;

#[derive(Serialize)]
pub struct Run<'a> {
    title: String,
    directories: &'a [String],
    filter: &'a [String],
    has_stacks: bool,
    timeline: Option<Timeline>,
    events: Vec<Event<'a>>,
    tasks: Vec<Task<'a>>,
    /// Each is an event's index, a task's, and a CPU.
    origins: Vec<(usize, usize, Option<u64>)>,
    samples: Samples,
}

#[derive(Serialize)]
struct Event<'a> {
    #[serde(flatten)]
    info: &'a EventInfo,
    facts: Vec<String>,
    verdict: Verdict,
    books: Vec<&'a HostStats>,
}

/// The names that the page's filters go by. One that is not known is empty.
#[derive(PartialEq, Eq, Hash, Serialize)]
struct Task<'a> {
    process: String,
    thread: String,
    container: &'a str,
}

#[derive(Default, Serialize)]
struct Samples {
    #[serde(serialize_with = "differences")]
    stack: Vec<u32>,
    origin: Vec<usize>,
    count: Vec<u64>,
    /// How many entries each sample has in `step` and in `step_count`.
    times: Vec<usize>,
    /// Each step as its distance from the sample's step before it.
    step: Vec<u64>,
    step_count: Vec<u64>,
}

struct TaskNames<'a> {
    document: &'a Document,
    /// Ids mean nothing across two profiles, so there the names stand alone.
    has_ids: bool,
    /// The processes that have had each name and id.
    namesakes: HashMap<(&'a str, u64), IndexSet<usize>>,
}

impl<'a> TaskNames<'a> {
    fn task(&mut self, sample: &'a StackSample) -> Task<'a> {
        let name = self.document.process_name(sample);
        let thread = sample.thread.map(|index| &self.document.threads[index]);
        let pid = thread.and_then(|it| Some((it.pid?, it.process_number)));
        let process = pid.filter(|_| self.has_ids).map(|(pid, number)| {
            match self
                .namesakes
                .entry((name, pid))
                .or_default()
                .insert_full(number)
            {
                (0, _) => format!("{name} ({pid})"),
                (earlier, _) => format!("{name} ({pid}, no. {})", earlier + 1),
            }
        });
        let container = thread.and_then(|it| it.container);
        Task {
            process: process.unwrap_or_else(|| name.into()),
            thread: thread.map_or_else(String::new, |it| match it.tid.filter(|_| self.has_ids) {
                Some(tid) => format!("{} ({tid})", it.name),
                None => it.name.clone(),
            }),
            container: container.map_or("", |index| &self.document.containers[index].name),
        }
    }
}

impl<'a> Run<'a> {
    /// `stacks` has the page's stack for each of the document's samples.
    pub fn new(document: &'a Document, stacks: Vec<u32>, has_stacks: bool, has_ids: bool) -> Self {
        let mut names = TaskNames {
            document,
            has_ids,
            namesakes: HashMap::default(),
        };
        let (mut tasks, mut known) = (IndexSet::new(), HashMap::default());
        let mut origins = IndexSet::<_, RandomState>::default();
        let mut samples = Samples {
            stack: stacks,
            ..Samples::default()
        };
        for sample in &document.samples {
            let task = known.entry((sample.process, sample.thread));
            let task = *task.or_insert_with(|| tasks.insert_full(names.task(sample)).0);
            samples
                .origin
                .push(origins.insert_full((sample.event, task, sample.cpu)).0);
            samples.count.push(sample.count);
            samples.times.push(sample.times.len());
            let mut last = 0;
            for &[step, count] in &sample.times {
                samples.step.push(step - std::mem::replace(&mut last, step));
                samples.step_count.push(count);
            }
        }
        let events = document.events.iter().enumerate().map(|(index, info)| {
            let books = books_of(document, info);
            Event {
                info,
                facts: heading::facts(document, info, &books),
                verdict: Verdict::new(document, index, &books),
                books,
            }
        });
        Self {
            title: heading::title(document),
            directories: &document.directories,
            filter: &document.filter,
            has_stacks,
            timeline: document.timeline,
            events: events.collect(),
            tasks: tasks.into_iter().collect(),
            origins: origins.into_iter().collect(),
            samples,
        }
    }
}

/// The books of an event. The interval counts only where it tells two events apart.
fn books_of<'a>(document: &'a Document, event: &EventInfo) -> Vec<&'a HostStats> {
    let mut books = Vec::from_iter(document.books.iter().filter(|it| it.event == event.name));
    if books.iter().any(|it| it.interval == event.interval) {
        books.retain(|it| it.interval == event.interval);
    }
    books
}
