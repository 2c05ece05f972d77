// SPDX-License-Identifier: MIT OR Apache-2.0

//! Giving the samples in a JVM's generated code the names of their methods.

mod discovery;
mod watched;

pub use watched::WatchedJvm;

use crate::config::Config;
use foldhash::{fast::RandomState, HashMap};
use indexmap::IndexMap;
use oprofile_hotspot::Window;
use oprofile_record::{Code, ProcessId, Site, Source};
use rustix::time::{clock_gettime, ClockId};
use std::time::{Duration, Instant};

/// Each JVM takes a descriptor. Further ones are like any program that generates code.
const MOST_JVMS: usize = 256;
/// For how long a process is known to be no JVM. It may load one later.
const OTHERS_STAY: Duration = Duration::from_secs(5);
/// How long the start may take to read the JVMs that are running already.
const LONGEST_START: Duration = Duration::from_secs(2);
/// The longest wait between two flushes while a JVM is sampled.
const WAIT_WITH_A_JVM: Duration = Duration::from_millis(400);
/// perf gets the sampling facility's samples only once a block of them is full.
const SAMPLES_OF_TWO_BLOCKS: u64 = 256;

/// A process's id, and its birth in the unit of `/proc`.
type Process = (u64, u64);

fn process_of(ProcessId { tgid, birth }: ProcessId) -> Process {
    (tgid, birth / crate::proc_files::TICK_NS)
}

/// On a busy machine, the time that passes says little about the work that is done.
fn own_cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime)
        .try_into()
        .unwrap_or_default()
}

/// The JVMs that have been sampled.
pub struct Jvms {
    /// Whether the samples are of the running machine.
    is_live: bool,
    is_brief: bool,
    started: Instant,
    watched: IndexMap<Process, WatchedJvm, RandomState>,
    /// The index of the JVM that is ready for this batch's samples of one process and source.
    ready: Option<((ProcessId, Source), usize)>,
    /// The processes that generate code and are no JVM, and when that was found.
    others: HashMap<Process, Instant>,
    /// The processes that generate code, are no JVM, and are not yet known to the writer.
    pub newcomers: Vec<ProcessId>,
    window: Window,
    /// No survey begins before this, so that all together take a small part of the time.
    next_survey: Instant,
}

impl Jvms {
    /// Reads the JVMs that are running already, so that their first samples have names too.
    pub fn new(config: &Config) -> Self {
        let started = Instant::now();
        let is_live = config.recorded.is_none();
        let running = (is_live && !config.is_of_command).then(|| discovery::candidates(config));
        let in_time =
            (running.into_iter().flatten()).take_while(|_| started.elapsed() < LONGEST_START);
        let watched =
            in_time.filter_map(|it| Some((it, WatchedJvm::open(it, None, config.is_brief)?)));
        Self {
            is_live,
            is_brief: config.is_brief,
            watched: watched.take(MOST_JVMS).collect(),
            ready: None,
            started: Instant::now(),
            others: HashMap::default(),
            newcomers: Vec::new(),
            window: Window {
                from: started,
                to: started,
            },
            next_survey: started,
        }
    }

    /// Sets the times between which the samples of the next batch were taken.
    pub fn begin_batch(&mut self, window: Window) {
        (self.window, self.ready) = (window, None);
    }

    /// The JVM whose code cache a site of the process `tgid` lies in.
    #[inline]
    pub fn at(&mut self, site: Site, tgid: u64, source: Source) -> Option<&mut WatchedJvm> {
        let Code::Anonymous(region) = site.code else {
            return None;
        };
        (self.is_live && !region.vdso).then_some(())?;
        let id = ProcessId {
            tgid,
            birth: region.birth,
        };
        let index = match self.ready {
            Some((known, index)) if known == (id, source) => index,
            _ => self.make_ready(id, source)?,
        };
        Some(&mut self.watched[index]).filter(|jvm| jvm.has_code_at(site.address))
    }

    fn make_ready(&mut self, id: ProcessId, source: Source) -> Option<usize> {
        let process = process_of(id);
        if !self.watched.contains_key(&process) {
            self.discover(id)?;
        }
        let mut window = self.window;
        if let Source::Hardware {
            cycles,
            cycles_per_us: speed @ 1..,
        } = source
        {
            let delay = Duration::from_micros(cycles.saturating_mul(SAMPLES_OF_TWO_BLOCKS) / speed);
            window.from = window.from.checked_sub(delay)?.max(self.started);
        }
        let (index, _, jvm) = self.watched.get_full_mut(&process)?;
        jvm.begin_samples(id.birth, window);
        self.ready = Some(((id, source), index));
        Some(index)
    }

    fn discover(&mut self, id: ProcessId) -> Option<()> {
        let process = process_of(id);
        let is_due = |found: &Instant| *found + OTHERS_STAY < self.window.to;
        (self.others.get(&process).is_none_or(is_due) && self.watched.len() < MOST_JVMS)
            .then_some(())?;
        let Some(jvm) = WatchedJvm::open(process, Some(self.window.from), self.is_brief) else {
            let is_new = self.others.insert(process, Instant::now()).is_none();
            self.newcomers
                .extend((is_new && self.newcomers.len() < MOST_JVMS).then_some(id));
            return None;
        };
        self.watched.insert(process, jvm);
        Some(())
    }

    pub fn of(&self, process: ProcessId) -> Option<&WatchedJvm> {
        self.watched.get(&process_of(process))
    }

    /// How soon the back end should be flushed again, or `None` if there is no hurry.
    ///
    /// A JVM can be read only while it runs, and one that has just begun may soon end.
    pub fn wanted_wait(&self) -> Option<Duration> {
        let changes = self.watched.values().filter_map(WatchedJvm::last_upheaval);
        let wait = match changes.max() {
            Some(time) => time.elapsed() / 8,
            None => self.is_brief.then(|| self.started.elapsed())?,
        };
        Some(wait.min(WAIT_WITH_A_JVM))
    }

    /// Surveys the JVM that has waited longest, if there is time for that.
    pub fn survey(&mut self) {
        self.others
            .retain(|_, found| found.elapsed() < 4 * OTHERS_STAY);
        let began = Instant::now();
        if began < self.next_survey {
            return;
        }
        let active = self.watched.values_mut().filter(|jvm| jvm.is_active());
        if let Some(jvm) = active.min_by_key(|jvm| jvm.last_survey()) {
            let before = own_cpu_time();
            jvm.survey();
            // So surveys take 2 % of one CPU at most.
            self.next_survey = began + 50 * own_cpu_time().saturating_sub(before);
        }
    }

    /// Drops the JVMs that can have no more samples. Call it only when no count refers to them.
    pub fn forget_ended(&mut self) {
        let counted_until = self.window.from;
        self.ready = None;
        self.watched
            .retain(|_, jvm| !jvm.has_ended_by(counted_until));
    }
}
