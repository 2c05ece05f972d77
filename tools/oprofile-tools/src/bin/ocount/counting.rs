// SPDX-License-Identifier: MIT OR Apache-2.0

//! Opening a counter for each event in each place, and reading them.

use crate::arguments::{parse_cpus, Arguments, CountSpec};
use anyhow::{anyhow, ensure, Context, Error, Result};
use oprofile_events::{
    perf::{Attributes, Flag, PerfCounter, Reading},
    Catalogue, CounterEvent, Encoding, Metric,
};
use oprofile_tools::tell;
use rustix::io::Errno;
use std::{collections::BTreeSet, fs, io, mem};

const IS_Z: bool = cfg!(target_arch = "s390x");

/// An event, as it has been asked for.
#[derive(Clone)]
pub struct CountedEvent {
    pub event: CounterEvent,
    /// Its name, with the mask and the flags that the user has given.
    pub label: String,
    pub kernel: bool,
    pub user: bool,
    /// Whether only a metric needs it. The machine may lack it then.
    is_optional: bool,
}

impl CountedEvent {
    fn new(spec: &CountSpec, catalogue: &Catalogue, is_optional: bool) -> Result<Self> {
        let mask = spec.mask.as_deref();
        let event = catalogue.resolve(&spec.name, mask.unwrap_or_default())?;
        let mut label = event.name.clone();
        if !label.contains(':') && (mask.is_some() || spec.modes.is_some()) {
            label += &format!(":{}", mask.unwrap_or("0"));
        }
        if let Some((kernel, user)) = spec.modes {
            label += &format!(":{}:{}", u8::from(kernel), u8::from(user));
        }
        let (kernel, user) = spec.modes.unwrap_or((true, true));
        Ok(Self {
            event,
            label,
            kernel,
            user,
            is_optional,
        })
    }

