// SPDX-License-Identifier: MIT OR Apache-2.0

//! `--status` and `--list-sources`.

use crate::{
    actions::unwritten,
    backend::Backend,
    config::{KernelChoice, SavedConfig},
    daemon::Daemon,
    daemon_options::BOUNDED,
    keys::{SEPARATIONS, SIZES},
    knob_writes::KnobWrites,
    orders::Order,
    perf_plan::PerfPlan,
    settings::Settings,
    Say,
};
use anyhow::Result;
use oprofile_backend_oprofilefs::{
    counter_knobs::{self, Delivery},
    limits::MOST_CALLERS,
    sampling, selected_source, statistics, Knob,
};
use oprofile_collect::Rotation;
use oprofile_plan::{CounterChoice, CounterSpec, Events, Rates, SourceKind, Support};
use oprofile_record::{Cause, SampleClass};
use oprofile_render::counter_usage::WITHOUT_NMI;
use oprofile_report::{gaps, text::printable_os};
use oprofile_store::{DaemonLock, SessionDir};

/// Describes the daemon, the settings, the source and the losses.
pub fn status(settings: &Settings, say: Say) -> Result<()> {
    let session = settings.session();
    let daemon = Daemon::find(&session);
    let backend = match &daemon {
        Some(daemon) if daemon.uses_perf() => Backend::Perf(""),
        Some(_) => Backend::Modules,
        None => settings.backend()?,
    };
    let is_sampling = match &daemon {
        Some(daemon) => daemon.is_sampling()?,
        None => backend == Backend::Modules && sampling::is_on()?,
    };
    match &daemon {
        Some(daemon) if is_sampling => say(&format!("Daemon running: pid {}", daemon.pid())),
        Some(daemon) => say(&format!("Daemon paused: pid {}", daemon.pid())),
        None => say("Daemon not running"),
    }
    if session.daemon_lock() == DaemonLock::Dead {
        say(&format!("Warning: {}", gaps::DAEMON_IS_DEAD));
    }
    say(&format!("Session-dir: {}", printable_os(session.path())));

    let config = settings.config()?;
    let writes = match backend {
        Backend::Perf(_) => None,
        Backend::Modules if daemon.is_some() || is_sampling => Some(KnobWrites::none()?),
        Backend::Modules => Some(KnobWrites::new(&config, settings)?),
    };
    show_settings(&config, writes.as_ref(), say)?;
    if daemon
        .as_ref()
        .is_some_and(|daemon| daemon.has_argument(BOUNDED))
    {
        let (files, mib) = (Rotation::MOST_FILES, Rotation::MOST_MIB);
        say(&format!(
            "Bound: the profile is closed as a period at {files} files or {mib} MiB"
        ));
    }
    let Some(writes) = writes else {
        let source = match daemon {
            Some(daemon) => daemon
                .order(Order::Describe)?
                .split_once(' ')
                .unwrap_or_default()
                .1
                .into(),
            None => format!(
                "{}, through {backend}",
                PerfPlan::of_settings(backend, &config)?.describe()
            ),
        };
        say(&format!("Source: {source}"));
        show_books(&session, say);
        return Ok(());
    };

    let source = writes.source()?;
    say(&format!("Source: {source}"));
    match Knob::interval_of(source).map(|knob| (knob, writes.machine.rates(source))) {
        None => show_counters(&config.request.events, say),
        Some((_, Err(error))) => say(&format!("Rate: none, because {error}")),
        Some((knob, Ok(rates))) => match if is_sampling {
            statistics::interval()
        } else {
            writes.value(knob)
        }? {
            0 => say("Rate: that of the kernel's tick"),
            interval => say(&format!("Rate: {}", rates.describe(interval))),
        },
    }
    show_statistics(&session, say);
    Ok(())
}

fn show_counters(events: &Events, say: Say) {
    match events {
        Events::Counters(CounterChoice::Events(events)) => (events.iter().zip(0..))
            .for_each(|(event, index)| say(&format!("Event {index}: {event}"))),
        Events::Counters(CounterChoice::Groups(groups)) => (groups.iter().zip(1..))
            .for_each(|(group, index)| say(&format!("Group {index}: {group}"))),
        _ => say(&format!(
            "Event 0: {}, unless set in /dev/oprofile",
            CounterSpec::default()
        )),
    }
    match counter_knobs::delivery() {
        Delivery::Nmi => say("Delivery: NMI"),
        Delivery::Irq => say(&format!("Delivery: IRQ, {WITHOUT_NMI}")),
        Delivery::Mixed => say("Delivery: NMI for some samples, and IRQ for others"),
        Delivery::Unknown => say("Delivery: not known until the first sample"),
    }
}

