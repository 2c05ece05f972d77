// SPDX-License-Identifier: MIT OR Apache-2.0

//! Following processes through perf's records, and resolving the samples among them.

mod callers;
mod processes;

pub use processes::parse;

use super::{
    host::Host,
    late::LateSamples,
    names::Names,
    registers::Architecture,
    spaces::{Backing, Mapping, Miss, Process},
};
use foldhash::{HashMap, HashSet};
use linux_perf_event_reader::{
    constants::PERF_RECORD_MISC_SWITCH_OUT, CpuMode, EventRecord, RawEventRecord, RecordType,
    SampleRecord,
};
use oprofile_record::{
    AnonymousRegion, Cause, Code, Record, Sample, Site, Source, Task, TaskNames, TimeSpan,
};
use std::{io, mem, ops::RangeInclusive};

/// The id that perf gives to the idle task, and to all tasks outside our pid namespace.
const OUTSIDER: i32 = 0;
/// The entries of one of the sampling facility's blocks.
const BLOCK_ENTRIES: u64 = 126;
/// The least time for which replaced code is remembered, if samples come late.
const LEAST_HISTORY_NS: u64 = 3_000_000_000;

/// How records are to be read.
#[derive(Clone, Copy, Default)]
pub struct Rules {
    pub architecture: Option<Architecture>,
    /// The most callers of a sample.
    pub depth: usize,
    /// The interval of the sampling facility, if that is among the sources.
    pub hardware_interval_ns: Option<u64>,
    /// Whether every process has the same vDSO as the collector.
    pub has_own_vdso: bool,
    /// Whether there are tasks outside our pid namespace.
    pub has_outsiders: bool,
}

/// The event and the CPU that a record has come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    pub source: Source,
    /// `None` if a file does not say.
    pub cpu: Option<u32>,
    /// Whether the samples are the sampling facility's, and so older than their records.
    pub is_late: bool,
}

/// All that is needed of a sample without callers.
#[derive(Clone, Copy)]
struct Point {
    origin: Origin,
    mode: CpuMode,
    address: u64,
    pid: i32,
    tid: i32,
}

/// Turns perf's records, in the order of their times, into the collector's.
pub struct Converter<H> {
    pub host: H,
    pub records: Vec<Record>,
    /// The samples that are not among the records, and the incidents, by the cause's name.
    counts: HashMap<(Origin, &'static str), u64>,
    /// The processes that have had samples, and that no record has told of.
    pub strangers: HashSet<i32>,
    /// From this time on, records of mappings are missing, so no program's sample can be resolved.
    doubted_from: Option<u64>,
    rules: Rules,
    processes: HashMap<i32, Process>,
    names: Names,
    /// The names that `records` have last given each thread.
    stated: HashMap<i32, TaskNames>,
    /// The late samples of each CPU, or of each thread where CPUs are not known.
    late: HashMap<i32, LateSamples<Point>>,
}

impl<H: Host> Converter<H> {
    pub fn new(host: H, rules: Rules) -> Self {
        Self {
            host,
            records: Vec::new(),
            counts: HashMap::default(),
            strangers: HashSet::default(),
            doubted_from: None,
            rules,
            processes: HashMap::default(),
            names: Names::default(),
            stated: HashMap::default(),
            late: HashMap::default(),
        }
    }

    /// Takes the next record. Only [`Converter::end_round`] is sure to have resolved its sample.
    pub fn add(&mut self, origin: Origin, raw: &RawEventRecord<'_>) -> io::Result<()> {
        let time = raw.timestamp().unwrap_or(0);
        if raw.record_type == RecordType::SWITCH && origin.is_late {
            if let Some(cpu) = origin.cpu {
                self.late_samples(cpu as i32)
                    .switch(time, raw.misc & PERF_RECORD_MISC_SWITCH_OUT != 0);
            }
            return Ok(());
        }
        match parse(raw)? {
            EventRecord::Sample(sample) => self.add_sample(origin, &sample, time),
            EventRecord::Lost(lost) => self.count(origin, Cause::PERF_RING_FULL, lost.count),
            EventRecord::Throttle(_) => self.count(origin, Cause::THROTTLED, 1),
            other => {
                if let (EventRecord::Fork(fork), None, true) = (&other, origin.cpu, origin.is_late)
                {
                    self.late_samples(fork.tid).resume(time);
                }
                self.follow(other, raw.misc, time);
            }
        }
        Ok(())
    }

