// SPDX-License-Identifier: MIT OR Apache-2.0

//! What goes into a profile's books, beside the daemon's own counts.

use crate::events::Events;
use oprofile_store::{Books, Machine, Page, Usage};
use oprofile_stream::{gap_name, uapi::oprofile_books, Error, Source};
use oprofile_tools::facility::Facility;
use std::fs;

pub fn page<'a>(books: &'a mut Books, events: &Events, source: Source, cpu: u64) -> &'a mut Page {
    books
        .account(&events.account(source))
        .cpus
        .entry(cpu)
        .or_default()
}

pub fn post(books: &mut Books, events: &Events, kernel: &oprofile_books) -> Result<(), Error> {
    let account = books.account(&events.account(Source::of(kernel)?));
    if kernel.sampled > 0 {
        account.cover(Some(kernel.begin), Some(kernel.end));
    }
    let core = format!("/sys/devices/system/cpu/cpu{}/topology/core_id", kernel.cpu);
    let mut later = Page {
        core: fs::read_to_string(core)
            .ok()
            .and_then(|core| core.trim().parse().ok()),
        sampled_ns: kernel.sampled,
        stolen_ns: kernel.stolen,
        waited_ns: kernel.waited,
        usage: Usage {
            events: kernel.events,
            running_ns: kernel.running_ns,
            enabled_ns: kernel.enabled_ns,
            turns: kernel.counter_turns,
            in_nmi: kernel.sample_in_nmi,
        },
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
        bt_lost_no_mapping,
        counter_throttled,
        counter_unavailable
    );
    if let Some(cause) = gap_name(kernel.gap_cause) {
        later.note_gap(cause, kernel.gap_time);
    }
    account.cpus.entry(kernel.cpu).or_default().add(&later);
    Ok(())
}

pub fn this_machine(events: &Events) -> Machine {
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
        model: fields(&["Manufacturer:", "Type:", "Model:"]) + &events.processor,
        partition: fields(&["LPAR Name:", "VM00 Name:"]),
        kernel: uname.release().to_string_lossy().into(),
        obstacle: Facility::obstacle().unwrap_or_default().into(),
    }
}