fn show_settings(config: &SavedConfig, writes: Option<&KnobWrites>, say: Say) -> Result<()> {
    if let Events::Single(event) = config.request.events {
        say(&format!("Event 0: {event}"));
    }
    let separations = SEPARATIONS.iter().zip(config.separate);
    let words = separations.filter_map(|((.., word), on)| on.then_some(*word));
    say(&format!("Separate options: {}", or_none(words.collect())));
    match &config.kernel {
        KernelChoice::NotChosen => say("vmlinux file: "),
        KernelChoice::Kallsyms => say("vmlinux file: none"),
        KernelChoice::Vmlinux(path) => say(&format!("vmlinux file: {}", printable_os(path))),
    }
    let images = config.images.as_ref().map(printable_os).unwrap_or_default();
    say(&format!("Image filter: {}", or_none(images)));
    let depth = writes.map_or(Ok(config.depth.unwrap_or(0)), |it| it.value(Knob::Depth))?;
    say(&format!("Call-graph depth: {}", depth.min(MOST_CALLERS)));
    for (option, value) in &config.daemon_options {
        say(&format!("Daemon option: {option}={}", printable_os(value)));
    }
    let Some(writes) = writes else {
        return Ok(());
    };
    for size in SIZES
        .iter()
        .filter(|size| size.knob.exists_on(&writes.machine))
    {
        let is_used = size.knob == Knob::HardwareTables && writes.source()? == SourceKind::Hardware;
        if is_used || config.size(size.knob).is_some() {
            say(&format!("{}: {}", size.label, writes.value(size.knob)?));
        }
    }
    Ok(())
}

/// Says what has become of the samples that were `taken` in the time that `when` names.
fn show_counts(when: &str, taken: u64, count_of: impl Fn(&Cause) -> u64, say: Say) {
    let (mut kept, mut lost) = (Vec::new(), Vec::new());
    kept.extend((taken > 0).then(|| format!("{taken} taken")));
    for &cause in Cause::ALL {
        let count = count_of(cause);
        let is_loss = matches!(cause.class, SampleClass::Lost | SampleClass::Incident);
        let list = if is_loss && cause != Cause::IN_GUEST {
            &mut lost
        } else {
            &mut kept
        };
        list.extend((count > 0).then(|| format!("{count} {}", cause.label)));
    }
    say(&format!("Samples {when}: {}", or_none(kept.join(", "))));
    say(&format!("Losses: {}", or_none(lost.join(", "))));
}

/// The counts of the current profile, for a back end that has no statistics of its own.
fn show_books(session: &SessionDir, say: Say) {
    let books = session
        .current()
        .manifest()
        .ok()
        .flatten()
        .unwrap_or_default()
        .books;
    let total = books.total();
    show_counts(
        "up to the last write",
        total.taken(),
        |cause| total.get(cause),
        say,
    );
    gaps::of_books(&books)
        .iter()
        .for_each(|gap| say(&format!("Gap: {gap}")));
}

fn show_statistics(session: &SessionDir, say: Say) {
    let count_of = |cause: &Cause| match cause == Cause::UNWRITTEN {
        true => unwritten(session),
        false => statistics::total(cause.name),
    };
    show_counts(
        "since the last start",
        statistics::total(statistics::TAKEN),
        count_of,
        say,
    );
    let gaps = statistics::gaps()
        .into_iter()
        .map(|(cpu, gap)| (cpu, gap.cause.name, gap.time_ns));
    gaps::describe(gaps)
        .iter()
        .for_each(|gap| say(&format!("Gap: {gap}")));
}

fn or_none(text: String) -> String {
    if text.is_empty() {
        return "none".into();
    }
    text
}

/// Describes what each source offers through a back end.
pub fn list_sources(backend: Backend, say: Say) -> Result<()> {
    let machine = backend.capabilities()?;
    let has_knobs = backend == Backend::Modules;
    let selected = has_knobs.then(|| selected_source(&machine)).transpose()?;
    let introduce = |source| {
        say(&format!(
            "{source}: {}",
            if Some(source) == selected {
                "selected"
            } else {
                "available"
            }
        ))
    };
    match &machine.hardware {
        Support::Available(facility) => {
            introduce(SourceKind::Hardware);
            show_rates(
                &machine.rates(SourceKind::Hardware)?,
                has_knobs.then_some(Knob::HardwareInterval),
                say,
            )?;
            say(&format!(
                "  CPU speed: {} MHz",
                facility.cycles_per_second / 1_000_000
            ));
            say("  Sees code that runs with interrupts off, but no callers.");
        }
        Support::Unavailable(obstacle) => say(&format!("hardware: not available: {obstacle}")),
        Support::NotOnPlatform => {}
    }
    match &machine.counters {
        Support::Available(()) => {
            introduce(SourceKind::Counters);
            say("  Events: as --list-events shows them");
            say("  Sees callers; and in NMI, code that runs with interrupts off.");
        }
        Support::Unavailable(obstacle) => say(&format!("counters: {obstacle}")),
        Support::NotOnPlatform => {}
    }
    introduce(SourceKind::Timer);
    show_rates(
        &machine.rates(SourceKind::Timer)?,
        has_knobs.then_some(Knob::TimerInterval),
        say,
    )?;
    say("  Sees callers, but no code that runs with interrupts off.");
    Ok(())
}

fn show_rates(rates: &Rates, knob: Option<Knob>, say: Say) -> Result<()> {
    let (shortest, longest) = rates.intervals.clone().into_inner();
    let (slowest, fastest) = rates.hertz().into_inner();
    say(&format!("  Rates: {slowest} to {fastest} Hz"));
    say(&format!(
        "  Intervals: {shortest} to {longest} {}",
        rates.unit
    ));
    if let Some(knob) = knob {
        say(&format!("  Set to: {}", rates.describe(knob.read()?)));
    }
    Ok(())
}