    pub fn all(arguments: &Arguments, catalogue: &Catalogue) -> Result<Vec<Self>> {
        let default = [CountSpec::named("CPU_CYCLES")];
        let specs = if arguments.events.is_empty() {
            &default
        } else {
            &arguments.events[..]
        };
        let all = specs.iter().map(|spec| Self::new(spec, catalogue, false));
        let mut all = all.collect::<Result<Vec<_>>>()?;
        let metrics = if arguments.metrics {
            catalogue.metrics()
        } else {
            Vec::new()
        };
        for name in metrics.iter().flat_map(Metric::events) {
            let is_it = |other: &Self| {
                other.kernel
                    && other.user
                    && other.event.unit_mask == 0
                    && Metric::is_event(&other.event.name, name)
            };
            if !all.iter().any(is_it) {
                all.push(Self::new(&CountSpec::named(name), catalogue, true)?);
            }
        }
        Ok(all)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CountTarget {
    /// Each program that we go on to run.
    Children,
    Cpu(i32),
    Thread(i32),
}

impl CountTarget {
    pub fn all(arguments: &Arguments) -> Result<BTreeSet<Self>> {
        let mut targets =
            BTreeSet::from_iter(arguments.thread_list.iter().copied().map(Self::Thread));
        if !arguments.command.is_empty() {
            targets.insert(Self::Children);
        }
        for process in &arguments.process_list {
            let threads = fs::read_dir(format!("/proc/{process}/task"));
            let threads = threads.with_context(|| format!("there is no process {process}"))?;
            let number = |entry: fs::DirEntry| entry.file_name().to_str()?.parse().ok();
            targets.extend(threads.flatten().filter_map(number).map(Self::Thread));
        }
        if arguments.system_wide || !arguments.cpu_list.is_empty() {
            let list = fs::read_to_string("/sys/devices/system/cpu/online")
                .context("cannot list the CPUs")?;
            let online = list
                .split(',')
                .map(parse_cpus)
                .collect::<Result<Vec<_>>>()?;
            let ranges = if arguments.system_wide {
                &online
            } else {
                &arguments.cpu_list
            };
            for cpu in ranges.iter().cloned().flatten() {
                let is_online = online.iter().any(|range| range.contains(&cpu));
                ensure!(
                    is_online,
                    "CPU {cpu} is not online; these are: {}",
                    list.trim()
                );
                targets.insert(Self::Cpu(cpu));
            }
        }
        Ok(targets)
    }
}

/// What has been counted of one event, in one place or in all.
pub struct EventCount {
    pub event: CountedEvent,
    pub target: Option<CountTarget>,
    pub reading: Reading,
}

struct OpenCounter {
    event: usize,
    target: CountTarget,
    counter: PerfCounter,
    last: Reading,
}

pub struct OpenCounters {
    events: Vec<CountedEvent>,
    /// By place, and then by event.
    open: Vec<OpenCounter>,
}

impl OpenCounters {
    /// With `inherit`, the new threads and children of a thread count too.
    pub fn open(
        events: Vec<CountedEvent>,
        targets: &BTreeSet<CountTarget>,
        inherit: bool,
    ) -> Result<Self> {
        let mut open = Vec::new();
        for &target in targets {
            let (task, cpu) = match target {
                CountTarget::Children => (0, -1),
                CountTarget::Cpu(cpu) => (-1, cpu),
                CountTarget::Thread(thread) => (thread, -1),
            };
            for (event, wanted) in events.iter().enumerate() {
                // Our own copy stays off, because we run no program ourselves.
                let attributes =
                    Attributes::new(wanted.event.encoding, 0, wanted.kernel, wanted.user)
                        .with(Flag::Disabled, target == CountTarget::Children)
                        .with(Flag::EnableOnExec, target == CountTarget::Children)
                        .with(Flag::Inherit, inherit && task >= 0);
                let last = Reading::default();
                match PerfCounter::open(&attributes, task, cpu, None) {
                    Ok(counter) => open.push(OpenCounter {
                        event,
                        target,
                        counter,
                        last,
                    }),
                    // One of a process's threads has ended since we listed them.
                    Err(error) if inherit && Errno::from_io_error(&error) == Some(Errno::SRCH) => {}
                    Err(error) if wanted.is_optional && is_absent(&error) => {}
                    Err(error) => return Err(explain(&error, wanted, task, IS_Z)),
                }
            }
        }
        ensure!(!open.is_empty(), "the processes have ended");
        let is_missing = |index: &usize| open.iter().all(|open| open.event != *index);
        let missing = (0..events.len()).filter(is_missing);
        let missing = Vec::from_iter(missing.map(|index| &events[index]));
        if !missing.is_empty() {
            let remedy = IS_Z.then(|| format!(" Authorize {}.", counter_sets(&missing)));
            tell!(
                "ocount: some metrics are left out, because {} of their events cannot be counted \
                 here.{}",
                missing.len(),
                remedy.unwrap_or_default()
            );
        }
        Ok(Self { events, open })
    }

    /// What has been counted since the last time.
    pub fn read(&mut self, by_target: bool) -> Result<Vec<EventCount>> {
        let mut rows: Vec<EventCount> = Vec::new();
        let mut row_of_event = vec![None; self.events.len()];
        for OpenCounter {
            event,
            target,
            counter,
            last,
        } in &mut self.open
        {
            let now = counter.read().context("cannot read a counter")?;
            let reading = now.since(&mem::replace(last, now));
            match row_of_event[*event].filter(|_| !by_target) {
                Some(index) => EventCount::add(&mut rows[index], &reading),
                None => {
                    row_of_event[*event] = Some(rows.len());
                    rows.push(EventCount {
                        event: self.events[*event].clone(),
                        target: by_target.then_some(*target),
                        reading: reading.scaled(),
                    });
                }
            }
        }
        Ok(rows)
    }
}

impl EventCount {
    /// Each place has had its own share of the time, and is scaled by that.
    fn add(&mut self, more: &Reading) {
        self.reading.events = self.reading.events.saturating_add(more.scaled().events);
        self.reading.enabled_ns = self.reading.enabled_ns.saturating_add(more.enabled_ns);
        self.reading.running_ns = self.reading.running_ns.saturating_add(more.running_ns);
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::NOENT | Errno::OPNOTSUPP | Errno::NODEV | Errno::INVAL)
    )
}

/// The counter sets of IBM Z that hold `events`, in words.
fn counter_sets(events: &[&CountedEvent]) -> String {
    let set = |wanted: &&CountedEvent| match wanted.event.encoding {
        // Linux counts the cycles and instructions of programs alone with other counters.
        Encoding {
            kind: Encoding::GENERIC,
            ..
        } if !wanted.kernel => "problem-state",
        Encoding { config: ..32, .. } => "basic",
        Encoding { config: 32..64, .. } => "problem-state",
        Encoding {
            config: 64..128, ..
        } => "crypto-activity",
        Encoding {
            config: 128..448, ..
        } => "extended",
        _ => "MT-diagnostic",
    };
    let sets = Vec::from_iter(BTreeSet::from_iter(events.iter().map(set)));
    format!("the {} counter set", sets.join(" and the "))
}

fn explain(error: &io::Error, wanted: &CountedEvent, task: i32, is_z: bool) -> Error {
    let authorization = format!(
        "The partition needs the counter facility, and authorization for {}",
        counter_sets(&[wanted])
    );
    let remedy = match Errno::from_io_error(error) {
        Some(Errno::SRCH) => return anyhow!("there is no thread {task}"),
        Some(Errno::ACCESS | Errno::PERM) => {
            "Run as root, lower kernel.perf_event_paranoid, or count your own programs alone, with NAME:0:0:1"
        }
        Some(Errno::MFILE) => "Count fewer events or threads, or raise ulimit -n",
        Some(Errno::OPNOTSUPP) if is_z && !(wanted.kernel && wanted.user) => {
            "IBM Z can leave out only the kernel, and only for CPU_CYCLES and INSTRUCTIONS"
        }
        _ if is_z => &authorization,
        _ => "This CPU lacks the event, or this virtual machine has no counters",
    };
    anyhow!("cannot count {}: {error}. {remedy}", wanted.label)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wanted(name: &str, kernel: bool) -> CountedEvent {
        let catalogue = Catalogue::open(Some("z16")).unwrap();
        let wanted = CountedEvent::new(&CountSpec::named(name), &catalogue, false).unwrap();
        CountedEvent { kernel, ..wanted }
    }

    #[test]
    fn a_refusal_names_the_set_that_linux_would_have_used() {
        for (name, kernel, set) in [
            ("CPU_CYCLES", true, "basic"),
            ("CPU_CYCLES", false, "problem-state"),
            ("INSTRUCTIONS", false, "problem-state"),
            ("PROBLEM_STATE_INSTRUCTIONS", true, "problem-state"),
            ("AES_CYCLES", true, "crypto-activity"),
            ("r80", true, "extended"),
        ] {
            let error = explain(&Errno::NOENT.into(), &wanted(name, kernel), 0, true).to_string();
            assert!(
                error.ends_with(&format!("authorization for the {set} counter set")),
                "{error}"
            );
        }
        let events = ["r21", "r80", "r81"].map(|name| wanted(name, true));
        assert_eq!(
            counter_sets(&events.each_ref()),
            "the extended and the problem-state counter set"
        );
    }
}
