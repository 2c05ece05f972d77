// SPDX-License-Identifier: MIT OR Apache-2.0

//! Converting a file's records, part by part.

use super::{stream::Stream, summary::Summary};
use crate::convert::{Converter, FileId, FileIdentity, Host, MappedFile, Mapping, Origin, Rules};
use anyhow::Result;
use indexmap::IndexMap;
use linux_perf_data::PerfFileRecord;
use oprofile_record::{
    Cause, CpuReport, FileHandles, FileKind, HeldFile, MappedState, ProcessId, Record, Source,
};
use oprofile_symbols::meaningful_id;
use std::{
    collections::BTreeSet,
    fs::File,
    mem,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

/// The records of the file that make one part.
const PART: usize = 1024;
/// No IBM Z is faster, so the facility's samples lie at least so far apart.
const MOST_CYCLES_PER_NS: u64 = 6;
/// perf's own limit on a chain can be raised, but the collector keeps no more.
const MOST_CALLERS: usize = 4096;

/// A program or a library, as a recording knows it.
pub struct RecordedFile<'a> {
    /// The path that the file had. The vDSO's is `[vdso]`.
    pub path: &'a Path,
    /// The build id, in hexadecimal.
    pub build_id: Option<&'a str>,
    /// The device, the inode and the generation that the file had. A generation of 0 is not known.
    pub inode: Option<[u64; 3]>,
    /// When the file was first sampled, by a clock that has run since the recorded machine's boot.
    pub time: u64,
}

/// Knows where the recorded machine's files are now.
pub trait FileFinder {
    /// A file that is known to be the recorded one.
    fn image(&mut self, file: &RecordedFile<'_>) -> Option<File>;

    /// The perf map of a recorded process.
    fn jit_map(&mut self, pid: i32) -> Option<File>;
}

struct RecordedHost<'a> {
    summary: &'a Summary,
    finder: &'a mut dyn FileFinder,
    /// Each file, and the number that it has been handed over with. Its index is its id.
    files: IndexMap<MappedFile, Option<u64>>,
    last_number: u64,
    handed: Vec<HeldFile>,
}

impl Host for RecordedHost<'_> {
    fn add_file(&mut self, file: MappedFile, _: &Mapping, _: &[i32]) -> FileId {
        let entry = self.files.entry(file);
        let id = FileId(entry.index() as u64);
        entry.or_default();
        id
    }

    fn number(&mut self, id: FileId, _: &Mapping, _: i32, time: u64) -> u64 {
        let Some((MappedFile { path, identity }, number)) = self.files.get_index_mut(id.0 as usize)
        else {
            return 0;
        };
        if let Some(number) = number {
            return *number;
        }
        let listed = self
            .summary
            .build_ids
            .get(path.as_os_str().as_bytes())
            .cloned();
        let (build_id, inode) = match identity {
            FileIdentity::BuildId(id) => (meaningful_id(id).or(listed), None),
            FileIdentity::Inode {
                device,
                inode,
                generation,
            } => (listed, Some([*device, *inode, *generation])),
            FileIdentity::Unknown => (listed, None),
        };
        let found = self.finder.image(&RecordedFile {
            path,
            build_id: build_id.as_deref(),
            inode,
            time,
        });
        let mapped = found.as_ref().and_then(|file| file.metadata().ok());
        self.last_number += 1;
        self.handed.push(HeldFile {
            kind: FileKind::Image {
                number: self.last_number,
                mapped: mapped.as_ref().map(MappedState::of).unwrap_or_default(),
            },
            handles: found.and_then(|file| FileHandles::of(file).ok()),
            path: Some(PathBuf::from("/").join(path)),
            recorded_id: build_id,
            guard: None,
        });
        *number.insert(self.last_number)
    }

    fn add_generator(&mut self, _: i32, _: u64) -> u64 {
        0
    }

    fn add_heir(&mut self, process: ProcessId, ancestor: ProcessId) {
        (self.handed).push(HeldFile::inherited_names(process, ancestor));
    }

    fn add_jit_dump(&mut self, _: i32, _: FileId, _: &Mapping) {}

    fn end_generator(&mut self, pid: i32) {
        let held = self.finder.jit_map(pid).and_then(|file| {
            let (process, uid) = (
                ProcessId {
                    tgid: pid as u64,
                    birth: 0,
                },
                file.metadata().ok()?.uid().into(),
            );
            Some(HeldFile {
                kind: FileKind::JitNames {
                    process,
                    uid,
                    is_dump: false,
                },
                handles: FileHandles::of(file).ok(),
                path: None,
                recorded_id: None,
                guard: None,
            })
        });
        self.handed.extend(held);
    }

    fn is_idle(&self, _: u64) -> bool {
        false
    }
}

