// SPDX-License-Identifier: MIT OR Apache-2.0

//! What became of every sample that each CPU has taken.

use crate::Event;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The classes of a page's counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Samples in the sample files.
    Recorded,
    /// Samples of a waiting CPU.
    Idle,
    /// Samples that the user has not asked for.
    Filtered,
    /// All other samples.
    Lost,
    /// Counts that are not of samples.
    Incident,
}

impl Class {
    /// The class of the count with this name. One that a later version has added is a loss.
    pub fn of(name: &str) -> Self {
        match name {
            Page::RECORDED => Self::Recorded,
            "sample_idle" => Self::Idle,
            "sample_filtered" | Page::FILTERED_BY_IMAGE => Self::Filtered,
            Page::GAPS
            | "backtrace_aborted"
            | Page::CUT_SHORT
            | "bt_lost_no_mapping"
            | "counter_throttled"
            | "counter_unavailable" => Self::Incident,
            _ => Self::Lost,
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What a counter has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// The events that it has counted.
    pub events: u64,
    /// For how long it was on the PMU.
    pub running_ns: u64,
    /// For how long it was there, or waiting for its turn.
    pub enabled_ns: u64,
    /// How often it was put there.
    pub turns: u64,
    /// The samples that came in an NMI.
    pub in_nmi: u64,
}

impl Usage {
    fn add(&mut self, later: &Self) {
        self.events = self.events.saturating_add(later.events);
        self.running_ns = self.running_ns.saturating_add(later.running_ns);
        self.enabled_ns = self.enabled_ns.saturating_add(later.enabled_ns);
        self.turns = self.turns.saturating_add(later.turns);
        self.in_nmi = self.in_nmi.saturating_add(later.in_nmi);
    }

    /// The part of the time in which it was counting.
    pub fn share(&self) -> f64 {
        // The two clocks are not read at the same instant.
        self.running_ns as f64 / self.enabled_ns.max(self.running_ns).max(1) as f64
    }
}

/// The figures of one CPU. Sums stop at the greatest number, and never wrap.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Page {
    /// The core that it is a thread of.
    pub core: Option<u64>,
    /// For how long it was online and profiled.
    pub sampled_ns: u64,
    /// The part of that in which the hypervisor ran others.
    pub stolen_ns: u64,
    /// The part in which it had nothing to do. Older profiles have 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub waited_ns: u64,
    /// By the names of oprofilefs' statistics, and those below. None is 0.
    pub counts: BTreeMap<String, u64>,
    /// When each cause of a gap was first noticed, in nanoseconds since 1970.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gaps: BTreeMap<String, u64>,
    /// Of a counter only.
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Usage,
}

impl Page {
    /// Samples in the sample files.
    pub const RECORDED: &str = "sample_recorded";
    /// Samples of images that `--image` leaves out.
    pub const FILTERED_BY_IMAGE: &str = "sample_filtered_image";
    /// Samples that the daemon could not store.
    pub const UNWRITTEN: &str = "sample_lost_unwritten";
    /// Stacks that could not be unwound to their end.
    pub const CUT_SHORT: &str = "backtrace_cut_short";
    /// Occasions on which an unknown number of samples went missing.
    pub const GAPS: &str = "sampling_gaps";
    /// The cause of a gap that the kernel cannot tell of.
    pub const DAEMON_DIED: &str = "daemon_died";

    /// Notes the cause and the time of a gap.
    pub fn note_gap(&mut self, cause: &str, time_ns: u64) {
        let first = self.gaps.entry(cause.into()).or_insert(time_ns);
        *first = time_ns.min(*first);
    }

    /// One count, or 0.
    pub fn get(&self, name: &str) -> u64 {
        self.counts.get(name).copied().unwrap_or(0)
    }

    /// Adds to one count.
    pub fn count(&mut self, name: &str, more: u64) {
        if more > 0 {
            let count = self.counts.entry(name.into()).or_default();
            *count = count.saturating_add(more);
        }
    }

    /// Adds a later page.
    pub fn add(&mut self, later: &Self) {
        self.core = later.core.or(self.core);
        self.sampled_ns = self.sampled_ns.saturating_add(later.sampled_ns);
        self.stolen_ns = self.stolen_ns.saturating_add(later.stolen_ns);
        self.waited_ns = self.waited_ns.saturating_add(later.waited_ns);
        self.usage.add(&later.usage);
        for (name, more) in &later.counts {
            self.count(name, *more);
        }
        for (cause, time_ns) in &later.gaps {
            self.note_gap(cause, *time_ns);
        }
    }

