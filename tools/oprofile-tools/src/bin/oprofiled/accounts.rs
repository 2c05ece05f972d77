// SPDX-License-Identifier: MIT OR Apache-2.0

//! What goes into a profile's books, beside the daemon's own counts.

use oprofile_store::{Account, Books, Event, Machine, Page};
use oprofile_stream::{uapi::oprofile_books, Error, Source};
use std::fs;

/// Its event, its interval, and the units of that in a microsecond.
pub fn describe(source: Source) -> (&'static str, u64, u64) {
    match source {
        Source::Timer { nanoseconds } => (Event::TIMER, nanoseconds, 1000),
        Source::Hardware {
            cycles,
            cycles_per_us,
        } => (Event::HARDWARE, cycles, cycles_per_us),
    }
}

fn account(books: &mut Books, source: Source) -> &mut Account {
    let (event, interval, units_per_us) = describe(source);
    books.account(event, interval, units_per_us)
}

pub fn page(books: &mut Books, source: Source, cpu: u64) -> &mut Page {
    account(books, source).cpus.entry(cpu).or_default()
}

pub fn post(books: &mut Books, kernel: &oprofile_books) -> Result<(), Error> {
    let source = Source::new(kernel.source, kernel.interval, kernel.units_per_us)?;
    if kernel.sampled > 0 {
        account(books, source).cover(Some(kernel.begin), Some(kernel.end));
    }
    let core = format!("/sys/devices/system/cpu/cpu{}/topology/core_id", kernel.cpu);
    let mut later = Page {
        core: fs::read_to_string(core)
            .ok()
            .and_then(|core| core.trim().parse().ok()),
        sampled_ns: kernel.sampled,
        stolen_ns: kernel.stolen,
        ..Page::default()
    };
    macro_rules! count {
        ($($name:ident),*) => { $(later.count(stringify!($name), kernel.$name);)* };
    }
    count!(
        sample_idle,
        sample_filtered,
        sample_invalid_eip,
        sample_lost_overflow,
        event_lost_overflow,
        sample_lost_no_mm,
        sample_lost_no_mapping,
        sample_lost_no_cookie,
        sampling_gaps,
        backtrace_aborted,
        bt_lost_no_mapping
    );
    page(books, source, kernel.cpu).add(&later);
    Ok(())
}

pub fn this_machine() -> Machine {
    let sysinfo = fs::read("/proc/sysinfo").unwrap_or_default();
    let sysinfo = String::from_utf8_lossy(&sysinfo);
    let fields = |labels: &[&str]| {
        let value = |label: &&str| sysinfo.lines().find_map(|line| line.strip_prefix(label));
        let words = labels
            .iter()
            .filter_map(value)
            .flat_map(str::split_whitespace);
        words.collect::<Vec<_>>().join(" ")
    };
    let uname = rustix::system::uname();
    Machine {
        host: uname.nodename().to_string_lossy().into(),
        model: fields(&["Manufacturer:", "Type:", "Model:"]),
        partition: fields(&["LPAR Name:", "VM00 Name:"]),
        kernel: uname.release().to_string_lossy().into(),
    }
}