/// The second reading of a file. Each item has the files that its records need, and those records.
pub struct PerfData<'a> {
    summary: &'a Summary,
    stream: Option<Stream<'a>>,
    converter: Converter<RecordedHost<'a>>,
    /// The CPUs that have had any record.
    cpus: BTreeSet<Option<u32>>,
}

impl<'a> PerfData<'a> {
    /// Begins to read the file that `summary` is of.
    pub fn new(
        file: &'a File,
        summary: &'a Summary,
        finder: &'a mut dyn FileFinder,
    ) -> Result<Self> {
        let hardware_interval_ns = summary.events.iter().find_map(|event| match event.source {
            Source::Counter(counter) if event.is_late => Some(counter.count / MOST_CYCLES_PER_NS),
            _ => None,
        });
        let rules = Rules {
            architecture: crate::convert::Architecture::named(&summary.machine),
            depth: MOST_CALLERS,
            hardware_interval_ns,
            has_own_vdso: false,
            has_outsiders: false,
        };
        let host = RecordedHost {
            summary,
            finder,
            files: IndexMap::new(),
            last_number: 0,
            handed: Vec::new(),
        };
        Ok(Self {
            summary,
            stream: Some(Stream::new(file, &summary.layout)?),
            converter: Converter::new(host, rules),
            cpus: BTreeSet::new(),
        })
    }

    /// The books of each event and CPU, once all has been read. The recording has ended at `end_ns`.
    pub fn reports(mut self, end_ns: u64) -> Vec<CpuReport> {
        let length = self
            .summary
            .time
            .as_ref()
            .map_or(0, |time| time.end - time.start);
        let mut reports = Vec::new();
        for event in self
            .summary
            .events
            .iter()
            .filter(|event| event.samples() > 0)
        {
            for &cpu in &self.cpus {
                let (samples, events) = event.by_cpu.get(&cpu).copied().unwrap_or_default();
                let mut report = CpuReport::new(event.source, cpu.unwrap_or(0).into());
                report.counts = self.converter.take_counts(Origin {
                    source: event.source,
                    cpu,
                    is_late: event.is_late,
                });
                (report.time_ns, report.sampled_ns) =
                    (end_ns.saturating_sub(length)..end_ns, length);
                match event.source {
                    // A file does not say for how long its tasks have run, other than by their samples.
                    Source::Timer { .. } => report.unwatched_ns = length.saturating_sub(events),
                    _ => {
                        (report.events, report.running_ns, report.enabled_ns) =
                            (events, length.max(1), length.max(1))
                    }
                }
                reports.extend((samples > 0 || !report.counts.is_empty()).then_some(report));
            }
        }
        reports
    }
}

impl Iterator for PerfData<'_> {
    type Item = (Vec<HeldFile>, Vec<Record>);

    fn next(&mut self) -> Option<Self::Item> {
        let (stream, events, converter) = (
            self.stream.as_mut()?,
            &self.summary.events,
            &mut self.converter,
        );
        let mut time = 0;
        let mut add = |record: PerfFileRecord<'_>| {
            let PerfFileRecord::EventRecord { attr_index, record } = record else {
                return;
            };
            // An event that only tracks processes shares its ring, and its losses, with the first that samples.
            let mut candidates = [&events[attr_index]].into_iter().chain(events);
            let Some(event) = candidates.find(|event| !event.by_cpu.is_empty()) else {
                return;
            };
            let cpu = record.common_data().ok().and_then(|common| common.cpu);
            let origin = Origin {
                source: event.source,
                cpu,
                is_late: event.is_late,
            };
            self.cpus.insert(cpu);
            time = record.timestamp().unwrap_or(time);
            if converter.add(origin, &record).is_err() {
                converter.count(origin, Cause::GAPS, 1);
            }
        };
        let has_more = (0..PART).all(|_| stream.next(&mut add));
        converter.end_round(time);
        converter.strangers.clear();
        if !has_more {
            converter.take_living();
            self.stream = None;
        }
        Some((
            mem::take(&mut converter.host.handed),
            converter.take_records(),
        ))
    }
}