    /// Notes that the sampling facility has no undrained sample of this CPU from before `time`.
    pub fn resume(&mut self, cpu: u32, time: u64) {
        self.late_samples(cpu as i32).resume(time);
    }

    fn late_samples(&mut self, key: i32) -> &mut LateSamples<Point> {
        let interval_ns = self.rules.hardware_interval_ns.unwrap_or(0);
        self.late
            .entry(key)
            .or_insert_with(|| LateSamples::new(interval_ns))
    }

    /// For how long replaced code and ended processes are remembered.
    fn history_ns(&self) -> u64 {
        let of = |interval: u64| {
            interval
                .saturating_mul(2 * BLOCK_ENTRIES)
                .max(LEAST_HISTORY_NS)
        };
        self.rules.hardware_interval_ns.map_or(0, of)
    }

    /// Resolves the late samples, of which there may be more after `time`.
    pub fn end_round(&mut self, time: u64) {
        let history_ns = self.history_ns();
        let waiting = self
            .late
            .values_mut()
            .flat_map(|late| late.take(history_ns));
        for (window, point) in Vec::from_iter(waiting) {
            self.resolve(point, &window);
        }
        self.late
            .retain(|_, late| time.saturating_sub(late.last_news()) < history_ns);
    }

    /// Notes that records of processes may be missing from `time` on.
    pub fn doubt_from(&mut self, time: u64) {
        self.doubted_from = Some(self.doubted_from.map_or(time, |from| from.min(time)));
    }

    /// Whether there has been such a doubt. The caller is then to describe every process anew.
    pub fn take_doubt(&mut self) -> bool {
        self.doubted_from.take().is_some()
    }

    pub fn count(&mut self, origin: Origin, cause: &'static Cause, more: u64) {
        let count = self.counts.entry((origin, cause.name)).or_default();
        *count = count.saturating_add(more);
    }

    /// Takes away what has been counted for one event on one CPU.
    pub fn take_counts(&mut self, origin: Origin) -> Vec<(&'static Cause, u64)> {
        let take =
            |cause: &&'static Cause| Some((*cause, self.counts.remove(&(origin, cause.name))?));
        Cause::ALL.iter().filter_map(take).collect()
    }

    pub fn take_records(&mut self) -> Vec<Record> {
        self.stated.clear();
        mem::take(&mut self.records)
    }

    fn add_sample(&mut self, origin: Origin, sample: &SampleRecord<'_>, time: u64) {
        let point = Point {
            origin,
            mode: sample.cpu_mode,
            address: sample.ip.unwrap_or(0),
            pid: sample.pid.unwrap_or(0),
            tid: sample.tid.unwrap_or(0),
        };
        if origin.is_late {
            let key = origin.cpu.map_or(point.tid, |cpu| cpu as i32);
            self.late_samples(key).push(time, point);
        } else if self.resolve(point, &(time..=time)) && self.rules.depth > 0 {
            self.add_callers(point, sample, time);
        }
    }

