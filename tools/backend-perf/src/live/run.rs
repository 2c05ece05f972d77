// SPDX-License-Identifier: MIT OR Apache-2.0

//! Sampling, from one start to its stop.

use super::{
    clock,
    cpu_events::{CpuEvents, OpenError, RingSizes, LONGEST_TRACKER_RECORD},
    host::RunningHost,
    hotplug::online_cpus,
    refusals,
    reports::{cpu_times, LastReport},
    ring::{self, Ring},
    setup::{Scope, Setup},
    tasks::{self, Target},
};
use crate::convert::Converter;
use anyhow::{bail, ensure, Result};
use linux_perf_event_reader::RecordType;
use oprofile_record::{Cause, CpuReport, Gap, GapCause};
use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    os::fd::OwnedFd,
};

/// How often to open the events anew because a followed process has made a thread meanwhile.
const MOST_ATTEMPTS: usize = 8;

pub type LiveConverter = Converter<RunningHost>;

struct Cpu {
    events: CpuEvents,
    last_report: LastReport,
    /// For each sampled event, whether its ring was full, and no record has since said what that cost.
    may_have_lost: Vec<bool>,
}

pub struct Run {
    setup: Setup,
    sizes: RingSizes,
    cpus: BTreeMap<u32, Cpu>,
    /// The CPUs that were online at the last look.
    online: BTreeSet<u32>,
    /// Whether the command has begun, if there is one.
    has_records: bool,
    /// When every process was last described anew. Older records of processes would undo that.
    described: u64,
}

impl Run {
    pub fn start(setup: &Setup, converter: &mut LiveConverter, poller: &OwnedFd) -> Result<Self> {
        let online = online_cpus()?;
        let sizes = RingSizes::wanted(setup, online.len());
        let mut run = Self {
            setup: setup.fitted_to(sizes.samples),
            sizes,
            cpus: BTreeMap::new(),
            online: online.clone(),
            has_records: false,
            described: 0,
        };
        while let Err(error) = run.open(&online, &[], poller) {
            run.sizes = match (error, run.sizes.smaller(setup)) {
                (OpenError::Event(error), _) => return Err(error),
                (OpenError::Ring(_), Some(smaller)) => smaller,
                (OpenError::Ring(error), None) => {
                    bail!(refusals::of_ring(
                        &error,
                        run.sizes.of_one_cpu(setup) * online.len() as u64
                    ))
                }
            };
            run.setup = setup.fitted_to(run.sizes.samples);
        }
        ensure!(!run.cpus.is_empty(), "the process has ended");
        // A change after this has its record, and no sample comes before it.
        run.followed(&[])
            .into_iter()
            .for_each(|pid| tasks::describe(converter, pid, 0));
        run.begin_sampling(&online, converter);
        Ok(run)
    }

    /// The processes that are followed now. The `known` ones may have left their parents.
    fn followed(&self, known: &[i32]) -> Vec<i32> {
        match &self.setup.scope {
            Scope::Machine => tasks::all_pids(),
            Scope::Processes(ids) => {
                let roots = ids.iter().map(|id| tasks::process_of(*id));
                tasks::with_descendants(&Vec::from_iter(roots.chain(known.iter().copied())))
            }
            Scope::CommandOf(_) if !self.has_records => Vec::new(),
            Scope::CommandOf(parent) => {
                let mut pids = tasks::with_descendants(&[&[*parent], known].concat());
                pids.retain(|pid| pid != parent);
                pids
            }
        }
    }

    fn targets(&self, known: &[i32]) -> BTreeSet<Target> {
        let only = |tid, waits_for_exec| {
            [Target {
                tid,
                waits_for_exec,
                is_required: true,
            }]
            .into()
        };
        let named = match &self.setup.scope {
            Scope::Machine => return only(-1, false),
            Scope::CommandOf(parent) if !self.has_records => return only(*parent, true),
            Scope::CommandOf(_) => &[][..],
            Scope::Processes(ids) => ids,
        };
        let threads = self.followed(known).into_iter().flat_map(tasks::threads_of);
        threads
            .map(|tid| Target {
                tid,
                waits_for_exec: false,
                is_required: named.contains(&tid),
            })
            .collect()
    }

