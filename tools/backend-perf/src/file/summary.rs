// SPDX-License-Identifier: MIT OR Apache-2.0

//! What has to be known of a file before its first sample can be stored.

use super::{
    layout::{until_nul, Fields, Layout, BUILD_ID},
    stream::{EventFields, Stream},
};
use crate::convert::{parse, Architecture};
use anyhow::{ensure, Context, Result};
use linux_perf_data::PerfFileRecord;
use linux_perf_event_reader::{
    constants::*, AttrFlags, CpuMode, EventRecord, Mmap2FileId, RawEventRecord, SampleFormat,
};
use oprofile_record::{CounterId, Source};
use oprofile_symbols::meaningful_id;
use std::{
    collections::{BTreeMap, HashMap},
    fs::File,
    ops::Range,
};

// The numbers of the header's optional parts.
const BUILD_IDS: u64 = 2;
const HOST_NAME: u64 = 3;
const RELEASE: u64 = 4;
const MACHINE: u64 = 6;
const PROCESSOR: u64 = 8;
const EVENT_NAMES: u64 = 12;
/// The flag of a build id's record that says that it has the id's length.
const HAS_ID_LENGTH: u64 = 1 << 15;
const BASIC_SAMPLING: u64 = 0xb0000;

/// One event of a recording.
#[derive(Clone, Debug)]
pub struct RecordedEvent {
    /// What perf has called the event, or nothing.
    pub name: String,
    /// What its samples are filed under. Where perf has varied a counter's period, this has the mean.
    pub source: Source,
    /// Whether it is IBM Z's sampling facility.
    pub(super) is_late: bool,
    /// The samples of each CPU, and the events that they stand for.
    pub(super) by_cpu: BTreeMap<Option<u32>, (u64, u64)>,
}

impl RecordedEvent {
    /// How many samples the event has.
    pub fn samples(&self) -> u64 {
        self.by_cpu.values().map(|(samples, _)| samples).sum()
    }
}

/// The code of the kernel or a module.
#[derive(Clone, Debug)]
pub struct KernelMapping {
    /// A module's file or its name in brackets, or `[kernel.kallsyms]` and the name of a symbol.
    pub name: Vec<u8>,
    /// Where the code lay.
    pub addresses: Range<u64>,
    /// For the kernel, the address of that symbol.
    pub reference: u64,
    /// The build id, if the record has it.
    pub build_id: Option<String>,
}

/// What a first reading of a file has found. A text that the file lacks is empty.
pub struct Summary {
    /// The name of the recorded machine.
    pub host: String,
    /// The recorded kernel's release.
    pub release: String,
    /// The recorded machine's processor.
    pub processor: String,
    /// The events, in perf's order.
    pub events: Vec<RecordedEvent>,
    /// The build ids of the files that have samples, by their paths.
    pub build_ids: HashMap<Vec<u8>, String>,
    /// The kernel and its modules.
    pub kernel: Vec<KernelMapping>,
    /// Whether the recording has begun with a command's exec.
    pub is_of_command: bool,
    /// Whether the file is cut off or damaged, so that only its beginning can be read.
    pub is_incomplete: bool,
    /// The time from the first sample to the last.
    pub time: Option<Range<u64>>,
    /// What `uname -m` has said on the machine.
    pub machine: String,
    pub(super) layout: Layout,
}

/// Reads the body of a build id's record.
fn build_id(flags: u64, mut body: Fields<'_>) -> Option<(Vec<u8>, String)> {
    let (_pid, id, length, _padding) = (
        body.bytes(4)?,
        body.bytes(20)?,
        body.number(1)?,
        body.bytes(3)?,
    );
    let length = match flags & HAS_ID_LENGTH {
        0 => (id.iter().rposition(|byte| *byte != 0)? as u64 + 1).next_multiple_of(4),
        _ => length,
    };
    Some((
        until_nul(body.rest).into(),
        meaningful_id(id.get(..length as usize)?)?,
    ))
}

fn build_ids(mut all: Fields<'_>) -> HashMap<Vec<u8>, String> {
    let next = || {
        let (_kind, flags, length) = (all.number(4)?, all.number(2)?, all.number(2)?);
        Some(build_id(
            flags,
            Fields {
                rest: all.bytes(length.checked_sub(8)?)?,
                ..all
            },
        ))
    };
    std::iter::from_fn(next).flatten().collect()
}

fn event_names(mut all: Fields<'_>) -> Vec<String> {
    let attribute_bytes = all.number(4).and(all.number(4)).unwrap_or(0);
    let next = || {
        let (_attributes, ids, name) = (all.bytes(attribute_bytes)?, all.number(4)?, all.text()?);
        all.bytes(8 * ids).map(|_| name)
    };
    std::iter::from_fn(next).collect()
}