    /// Records a sample, or counts it. Returns whether it is recorded.
    fn resolve(&mut self, point: Point, window: &RangeInclusive<u64>) -> bool {
        let (site, program) = match self.locate(point, window) {
            Ok(found) => found,
            Err(cause) => {
                self.count(point.origin, cause, 1);
                return false;
            }
        };
        let executable = match program.map(|mapping| (mapping.backing, mapping)) {
            Some((Backing::File(file), mapping)) => {
                self.host.number(file, &mapping, point.pid, *window.start())
            }
            _ => 0,
        };
        let (earliest, latest) = (*window.start(), *window.end());
        // A late sample gets a name that goes with the program in which it was found.
        let present = self.processes.get(&point.pid).and_then(|it| it.program);
        let time = match program.zip(present) {
            Some((own, present)) if own.since < present.since => earliest.max(own.since),
            Some((own, _)) => earliest.midpoint(latest).max(own.since).min(latest),
            None => earliest.midpoint(latest),
        };
        self.state_names(point, time);
        self.records.push(Record::Sample(Sample {
            time: TimeSpan { earliest, latest },
            source: point.origin.source,
            cpu: point.origin.cpu.unwrap_or(0).into(),
            task: Task {
                tid: point.tid.max(0) as u64,
                tgid: point.pid.max(0) as u64,
                executable,
            },
            site,
            count: 1,
        }));
        true
    }

    fn state_names(&mut self, Point { pid, tid, .. }: Point, time: u64) {
        self.look_at_cgroup(pid, time, false);
        let names = match pid {
            OUTSIDER if !self.rules.has_outsiders => TaskNames::of_idle_task(),
            _ => self.names.at(pid, tid, time),
        };
        // A task that has ended has no id.
        let tid = tid.max(0);
        if self.stated.get(&tid) != Some(&names) {
            self.stated.insert(tid, names.clone());
            self.records.push(Record::Names(tid as u64, names));
        }
    }

    /// The site of a sample, and a mapping of the program that ran.
    fn locate(
        &mut self,
        point: Point,
        window: &RangeInclusive<u64>,
    ) -> Result<(Site, Option<Mapping>), &'static Cause> {
        let Point { address, pid, .. } = point;
        let (earliest, latest) = (*window.start(), *window.end());
        let is_doubted = self.doubted_from.is_some_and(|from| from <= latest);
        let process = self
            .processes
            .get(&pid)
            .filter(|_| !is_doubted && pid != OUTSIDER);
        let program = process.and_then(|process| process.program_at(latest));
        let code = match point.mode {
            CpuMode::Kernel if pid == 0 && !point.origin.is_late && self.host.is_idle(address) => {
                return Err(Cause::IDLE)
            }
            CpuMode::Kernel => Code::Kernel,
            CpuMode::GuestKernel => Code::Guest { user: false },
            CpuMode::GuestUser => Code::Guest { user: true },
            CpuMode::User if pid < 0 => return Err(Cause::TASK_GONE),
            CpuMode::User => {
                let Some(process) = process else {
                    self.strangers.insert(pid);
                    return Err(Cause::NO_ADDRESS_SPACE);
                };
                if process.forked > latest {
                    return Err(Cause::TASK_GONE);
                }
                let (mapping, program) =
                    process.find(address, window).map_err(|miss| match miss {
                        Miss::NoMapping => Cause::NO_MAPPING,
                        Miss::Ambiguous => Cause::CODE_REPLACED,
                    })?;
                return Ok((self.site(pid, &mapping, address, earliest), program));
            }
            _ => return Err(Cause::INVALID),
        };
        Ok((Site { code, address }, program))
    }

    fn site(&mut self, pid: i32, mapping: &Mapping, address: u64, time: u64) -> Site {
        let vdso = match mapping.backing {
            Backing::File(file) => {
                let code = Code::File(self.host.number(file, mapping, pid, time));
                return Site {
                    code,
                    address: mapping.offset_of(address),
                };
            }
            Backing::Vdso => true,
            Backing::Anonymous => false,
        };
        let region = AnonymousRegion {
            start: mapping.start,
            end: mapping.end,
            vdso,
            birth: if vdso {
                0
            } else {
                self.birth_of_generator(pid)
            },
        };
        Site {
            code: Code::Anonymous(region),
            address,
        }
    }
}