    /// The sum of one class.
    pub fn total(&self, class: Class) -> u64 {
        self.sum(|other| other == class)
    }

    /// All samples.
    pub fn taken(&self) -> u64 {
        self.sum(|class| class != Class::Incident)
    }

    fn sum(&self, is_wanted: impl Fn(Class) -> bool) -> u64 {
        let wanted = self
            .counts
            .iter()
            .filter(|(name, _)| is_wanted(Class::of(name)));
        wanted.fold(0, |sum, (_, count)| sum.saturating_add(*count))
    }
}

/// The books of one source at one interval, over all its runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    /// As in the names of sample files.
    pub event: String,
    /// A counter's, from 1.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: Option<u64>,
    /// A counter's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unit_mask: u64,
    /// What a counter counts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    /// In cycles, nanoseconds or events.
    pub interval: u64,
    /// How many of those make a microsecond; 0 for a counter.
    pub units_per_us: u64,
    /// When it was first sampled, since 1970.
    pub begin_ns: Option<u64>,
    /// When it was last.
    pub end_ns: Option<u64>,
    /// By CPU number.
    pub cpus: BTreeMap<u64, Page>,
}

impl Account {
    /// What its sample files are named after.
    pub fn as_event(&self) -> Event {
        Event {
            name: self.event.clone(),
            group: self.group,
            count: self.interval,
            unit_mask: self.unit_mask,
        }
    }

    /// Whether it is of a performance counter.
    pub fn is_counter(&self) -> bool {
        self.units_per_us == 0
    }

    /// The events that a counter would have counted, had it been on each PMU all the time.
    ///
    /// `None` if it has never been on any.
    pub fn estimate(&self) -> Option<u64> {
        let usages = self.cpus.values().map(|page| page.usage);
        let scaled = usages
            .filter(|usage| usage.running_ns > 0)
            .map(|usage| usage.events as f64 / usage.share());
        scaled.reduce(|sum, more| sum + more).map(|sum| sum as u64)
    }

    /// Widens its time.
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

    /// The idle samples that one CPU has not taken, because it is a shared one.
    ///
    /// Such a CPU gives up its processor while it waits, and the sampling facility stands still.
    pub fn unsampled_waits(&self, page: &Page) -> u64 {
        let (expected, idle) = (self.samples_in(page.waited_ns), page.total(Class::Idle));
        // A dedicated CPU has all its idle samples, apart from chance and from losses.
        let missing = self
            .samples_in(page.sampled_ns)
            .saturating_sub(page.taken());
        match self.event == Event::HARDWARE && idle < expected / 2 {
            true => (expected - idle).min(missing),
            false => 0,
        }
    }

    /// The samples that the time or the events of one CPU would give if none were missed.
    pub fn due(&self, page: &Page) -> u64 {
        match self.is_counter() {
            true => page.usage.events.checked_div(self.interval).unwrap_or(0),
            false => self.samples_in(page.sampled_ns) - self.unsampled_waits(page),
        }
    }

    /// The sum of a figure over its CPUs.
    pub fn sum_of(&self, figure: impl Fn(&Self, &Page) -> u64) -> u64 {
        let figures = self.cpus.values().map(|page| figure(self, page));
        figures.fold(0, u64::saturating_add)
    }

    /// The sum of its pages.
    pub fn total(&self) -> Page {
        sum(self.cpus.values())
    }
}

/// The accounts of a profile, in the order of their opening.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Books(pub Vec<Account>);

impl Books {
    /// The account of the same source as `like`. Opens it if need be.
    pub fn account(&mut self, like: &Account) -> &mut Account {
        let key = |account: &Account| {
            (
                account.group,
                account.interval,
                account.units_per_us,
                account.unit_mask,
            )
        };
        let is_it = |account: &Account| key(account) == key(like) && account.event == like.event;
        let index = self.0.iter().position(is_it).unwrap_or_else(|| {
            self.0.push(Account {
                begin_ns: None,
                end_ns: None,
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
            let account = self.account(later);
            account.cover(later.begin_ns, later.end_ns);
            for (cpu, page) in &later.cpus {
                account.cpus.entry(*cpu).or_default().add(page);
            }
        }
    }

    /// The sum of all pages.
    pub fn total(&self) -> Page {
        sum(self.0.iter().flat_map(|account| account.cpus.values()))
    }
}

fn sum<'a>(pages: impl Iterator<Item = &'a Page>) -> Page {
    let mut sum = Page::default();
    pages.for_each(|page| sum.add(page));
    Page { core: None, ..sum }
}