    /// Opens the events of `cpus`, and switches their trackers on.
    fn open(
        &mut self,
        cpus: &BTreeSet<u32>,
        known: &[i32],
        poller: &OwnedFd,
    ) -> Result<(), OpenError> {
        let (mut targets, mut opened) = (self.targets(known), Vec::new());
        for _ in 0..MOST_ATTEMPTS {
            opened.clear();
            let list = Vec::from_iter(targets.iter().copied());
            for &cpu in cpus {
                let events = CpuEvents::open(&self.setup, cpu, &list, self.sizes, poller)?;
                opened.extend(events.map(|events| (cpu, events)));
            }
            // A new thread may or may not have inherited the events, and must not get them twice.
            let before = mem::replace(&mut targets, self.targets(known));
            if targets.is_subset(&before) {
                break;
            }
        }
        for (cpu, events) in opened {
            events.tracker.enable();
            let last_report = LastReport::new(&self.setup, Default::default());
            let may_have_lost = vec![false; events.samplers.len()];
            self.cpus.insert(
                cpu,
                Cpu {
                    events,
                    last_report,
                    may_have_lost,
                },
            );
        }
        Ok(())
    }

    fn begin_sampling(&mut self, cpus: &BTreeSet<u32>, converter: &mut LiveConverter) {
        let times = cpu_times();
        for (number, cpu) in self
            .cpus
            .iter_mut()
            .filter(|(number, _)| cpus.contains(number))
        {
            cpu.last_report =
                LastReport::new(&self.setup, times.get(number).copied().unwrap_or_default());
            cpu.last_report.pass_over(&cpu.events);
            converter.resume(*number, clock::now());
            cpu.events
                .samplers
                .iter()
                .for_each(|sampler| sampler.enable());
        }
    }

    /// Converts every record up to this moment. Returns whether any has told of a process.
    ///
    /// If it `is_thorough`, the sampling facility first gives up the blocks that are not full.
    pub fn drain(&mut self, converter: &mut LiveConverter, is_thorough: bool) -> bool {
        let mut emptied = Vec::new();
        if is_thorough && self.setup.scope == Scope::Machine && self.setup.events[0].is_late() {
            for (number, cpu) in &self.cpus {
                cpu.events.samplers[0].disable();
                emptied.push((*number, clock::now()));
                cpu.events.samplers[0].enable();
            }
        }
        converter.host.files.round += 1;
        let now = clock::now();
        let has_news = self.convert_until(now, converter);
        converter.end_round(now);
        emptied
            .into_iter()
            .for_each(|(cpu, time)| converter.resume(cpu, time));
        self.has_records |= has_news;

        if converter.take_doubt() {
            self.described = clock::now();
            let known = converter.take_living();
            converter.strangers.extend(self.followed(&known));
        }
        for pid in mem::take(&mut converter.strangers) {
            tasks::describe(converter, pid, clock::now());
        }
        has_news
    }

    /// Returns whether any record has told of a process.
    fn convert_until(&mut self, now: u64, converter: &mut LiveConverter) -> bool {
        let of_events = self
            .setup
            .events
            .iter()
            .map(|it| self.setup.of_event(it).layout());
        let (layouts, mut queue) = (Vec::from_iter(of_events), Vec::new());
        let mut read = |ring, layout, origin| {
            let records = ring::records(Ring::unread(ring), layout);
            let timed = records.map_while(|(bytes, record)| {
                Some((
                    bytes,
                    record.timestamp().filter(|time| *time <= now)?,
                    record,
                ))
            });
            let (mut length, mut last_time) = (0, None);
            for (bytes, time, record) in timed {
                (length, last_time) = (length + bytes, Some(time));
                queue.push((time, origin, record));
            }
            (length, last_time)
        };
        // The samples come first. Each was written after the records that it depends on.
        let mut lengths = Vec::new();
        for (number, cpu) in &self.cpus {
            for ((sampler, event), layout) in cpu
                .events
                .samplers
                .iter()
                .zip(&self.setup.events)
                .zip(&layouts)
            {
                lengths.push(read(&sampler.ring, *layout, (event.on(*number), false)).0);
            }
        }
        let mut tracker_lengths = Vec::new();
        for (number, cpu) in &self.cpus {
            let (length, last_time) = read(
                &cpu.events.tracker.ring,
                layouts[0],
                (self.setup.events[0].on(*number), true),
            );
            if cpu.events.tracker.ring.free() < LONGEST_TRACKER_RECORD {
                converter.doubt_from(last_time.unwrap_or(0));
            }
            tracker_lengths.push(length);
        }

        queue.sort_by_key(|(time, ..)| *time);
        for (time, (origin, is_of_tracker), record) in queue {
            // A tracker's losses are no samples, and its fullness has told of them sooner.
            if is_of_tracker && (record.record_type == RecordType::LOST || time < self.described) {
                continue;
            }
            if let Err(error) = converter.add(origin, &record) {
                log::info!(
                    "a record of type {:?} cannot be read: {error}",
                    record.record_type
                );
            }
        }

        // The rings have gone on filling meanwhile, so they are fullest now.
        let sample_bytes = self
            .setup
            .events
            .iter()
            .map(|it| self.setup.of_event(it).sample_bytes());
        let mut lengths = lengths
            .into_iter()
            .zip(Vec::from_iter(sample_bytes).into_iter().cycle());
        for (cpu, &tracker_length) in self.cpus.values_mut().zip(&tracker_lengths) {
            let samplers = cpu.events.samplers.iter_mut().zip(&mut cpu.may_have_lost);
            for ((sampler, may_have_lost), (length, sample_bytes)) in samplers
                .zip(&mut lengths)
                .filter(|(_, (length, _))| *length > 0)
            {
                *may_have_lost = sampler.ring.free() < 2 * sample_bytes as usize;
                sampler.ring.consume(length);
            }
            if cpu.events.tracker.ring.free() < LONGEST_TRACKER_RECORD {
                converter.doubt_from(now);
            }
            cpu.events.tracker.ring.consume(tracker_length);
        }
        tracker_lengths.iter().any(|length| *length > 0)
    }

