// SPDX-License-Identifier: MIT OR Apache-2.0

//! `--status` and `--list-sources`.

use crate::{
    actions::unwritten,
    config::{Config, Kernel, SEPARATIONS, SIZES},
    knobs::Plan,
    settings::Settings,
};
use anyhow::Result;
use oprofile_render::counter_usage::WITHOUT_NMI;
use oprofile_report::{gaps, text::printable};
use oprofile_store::{Keeper, SessionDir};
use oprofile_stream::{gap_name, uapi::OPROFILE_MAX_DEPTH};
use oprofile_tools::{
    bound, counter_setup,
    counters::{Choice, CounterSpec, CAN_OVERFLOW},
    daemon::Daemon,
    event::Source,
    facility::Facility,
    oprofilefs::{self, Gap, DEPTH},
    rates::Rates,
    say,
};
use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

/// Files in each CPU's statistics, and what to call them.
const KEPT: [(&str, &str); 5] = [
    ("sample_received", "taken"),
    ("sample_recorded", "recorded"),
    ("sample_idle", "idle"),
    ("sample_guest", "in virtual machines"),
    ("sample_filtered", "filtered"),
];
const LOST: [(&str, &str); 9] = [
    ("sample_lost_overflow", "to a full CPU buffer"),
    ("event_lost_overflow", "to a full event buffer"),
    ("sample_lost_no_mm", "with no address space"),
    ("sample_lost_no_mapping", "with no mapping"),
    ("sample_lost_no_cookie", "to too many files"),
    ("sample_invalid_eip", "invalid"),
    ("sampling_gaps", "gaps of unknown size"),
    ("backtrace_aborted", "traces cut by a full buffer"),
    ("bt_lost_no_mapping", "traces cut by a missing mapping"),
];
const LOST_BY_COUNTERS: [(&str, &str); 2] = [
    ("counter_throttled", "times throttled"),
    ("counter_unavailable", "times without a free counter"),
];

fn text(name: &(impl AsRef<OsStr> + ?Sized)) -> String {
    printable(name.as_ref().as_bytes())
}

pub fn status(settings: &Settings) -> Result<()> {
    let session = settings.session();
    let is_sampling = oprofilefs::read("enable")? != 0;
    let daemon = Daemon::find(&session);
    match &daemon {
        Some(daemon) if is_sampling => say!("Daemon running: pid {}", daemon.pid()),
        Some(daemon) => say!("Daemon paused: pid {}", daemon.pid()),
        None => say!("Daemon not running"),
    }
    if session.keeper() == Keeper::Dead {
        say!("Warning: {}", gaps::DAEMON_IS_DEAD);
    }
    say!("Session-dir: {}", text(session.path()));

    let config = settings.config()?;
    let plan = match daemon.is_some() || is_sampling {
        true => Plan::default(),
        false => Plan::new(&config, settings)?,
    };
    show_settings(&config, &plan)?;
    if daemon.is_some_and(|daemon| daemon.has_argument(bound::OPTION)) {
        let (files, mib) = (bound::MOST_FILES, bound::MOST_MIB);
        say!("Bound: the profile is closed as a period at {files} files or {mib} MiB");
    }

    let source = plan.source()?;
    say!("Source: {source}");
    match Rates::of(source) {
        _ if source == Source::Counters => show_counters(&config)?,
        // The knob may already hold the interval of the next start.
        Ok(rates) if is_sampling => {
            say!(
                "Rate: {}",
                rates.describe(oprofilefs::read("stats/interval")?)
            )
        }
        Ok(rates) => match plan.value(rates.knob)? {
            0 => say!("Rate: that of the kernel's tick"),
            interval => say!("Rate: {}", rates.describe(interval)),
        },
        Err(error) => say!("Rate: none, because {error}"),
    }
    show_books(&session)
}

fn show_counters(config: &Config) -> Result<()> {
    match &config.counters {
        Some(Choice::Events(events)) => {
            (events.iter().enumerate()).for_each(|(index, event)| say!("Event {index}: {event}"))
        }
        Some(Choice::Groups(groups)) => {
            (groups.iter().zip(1..)).for_each(|(group, index)| say!("Group {index}: {group}"))
        }
        None => say!(
            "Event 0: {}, unless set in /dev/oprofile",
            CounterSpec::default()
        ),
    }
    match oprofilefs::read_text("counters/delivery")?.trim() {
        "nmi" => say!("Delivery: NMI"),
        "irq" => say!("Delivery: IRQ, {WITHOUT_NMI}"),
        "mixed" => say!("Delivery: NMI for some samples, and IRQ for others"),
        _ => say!("Delivery: not known until the first sample"),
    }
    Ok(())
}

