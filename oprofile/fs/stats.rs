// SPDX-License-Identifier: GPL-2.0

//! The directory `stats`, which has a directory for each CPU that has been online.

use crate::{
    sources,
    stats::{
        Figure,
        Metric,
        Outcome,
        Stats, //
    }, //
};
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::Arc, //
};
use kext::{
    fs::{
        Directory,
        GrowingDirectory, //
    },
    number_file::add_reading, //
};
use kext_base::{
    cpu::LazyPerCpu,
    hotplug::{
        self,
        Hotplug, //
    }, //
};

/// The files in each CPU's directory.
const CPU_FIGURES: [(&str, Figure); 11] = [
    ("sample_received", Figure::Taken),
    ("sample_recorded", Figure::Samples(Outcome::Recorded)),
    ("sample_idle", Figure::Samples(Outcome::Idle)),
    ("sample_guest", Figure::Samples(Outcome::Guest)),
    ("sample_filtered", Figure::Samples(Outcome::Filtered)),
    ("sample_invalid_eip", Figure::Samples(Outcome::Invalid)),
    ("sample_lost_overflow", Figure::Samples(Outcome::Overflow)),
    ("sampling_gaps", Figure::Metric(Metric::Gap)),
    ("gap_cause", Figure::GapCause),
    ("gap_time", Figure::GapTime),
    ("backtrace_aborted", Figure::Metric(Metric::TraceCut)),
];

/// The further files in each CPU's directory, on a machine with counters.
const COUNTER_FIGURES: [(&str, Figure); 4] = [
    ("sample_in_nmi", Figure::Metric(Metric::InNmi)),
    ("counter_throttled", Figure::Metric(Metric::Throttled)),
    ("counter_unavailable", Figure::Metric(Metric::Unavailable)),
    ("counter_turns", Figure::Metric(Metric::Turn)),
];

/// The files in each CPU's directory that also have a total in `stats` itself.
const SUMMED_FIGURES: [(&str, Figure); 5] = [
    ("event_lost_overflow", Figure::Samples(Outcome::BufferFull)),
    ("sample_lost_no_mm", Figure::Samples(Outcome::NoSpace)),
    (
        "sample_lost_no_mapping",
        Figure::Samples(Outcome::NoMapping),
    ),
    ("sample_lost_no_cookie", Figure::Samples(Outcome::NoCookie)),
    ("bt_lost_no_mapping", Figure::Metric(Metric::TraceUnmapped)),
];

/// The statistics, and their files. A CPU gets its directory when it first comes online.
pub(crate) struct StatsFiles {
    shared: Arc<StatsDirectory>,
    _hotplug: hotplug::Registration<StatsDirectory>,
}

struct StatsDirectory {
    stats: Arc<Stats>,
    directory: Arc<GrowingDirectory>,
    /// The CPUs that have their directory.
    listed: LazyPerCpu<()>,
}

impl StatsFiles {
    pub(crate) fn new() -> Result<Self> {
        let shared = StatsDirectory {
            stats: Arc::new(Stats::new()?, GFP_KERNEL)?,
            directory: GrowingDirectory::new()?,
            listed: LazyPerCpu::new()?,
        };
        shared.add_totals()?;
        // A failure fails the load here, and is passed over when a CPU comes online later.
        kext_base::cpu::online().try_for_each(|cpu| shared.add_cpu(cpu))?;
        let shared = Arc::new(shared, GFP_KERNEL)?;
        Ok(Self {
            _hotplug: hotplug::Registration::new(c"oprofile/stats:online", shared.clone())?,
            shared,
        })
    }

    pub(crate) fn stats(&self) -> Arc<Stats> {
        self.shared.stats.clone()
    }

    pub(crate) fn directory(&self) -> Arc<GrowingDirectory> {
        self.shared.directory.clone()
    }
}

impl StatsDirectory {
    fn add_totals(&self) -> Result {
        let (mut files, stats) = (Directory::default(), self.stats.clone());
        add_reading(&mut files, "interval", move || stats.interval())?;
        for (name, figure) in SUMMED_FIGURES {
            let stats = self.stats.clone();
            add_reading(&mut files, name, move || stats.total(figure))?;
        }
        self.directory.extend(files)
    }

    fn add_cpu(&self, cpu: CpuId) -> Result {
        let add = || {
            let mut files = Directory::default();
            let has_counters = sources::SELECTABLE
                .iter()
                .any(|source| source.has_counters());
            let of_counters = COUNTER_FIGURES.into_iter().filter(|_| has_counters);
            for (name, figure) in
                Iterator::chain(Iterator::chain(of_counters, CPU_FIGURES), SUMMED_FIGURES)
            {
                let stats = self.stats.clone();
                add_reading(&mut files, name, move || stats.get(cpu, figure))?;
            }
            let mut entry = Directory::default();
            entry.directory(fmt!("cpu{}", cpu.as_u32()), files)?;
            self.directory.extend(entry)
        };
        self.listed.get_or_make(cpu, add).copied()
    }
}

impl Hotplug for StatsDirectory {
    fn online(&self, cpu: CpuId) -> Result {
        // A profiler is no reason to keep a CPU offline. The totals and the reader still get its
        // counts.
        let _ = self.add_cpu(cpu);
        Ok(())
    }

    fn offline(&self, _cpu: CpuId) {}
}
