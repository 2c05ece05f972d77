// SPDX-License-Identifier: MIT OR Apache-2.0

//! The statistics in the log, with the labels that scripts know from OProfile's own daemon.

use oprofile_backend_oprofilefs::statistics;
use oprofile_collect::Totals;
use oprofile_record::Cause;

const OF_MACHINE: [(&str, &Cause); 4] = [
    ("samples lost due to buffer overflow", Cause::BUFFER_FULL),
    ("samples lost due to no mapping", Cause::NO_MAPPING),
    (
        "backtraces skipped due to no file mapping",
        Cause::STACK_LEFT_CODE,
    ),
    ("samples lost due to no mm", Cause::NO_ADDRESS_SPACE),
];
const OF_EACH_CPU: [(&str, &str); 4] = [
    ("samples lost cpu buffer overflow", Cause::QUEUE_FULL.name),
    ("samples received", statistics::TAKEN),
    ("backtrace aborted", Cause::STACK_DROPPED.name),
    ("samples lost invalid pc", Cause::INVALID.name),
];

/// Logs the daemon's own figures and, if it `has_modules`, theirs.
pub fn log(totals: Totals, has_modules: bool) {
    let line = |label: &str, value: u64| log::info!("Nr. {label}: {value}");
    log::info!("\n-- OProfile Statistics --");
    line("sample dumps", totals.batches);
    line("non-backtrace samples", totals.samples);
    line("kernel samples", totals.in_kernel);
    line("samples of other images", totals.filtered);
    line(
        "samples lost due to sample file open failure",
        totals.unwritten,
    );
    if !has_modules {
        return;
    }
    for (label, cause) in OF_MACHINE {
        line(label, statistics::total(cause.name));
    }
    for cpu in statistics::cpus() {
        log::info!("\n---- Statistics for cpu : {cpu}");
        for (label, name) in OF_EACH_CPU {
            line(label, statistics::of_cpu(cpu, name).unwrap_or(0));
        }
    }
}