impl Summary {
    /// Reads the whole file once. Fails if it is none of perf's, or has no sample.
    pub fn of(file: &File) -> Result<Self> {
        let layout = Layout::of(file)?;
        let fields = layout
            .events
            .iter()
            .map(|event| EventFields::of(event, &layout));
        let fields: Vec<_> = fields
            .collect::<Option<_>>()
            .context("its events are damaged")?;
        ensure!(
            !fields
                .iter()
                .any(|event| event.format.contains(SampleFormat::READ)),
            "its samples carry counts of other events; record it without :S"
        );
        let text = |number| layout.feature(number).text().unwrap_or_default();
        let mut names = event_names(layout.feature(EVENT_NAMES)).into_iter();
        let empty = |_| RecordedEvent {
            name: names.next().unwrap_or_default(),
            source: Source::Timer { nanoseconds: 0 },
            is_late: false,
            by_cpu: BTreeMap::new(),
        };
        let mut summary = Self {
            host: text(HOST_NAME),
            release: text(RELEASE),
            processor: text(PROCESSOR),
            events: fields.iter().map(empty).collect(),
            build_ids: build_ids(layout.feature(BUILD_IDS)),
            kernel: Vec::new(),
            is_of_command: fields
                .iter()
                .any(|event| event.flags.contains(AttrFlags::ENABLE_ON_EXEC)),
            is_incomplete: layout.is_cut_off,
            time: None,
            // A file that has lost its end no longer says, and is most likely of such a machine as this.
            machine: String::from(
                Some(&*text(MACHINE))
                    .filter(|name| !name.is_empty())
                    .unwrap_or(match layout.order {
                        linux_perf_event_reader::Endianness::BigEndian => "s390x",
                        _ => Some(std::env::consts::ARCH)
                            .filter(|name| *name != "s390x")
                            .unwrap_or(""),
                    }),
            ),
            layout,
        };

        let mut stream = Stream::new(file, &summary.layout)?;
        while stream.next(|record| summary.add(record, &fields)) {}
        summary.is_incomplete |= stream.is_damaged();
        ensure!(
            summary.time.is_some(),
            "it has no samples; record for longer, with an event that samples"
        );
        let is_z = Architecture::named(&summary.machine) == Some(Architecture::S390x);
        for (number, (event, fields)) in summary.events.iter_mut().zip(&fields).enumerate() {
            event.classify(fields, number as u16, is_z);
        }
        Ok(summary)
    }

    fn add(&mut self, record: PerfFileRecord<'_>, fields: &[EventFields]) {
        match record {
            PerfFileRecord::EventRecord { attr_index, record } => {
                self.add_event_record(&record, attr_index, &fields[attr_index])
            }
            PerfFileRecord::UserRecord(record)
                if record.record_type.record_type().0 == BUILD_ID =>
            {
                let found = build_id(
                    record.misc.into(),
                    self.layout.fields(&record.data.as_slice()),
                );
                self.build_ids.extend(found);
            }
            PerfFileRecord::UserRecord(_) => {}
        }
    }

    fn add_event_record(
        &mut self,
        record: &RawEventRecord<'_>,
        index: usize,
        fields: &EventFields,
    ) {
        let (path, start, length, reference, build_id) = match parse(record) {
            Ok(EventRecord::Sample(sample)) => {
                let (samples, events) = self.events[index].by_cpu.entry(sample.cpu).or_default();
                (*samples, *events) = (
                    *samples + 1,
                    events.saturating_add(sample.period.unwrap_or(fields.period)),
                );
                let time = sample.timestamp.unwrap_or(0);
                let span = self.time.get_or_insert(time..time);
                *span = span.start.min(time)..span.end.max(time);
                return;
            }
            Ok(EventRecord::Mmap(map)) if map.cpu_mode == CpuMode::Kernel => {
                (map.path, map.address, map.length, map.page_offset, None)
            }
            Ok(EventRecord::Mmap2(map)) if map.cpu_mode == CpuMode::Kernel => {
                let id = match &map.file_id {
                    Mmap2FileId::BuildId(id) => meaningful_id(id),
                    Mmap2FileId::InodeAndVersion(_) => None,
                };
                (map.path, map.address, map.length, map.page_offset, id)
            }
            _ => return,
        };
        let (name, addresses) = (path.as_slice().into(), start..start.saturating_add(length));
        self.kernel.push(KernelMapping {
            name,
            addresses,
            reference,
            build_id,
        });
    }
}

impl RecordedEvent {
    fn classify(&mut self, fields: &EventFields, number: u16, is_z: bool) {
        let events = self
            .by_cpu
            .values()
            .fold(0u64, |sum, (_, events)| sum.saturating_add(*events));
        let count = events.checked_div(self.samples()).unwrap_or(0).max(1);
        let (kind, config) = (fields.kind, fields.config);
        self.is_late = is_z
            && matches!(
                (kind, config),
                (PERF_TYPE_HARDWARE, 0) | (PERF_TYPE_RAW, BASIC_SAMPLING)
            );
        self.source = match (kind, config) {
            (PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK | PERF_COUNT_SW_TASK_CLOCK) => {
                Source::Timer { nanoseconds: count }
            }
            _ => Source::Counter(CounterId {
                group: 0,
                number,
                kind,
                config,
                count,
            }),
        };
    }
}
