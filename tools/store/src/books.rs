// SPDX-License-Identifier: MIT OR Apache-2.0

//! What became of every sample that each CPU has taken.

use crate::name::Event;
use oprofile_record::{Cause, Gap, SampleClass};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What a counter has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CounterUsage {
    /// The events that the counter has counted.
    pub events: u64,
    /// For how long the counter was on the PMU.
    pub running_ns: u64,
    /// For how long the counter was on the PMU, or waiting for its turn.
    pub enabled_ns: u64,
    /// How often the counter was put on the PMU.
    pub turns: u64,
    /// The samples that came in an NMI.
    pub in_nmi: u64,
}

impl CounterUsage {
    fn add(&mut self, later: &Self) {
        self.events = self.events.saturating_add(later.events);
        self.running_ns = self.running_ns.saturating_add(later.running_ns);
        self.enabled_ns = self.enabled_ns.saturating_add(later.enabled_ns);
        self.turns = self.turns.saturating_add(later.turns);
        self.in_nmi = self.in_nmi.saturating_add(later.in_nmi);
    }

    /// The part of the time in which the counter was counting.
    pub fn share(&self) -> f64 {
        // The two clocks are not read at the same instant.
        self.running_ns as f64 / self.enabled_ns.max(self.running_ns).max(1) as f64
    }
}

/// The figures of one source on one CPU. Sums stop at the greatest number, and never wrap.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CpuStats {
    /// The core that the CPU is a thread of.
    pub core: Option<u64>,
    /// For how long the CPU was online and profiled.
    pub sampled_ns: u64,
    /// The part of that time in which the hypervisor ran others.
    pub stolen_ns: u64,
    /// The part of that time in which the CPU had nothing to do. Older profiles have 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub waited_ns: u64,
    /// The part of that time in which no sample was due, because only some tasks were sampled.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unwatched_ns: u64,
    /// The counts that are not 0, by the names of their [`Cause`]s.
    pub counts: BTreeMap<String, u64>,
    /// When each cause of a gap was first noticed, in nanoseconds since 1970.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gaps: BTreeMap<String, u64>,
    /// The use of the PMU, if the source is a counter.
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: CounterUsage,
}

impl CpuStats {
    /// Notes the cause and the time of a gap. Of several with one cause, the first is kept.
    pub fn note_gap(&mut self, gap: Gap) {
        self.note_named_gap(gap.cause.name, gap.time_ns);
    }

    fn note_named_gap(&mut self, cause: &str, time_ns: u64) {
        let first = self.gaps.entry(cause.into()).or_insert(time_ns);
        *first = time_ns.min(*first);
    }

    /// The count of one cause, or 0.
    pub fn get(&self, cause: &Cause) -> u64 {
        self.counts.get(cause.name).copied().unwrap_or(0)
    }

    /// Adds to the count of one cause.
    pub fn count(&mut self, cause: &Cause, more: u64) {
        self.count_named(cause.name, more);
    }

    fn count_named(&mut self, name: &str, more: u64) {
        if more > 0 {
            let count = self.counts.entry(name.into()).or_default();
            *count = count.saturating_add(more);
        }
    }

    /// Adds later figures.
    pub fn add(&mut self, later: &Self) {
        self.core = later.core.or(self.core);
        self.sampled_ns = self.sampled_ns.saturating_add(later.sampled_ns);
        self.stolen_ns = self.stolen_ns.saturating_add(later.stolen_ns);
        self.waited_ns = self.waited_ns.saturating_add(later.waited_ns);
        self.unwatched_ns = self.unwatched_ns.saturating_add(later.unwatched_ns);
        self.usage.add(&later.usage);
        for (name, more) in &later.counts {
            self.count_named(name, *more);
        }
        for (cause, time_ns) in &later.gaps {
            self.note_named_gap(cause, *time_ns);
        }
    }

    /// The sum of one class.
    pub fn total(&self, class: SampleClass) -> u64 {
        self.sum(|other| other == class)
    }

    /// All the samples that the CPU has taken.
    pub fn taken(&self) -> u64 {
        self.sum(|class| class != SampleClass::Incident)
    }

    fn sum(&self, is_wanted: impl Fn(SampleClass) -> bool) -> u64 {
        let wanted = self
            .counts
            .iter()
            .filter(|(name, _)| is_wanted(SampleClass::of(name)));
        wanted.fold(0, |sum, (_, count)| sum.saturating_add(*count))
    }
}

/// The books of one source at one interval, over all its runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceStats {
    /// The event's name, as in the names of sample files.
    pub event: String,
    /// A counter's group, from 1.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: Option<u64>,
    /// A counter's unit mask.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unit_mask: u64,
    /// What a counter counts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    /// The interval in cycles, nanoseconds or events.
    pub interval: u64,
    /// How many of the interval's units make a microsecond; 0 for a counter.
    pub units_per_us: u64,
    /// When sampling began, in nanoseconds since 1970.
    pub begin_ns: Option<u64>,
    /// When sampling was last known to go on.
    pub end_ns: Option<u64>,
    /// If the samples' callers are estimated: the stacks that a timer has taken for that, and those
    /// that it has lost.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stacks: Option<[u64; 2]>,
    /// The figures of each CPU, by its number.
    pub cpus: BTreeMap<u64, CpuStats>,
}