fn show_settings(config: &Config, plan: &Plan) -> Result<()> {
    if let Some(event) = config.event {
        say!("Event 0: {event}");
    }
    let separations = SEPARATIONS.iter().zip(config.separate);
    let words: String = separations
        .filter_map(|((.., word), on)| on.then_some(*word))
        .collect();
    say!("Separate options: {}", or_none(words));
    match &config.kernel {
        Kernel::NotChosen => say!("vmlinux file: "),
        Kernel::Unnamed => say!("vmlinux file: none"),
        Kernel::Vmlinux(path) => say!("vmlinux file: {}", text(path)),
    }
    let images = config.images.as_ref().map(text).unwrap_or_default();
    say!("Image filter: {}", or_none(images));
    let depth = plan.value(DEPTH)?.min(OPROFILE_MAX_DEPTH.into());
    say!("Call-graph depth: {depth}");
    for option in &config.daemon_options {
        say!("Daemon option: {}", text(option));
    }

    let [.., tables] = &SIZES;
    for size in &SIZES {
        let is_used = size.key == tables.key && plan.source()? == Source::Hardware;
        let exists = size.key != tables.key || !CAN_OVERFLOW;
        if is_used || exists && config.size(size).is_some() {
            say!("{}: {}", size.label, plan.value(size.knob)?);
        }
    }
    Ok(())
}

fn show_books(session: &SessionDir) -> Result<()> {
    let cpus = oprofilefs::cpus();
    let figures = |files: &[(&str, &str)]| {
        let mut figures = Vec::new();
        for (file, label) in files {
            let of_cpu = |cpu| oprofilefs::read(&format!("stats/cpu{cpu}/{file}"));
            let counts = cpus.iter().map(of_cpu).collect::<Result<Vec<_>>>()?;
            let total = counts.into_iter().fold(0, u64::saturating_add);
            figures.extend((total > 0).then(|| format!("{total} {label}")));
        }
        anyhow::Ok(figures)
    };
    let kept = figures(&KEPT)?.join(", ");
    say!("Samples since the last start: {}", or_none(kept));

    let mut lost = figures(&LOST)?;
    if CAN_OVERFLOW {
        lost.extend(figures(&LOST_BY_COUNTERS)?);
    }
    lost.extend(unwritten(session).map(|samples| format!("{samples} not stored")));
    say!("Losses: {}", or_none(lost.join(", ")));
    let named = |gap: Gap| Some((gap.cpu, gap_name(gap.cause)?, gap.time_ns));
    for gap in gaps::describe(oprofilefs::gaps().into_iter().filter_map(named)) {
        say!("Gap: {gap}");
    }
    Ok(())
}

fn or_none(text: String) -> String {
    if text.is_empty() {
        return "none".into();
    }
    text
}

pub fn list_sources() -> Result<()> {
    let selected = Plan::default().source()?;
    let state = |source| {
        if source == selected {
            "selected"
        } else {
            "available"
        }
    };
    if !CAN_OVERFLOW && Rates::of(Source::Hardware).is_err() {
        say!(
            "hardware: not available: {}",
            Facility::obstacle().unwrap_or("the kernel log says why")
        );
    } else if CAN_OVERFLOW && counter_setup::are_available() {
        say!("counters: {}", state(Source::Counters));
        say!("  Events: as --list-events shows them");
        say!("  Sees callers; and in NMI, code that runs with interrupts off.");
    } else if CAN_OVERFLOW {
        say!("counters: not available to this user, or on this machine");
    }
    for rates in Rates::available()? {
        let state = state(rates.source);
        let (shortest, longest) = rates.intervals.clone().into_inner();
        let (slowest, fastest) = rates.hertz().into_inner();
        say!("{}: {state}", rates.source);
        say!("  Rates: {slowest} to {fastest} Hz");
        say!("  Intervals: {shortest} to {longest} {}", rates.unit);
        say!(
            "  Set to: {}",
            rates.describe(oprofilefs::read(rates.knob)?)
        );
        match rates.source {
            Source::Hardware => {
                say!("  CPU speed: {} MHz", rates.units_per_second / 1_000_000);
                say!("  Sees code that runs with interrupts off, but no callers.");
            }
            _ => say!("  Sees callers, but no code that runs with interrupts off."),
        }
    }
    Ok(())
}