    /// The reports of all CPUs, since the last call.
    pub fn report(&mut self, converter: &mut LiveConverter) -> Vec<CpuReport> {
        self.report_on(
            &self.cpus.keys().copied().collect(),
            clock::now(),
            converter,
        )
    }

    fn report_on(
        &mut self,
        cpus: &BTreeSet<u32>,
        now: u64,
        converter: &mut LiveConverter,
    ) -> Vec<CpuReport> {
        let (times, mut reports) = (cpu_times(), Vec::new());
        for (&number, cpu) in self
            .cpus
            .iter_mut()
            .filter(|(number, _)| cpus.contains(number))
        {
            let own = cpu.last_report.advance(
                &self.setup,
                number,
                &cpu.events,
                times.get(&number).copied(),
                now,
            );
            for (mut report, event) in own.into_iter().zip(&self.setup.events) {
                let origin = event.on(number);
                report.counts.extend(converter.take_counts(origin));
                reports.push(report);
            }
        }
        reports
    }

    /// Ends sampling on `cpus`, and returns their last reports.
    fn close(&mut self, cpus: &BTreeSet<u32>, converter: &mut LiveConverter) -> Vec<CpuReport> {
        for cpu in cpus.iter().filter_map(|number| self.cpus.get(number)) {
            cpu.events
                .samplers
                .iter()
                .chain([&cpu.events.tracker])
                .for_each(|shared| shared.disable());
        }
        let now = clock::now();
        self.drain(converter, false);
        let mut reports = self.report_on(cpus, now, converter);
        let closed = cpus.iter().filter_map(|number| self.cpus.remove(number));
        // The kernel tells of a loss only along with the next sample.
        for (report, _) in reports
            .iter_mut()
            .zip(closed.flat_map(|cpu| cpu.may_have_lost))
            .filter(|(_, lost)| *lost)
        {
            report.counts.push((Cause::GAPS, 1));
            report.gap = Some(Gap {
                cause: GapCause::DROPPED,
                time_ns: clock::to_real(now),
            });
        }
        reports
    }

    /// Catches up with the CPUs that have come or gone, of which `changed` have done one or both.
    ///
    /// Events do not outlast their CPU's absence, so those of a CPU that is back are opened anew.
    pub fn follow_hotplug(
        &mut self,
        mut changed: BTreeSet<u32>,
        converter: &mut LiveConverter,
        poller: &OwnedFd,
    ) -> Vec<CpuReport> {
        let online = online_cpus().unwrap_or_else(|_| self.online.clone());
        changed.extend(online.symmetric_difference(&self.online));
        if changed.is_empty() {
            return Vec::new();
        }
        let mut reports = self.close(&changed, converter);
        let (new, known) = (&changed & &online, converter.living());
        self.online = online;
        for &cpu in &new {
            let cause = match self.open(&[cpu].into(), &known, poller) {
                Ok(()) => continue,
                Err(OpenError::Ring(_)) => GapCause::NO_MEMORY,
                Err(OpenError::Event(_)) => GapCause::REFUSED,
            };
            let mut report = CpuReport::new(self.setup.events[0].source, cpu.into());
            report.counts.push((Cause::GAPS, 1));
            report.gap = Some(Gap {
                cause,
                time_ns: clock::to_real(clock::now()),
            });
            reports.push(report);
        }
        if !new.is_empty() {
            // No record has told what processes have done on those CPUs so far.
            converter.doubt_from(u64::MAX);
            self.drain(converter, true);
            self.begin_sampling(&new, converter);
        }
        reports
    }

    /// Ends sampling, and returns the last reports.
    pub fn stop(mut self, converter: &mut LiveConverter) -> Vec<CpuReport> {
        let reports = self.close(&self.cpus.keys().copied().collect(), converter);
        converter.take_living();
        reports
    }
}
