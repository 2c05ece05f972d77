// SPDX-License-Identifier: MIT OR Apache-2.0

//! Checking the counters' settings against the machine, and writing them to oprofilefs.

use crate::{
    counters::{Choice, Counter, CounterSpec},
    oprofilefs::{self, set},
};
use anyhow::{anyhow, bail, ensure, Error, Result};
use oprofile_events::{
    perf::{self, Attributes, Flag},
    Catalogue,
};
use oprofile_stream::uapi::{OPROFILE_DEFAULT_GROUP_TIMEOUT_MS, OPROFILE_MAX_COUNTERS};
use rustix::io::Errno;
use std::{
    hash::{DefaultHasher, Hash, Hasher},
    io,
};

/// The knob that chooses the timer.
pub const TIMER: &str = "timer/enabled";

/// Those of a numbered directory.
pub(crate) const COUNTER_FILES: [&str; 8] = [
    "type",
    "event",
    "unit_mask",
    "extra",
    "count",
    "kernel",
    "user",
    "enabled",
];

/// All that the settings ask of the counters' files.
pub struct Setup {
    /// `None` for the timer.
    pub choice: Option<Choice>,
    groups: Vec<Vec<Counter>>,
    timeout_ms: u64,
}

impl Setup {
    /// Looks the events up. Without a `choice`, the timer is used.
    pub fn new(choice: Option<Choice>, timeout_ms: Option<u64>) -> Result<Self> {
        let resolve = |choice: &Choice| choice.resolve(&Catalogue::open(None)?);
        Ok(Self {
            groups: choice
                .as_ref()
                .map(resolve)
                .transpose()?
                .unwrap_or_default(),
            choice,
            timeout_ms: timeout_ms.unwrap_or(OPROFILE_DEFAULT_GROUP_TIMEOUT_MS.into()),
        })
    }

    /// Tells it from other setups.
    pub fn fingerprint(&self) -> String {
        let mut hasher = DefaultHasher::new();
        (format!("{:?}", self.choice), self.timeout_ms).hash(&mut hasher);
        hasher.finish().to_string()
    }

    /// Fails if the PMU could not count a group together, even if nobody else were using it.
    pub fn check(&self) -> Result<()> {
        self.groups.iter().try_for_each(|group| check_group(group))
    }

    /// Writes it to the files.
    pub fn apply(&self) -> Result<()> {
        let specs = match &self.choice {
            None => return set(TIMER, 1),
            Some(Choice::Events(_)) => &[][..],
            Some(Choice::Groups(specs)) => specs,
        };
        // This forgets all groups but the first.
        set("groups/count", 0)?;
        (0..OPROFILE_MAX_COUNTERS).try_for_each(|number| set(&format!("{number}/enabled"), 0))?;
        set("groups/count", specs.len() as u64)?;
        set("groups/timeout_ms", self.timeout_ms)?;
        for (index, group) in self.groups.iter().enumerate().rev() {
            set("groups/selected", index as u64 + 1)?;
            if let Some(spec) = specs.get(index) {
                set("groups/trigger", spec.trigger as u64)?;
                set("groups/overflows", spec.overflows)?;
            }
            for Counter {
                number,
                spec,
                event,
                ..
            } in group
            {
                let values: [u64; COUNTER_FILES.len()] = [
                    event.encoding.kind.into(),
                    event.encoding.config,
                    // The code holds the unit mask already.
                    0,
                    event.encoding.config1,
                    spec.count,
                    spec.kernel.into(),
                    spec.user.into(),
                    1,
                ];
                for (file, value) in COUNTER_FILES.iter().zip(values) {
                    set(&format!("{number}/{file}"), value)?;
                }
            }
        }
        Ok(())
    }

    /// What our own daemon names the counters' files after.
    pub fn daemon_arguments(&self) -> Vec<String> {
        match &self.choice {
            Some(Choice::Events(events)) => events
                .iter()
                .map(|event| format!("--counter={event}"))
                .collect(),
            Some(Choice::Groups(groups)) => groups
                .iter()
                .map(|group| format!("--group={group}"))
                .collect(),
            None => Vec::new(),
        }
    }

    /// Why a start has failed, if the kernel blames a counter.
    pub fn explain(&self, error: &io::Error) -> Option<Error> {
        let group = oprofilefs::read("counters/refused_group").ok()?;
        let number = oprofilefs::read("counters/refused_counter").ok()?;
        let counters = self
            .groups
            .get(usize::try_from(group.checked_sub(1)?).ok()?);
        let title = counters
            .and_then(|counters| counters.get(number as usize))
            .map_or(format!("counter {number}"), Counter::title);
        Some(match Errno::from_io_error(error) {
            Some(Errno::NOSPC) => anyhow!(
                "no counter is free for {title}. Others have pinned theirs, as perf's :D and the \
                 NMI watchdog do. End those, or sample fewer events at once with --group"
            ),
            _ => anyhow!("{title} cannot be sampled: {error}. The kernel log says why"),
        })
    }
}

/// perf judges a group when it is opened. This one never starts, because we run no program.
fn open(counter: &Counter, leader: Option<&perf::PerfCounter>) -> io::Result<perf::PerfCounter> {
    let Counter { spec, event, .. } = counter;
    let attributes = Attributes::new(event.encoding, spec.count, spec.kernel, spec.user)
        .with(Flag::Disabled, leader.is_none())
        .with(Flag::EnableOnExec, leader.is_none());
    perf::PerfCounter::open(&attributes, 0, -1, leader)
}

fn is_forbidden(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::ACCESS | Errno::PERM | Errno::NOSYS)
    )
}

fn check_group(group: &[Counter]) -> Result<()> {
    let mut members = Vec::new();
    for counter in group {
        match open(counter, None) {
            // Then only the start can tell.
            Err(error) if is_forbidden(&error) => return Ok(()),
            Err(_) if !are_available() => bail!(
                "this machine has no counters that interrupt, which is usual in a virtual \
                 machine. Choose the timer with -e TIMER"
            ),
            Err(error) => bail!(
                "this CPU cannot sample {}: {error}. Choose another event, or other KERNEL and \
                 USER flags",
                counter.title()
            ),
            Ok(_) => {}
        }
        let member = open(counter, members.first());
        ensure!(
            member.is_ok(),
            "{} cannot be counted together with the {} before it; move it to another --group",
            counter.title(),
            members.len()
        );
        members.extend(member);
    }
    Ok(())
}

/// Whether cycles can be sampled.
pub fn are_available() -> bool {
    let spec = CounterSpec::default();
    let counter = Counter {
        group: None,
        number: 0,
        event: oprofile_events::CounterEvent::unnamed(Default::default()),
        spec,
    };
    open(&counter, None).is_ok()
}