impl SourceStats {
    /// The event that the source's sample files are named after.
    pub fn as_event(&self) -> Event {
        Event {
            name: self.event.clone(),
            group: self.group,
            count: self.interval,
            unit_mask: self.unit_mask,
        }
    }

    /// Whether the source is a performance counter.
    pub fn is_counter(&self) -> bool {
        self.units_per_us == 0
    }

    /// The events that a counter would have counted, had it been on each PMU all the time.
    ///
    /// `None` if it has never been on any.
    pub fn estimate(&self) -> Option<u64> {
        let usages = self.cpus.values().map(|cpu_stats| cpu_stats.usage);
        let scaled = usages
            .filter(|usage| usage.running_ns > 0)
            .map(|usage| usage.events as f64 / usage.share());
        scaled.reduce(|sum, more| sum + more).map(|sum| sum as u64)
    }

    /// Widens the time of sampling to take in these moments.
    pub fn cover(&mut self, begin_ns: Option<u64>, end_ns: Option<u64>) {
        self.begin_ns = self.begin_ns.into_iter().chain(begin_ns).min();
        self.end_ns = self.end_ns.max(end_ns);
    }

    /// The samples that so much time stands for. A counter's events tell nothing of time.
    fn samples_in(&self, nanoseconds: u64) -> u64 {
        let units = u128::from(nanoseconds) * u128::from(self.units_per_us) / 1000;
        let samples = units.checked_div(self.interval.into()).unwrap_or(0);
        samples.try_into().unwrap_or(u64::MAX)
    }

    /// The idle samples that the hardware has not delivered for one CPU.
    ///
    /// A shared CPU gives up its processor while it waits, and perf drops the samples of any wait.
    pub fn unsampled_waits(&self, cpu_stats: &CpuStats) -> u64 {
        let (expected, idle) = (
            self.samples_in(cpu_stats.waited_ns),
            cpu_stats.total(SampleClass::Idle),
        );
        // A dedicated CPU has all its idle samples, apart from chance and from losses.
        let missing = self
            .samples_in(cpu_stats.sampled_ns)
            .saturating_sub(cpu_stats.taken());
        match self.event == Event::HARDWARE && idle < expected / 2 {
            true => (expected - idle).min(missing),
            false => 0,
        }
    }

    /// The samples that the time or the events of one CPU would give if none were missed.
    pub fn due(&self, cpu_stats: &CpuStats) -> u64 {
        match self.is_counter() {
            true => cpu_stats
                .usage
                .events
                .checked_div(self.interval)
                .unwrap_or(0),
            false => {
                let watched_ns = cpu_stats.sampled_ns.saturating_sub(cpu_stats.unwatched_ns);
                (self.samples_in(watched_ns)).saturating_sub(self.unsampled_waits(cpu_stats))
            }
        }
    }

    /// The sum of a figure over all CPUs.
    pub fn sum_of(&self, figure: impl Fn(&Self, &CpuStats) -> u64) -> u64 {
        let figures = self.cpus.values().map(|cpu_stats| figure(self, cpu_stats));
        figures.fold(0, u64::saturating_add)
    }

    /// The sum of all CPUs' figures.
    pub fn total(&self) -> CpuStats {
        sum(self.cpus.values())
    }
}

/// A profile's books: the figures of each source, in the order of their first use.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Books(pub Vec<SourceStats>);

impl Books {
    /// The figures of the same source as `like`, which begin empty if it is new.
    pub fn source_like(&mut self, like: &SourceStats) -> &mut SourceStats {
        let key = |source: &SourceStats| {
            (
                source.group,
                source.interval,
                source.units_per_us,
                source.unit_mask,
            )
        };
        let is_it = |source: &SourceStats| key(source) == key(like) && source.event == like.event;
        let index = self.0.iter().position(is_it).unwrap_or_else(|| {
            self.0.push(SourceStats {
                begin_ns: None,
                end_ns: None,
                stacks: None,
                cpus: BTreeMap::new(),
                ..like.clone()
            });
            self.0.len() - 1
        });
        &mut self.0[index]
    }

    /// Adds later books.
    pub fn add(&mut self, later: &Self) {
        for later in &later.0 {
            let source = self.source_like(later);
            source.cover(later.begin_ns, later.end_ns);
            if let Some(more) = later.stacks {
                let sums = source.stacks.get_or_insert_default().iter_mut().zip(more);
                sums.for_each(|(sum, more)| *sum = sum.saturating_add(more));
            }
            for (cpu, cpu_stats) in &later.cpus {
                source.cpus.entry(*cpu).or_default().add(cpu_stats);
            }
        }
    }

    /// The sum over all sources and CPUs.
    pub fn total(&self) -> CpuStats {
        sum(self.0.iter().flat_map(|source| source.cpus.values()))
    }
}

fn sum<'a>(all: impl Iterator<Item = &'a CpuStats>) -> CpuStats {
    let mut sum = CpuStats::default();
    all.for_each(|cpu_stats| sum.add(cpu_stats));
    CpuStats { core: None, ..sum }
}
