// SPDX-License-Identifier: MIT OR Apache-2.0

//! From the structures that the event buffer's ioctls fill in to the collector's types.

use crate::{
    decoder::{narrow, source_of, DecodeError},
    uapi::*,
};
use oprofile_record::{
    Cause, CounterId, CpuReport, FileKind, Gap, GapCause, MappedState, ProcessId, Source,
};

pub fn cpu_report(books: &oprofile_books) -> Result<CpuReport, DecodeError> {
    let source = match source_of(books.source, books.interval, books.units_per_us)? {
        Source::Counter(_) => Source::Counter(CounterId {
            group: narrow(books.group)?,
            number: narrow(books.counter)?,
            kind: narrow(books.perf_type)?,
            config: books.perf_config,
            count: books.interval,
        }),
        source => source,
    };
    Ok(CpuReport {
        unwatched_ns: 0,
        source,
        cpu: books.cpu,
        time_ns: books.begin..books.end,
        sampled_ns: books.sampled,
        stolen_ns: books.stolen,
        waited_ns: books.waited,
        counts: vec![
            (Cause::IDLE, books.sample_idle),
            (Cause::FILTERED, books.sample_filtered),
            (Cause::INVALID, books.sample_invalid_eip),
            (Cause::QUEUE_FULL, books.sample_lost_overflow),
            (Cause::BUFFER_FULL, books.event_lost_overflow),
            (Cause::NO_ADDRESS_SPACE, books.sample_lost_no_mm),
            (Cause::NO_MAPPING, books.sample_lost_no_mapping),
            (Cause::TOO_MANY_FILES, books.sample_lost_no_cookie),
            (Cause::GAPS, books.sampling_gaps),
            (Cause::STACK_DROPPED, books.backtrace_aborted),
            (Cause::STACK_LEFT_CODE, books.bt_lost_no_mapping),
            (Cause::THROTTLED, books.counter_throttled),
            (Cause::NO_FREE_COUNTER, books.counter_unavailable),
        ],
        gap: gap_of(books.gap_cause, books.gap_time),
        events: books.events,
        running_ns: books.running_ns,
        enabled_ns: books.enabled_ns,
        turns: books.counter_turns,
        samples_in_nmi: books.sample_in_nmi,
    })
}

/// The gap that one of `OPROFILE_GAP_*` stands for. The cause 0 stands for none.
pub fn gap_of(cause: u64, time_ns: u64) -> Option<Gap> {
    let cause = match u32::try_from(cause).unwrap_or(u32::MAX) {
        0 => return None,
        OPROFILE_GAP_DROPPED => GapCause::DROPPED,
        OPROFILE_GAP_BROKEN_RING => GapCause::BROKEN_RING,
        OPROFILE_GAP_UNAUTHORIZED => GapCause::UNAUTHORIZED,
        OPROFILE_GAP_TAKEN_OVER => GapCause::TAKEN_OVER,
        OPROFILE_GAP_REFUSED => GapCause::REFUSED,
        OPROFILE_GAP_NO_MEMORY => GapCause::NO_MEMORY,
        _ => GapCause::UNKNOWN,
    };
    Some(Gap { cause, time_ns })
}

pub fn file_kind(file: &oprofile_file) -> FileKind {
    let process = ProcessId {
        tgid: file.tgid,
        birth: file.birth,
    };
    if file.kind == u64::from(OPROFILE_FILE_JIT_INHERITED) {
        let ancestor = ProcessId {
            tgid: file.cookie,
            birth: file.ctime,
        };
        return FileKind::InheritedNames { process, ancestor };
    }
    if file.kind != u64::from(OPROFILE_FILE_IMAGE) {
        return FileKind::JitNames {
            process,
            uid: file.uid,
            is_dump: file.kind == u64::from(OPROFILE_FILE_JIT_DUMP),
        };
    }
    FileKind::Image {
        number: file.cookie,
        mapped: MappedState {
            size: file.size,
            mtime_ns: file.mtime,
            ctime_ns: file.ctime,
            links: file.links,
            build_id_ending: (file.build_id != 0).then_some(file.build_id),
            has_new_metadata: file.renamed != 0 || file.access_changed != 0,
            is_overwritten: file.overwritten != 0,
        },
    }
}
