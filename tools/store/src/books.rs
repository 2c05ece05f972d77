// SPDX-License-Identifier: MIT OR Apache-2.0

//! What became of every sample that each CPU has taken.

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
            "sampling_gaps" | "backtrace_aborted" | "bt_lost_no_mapping" => Self::Incident,
            _ => Self::Lost,
        }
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
    /// By the names of oprofilefs' statistics, and those below. None is 0.
    pub counts: BTreeMap<String, u64>,
}

impl Page {
    /// Samples in the sample files.
    pub const RECORDED: &str = "sample_recorded";
    /// Samples of images that `--image` leaves out.
    pub const FILTERED_BY_IMAGE: &str = "sample_filtered_image";
    /// Samples that the daemon could not store.
    pub const UNWRITTEN: &str = "sample_lost_unwritten";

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
        for (name, more) in &later.counts {
            self.count(name, *more);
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
    /// In cycles or nanoseconds.
    pub interval: u64,
    /// How many of those make a microsecond.
    pub units_per_us: u64,
    /// When it was first sampled, since 1970.
    pub begin_ns: Option<u64>,
    /// When it was last.
    pub end_ns: Option<u64>,
    /// By CPU number.
    pub cpus: BTreeMap<u64, Page>,
}

impl Account {
    /// Widens its time.
    pub fn cover(&mut self, begin_ns: Option<u64>, end_ns: Option<u64>) {
        self.begin_ns = self.begin_ns.into_iter().chain(begin_ns).min();
        self.end_ns = self.end_ns.max(end_ns);
    }

    /// The samples that the time of `page` would give if none were missed.
    pub fn due(&self, page: &Page) -> u64 {
        let units = u128::from(page.sampled_ns) * u128::from(self.units_per_us) / 1000;
        let due = units.checked_div(self.interval.into()).unwrap_or(0);
        due.try_into().unwrap_or(u64::MAX)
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
    /// Opens it if need be.
    pub fn account(&mut self, event: &str, interval: u64, units_per_us: u64) -> &mut Account {
        let is_it = |account: &Account| {
            (&*account.event, account.interval, account.units_per_us)
                == (event, interval, units_per_us)
        };
        let index = self.0.iter().position(is_it).unwrap_or_else(|| {
            self.0.push(Account {
                event: event.into(),
                interval,
                units_per_us,
                ..Account::default()
            });
            self.0.len() - 1
        });
        &mut self.0[index]
    }

    /// Adds later books.
    pub fn add(&mut self, later: &Self) {
        for later in &later.0 {
            let account = self.account(&later.event, later.interval, later.units_per_us);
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
