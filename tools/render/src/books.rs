// SPDX-License-Identifier: MIT OR Apache-2.0

//! `opreport --books`: what became of every sample.

use crate::columns::aligned;
use anyhow::{Context, Result};
use oprofile_record::SampleClass;
use oprofile_report::{
    gaps,
    text::{printable, timestamp},
};
use oprofile_store::{CpuStats, Event, Machine, Profile, SourceStats};
use std::io::{self, Write};

const CLASSES: [SampleClass; 4] = [
    SampleClass::Recorded,
    SampleClass::Idle,
    SampleClass::Filtered,
    SampleClass::Lost,
];

/// Logs how many samples were idle. They lie in no image, so no table shows them.
pub fn note_idle_time(profile: &Profile) {
    let books = profile.manifest().ok().flatten().unwrap_or_default().books;
    for source_stats in &books.0 {
        let total = source_stats.total();
        let unsampled = source_stats.sum_of(SourceStats::unsampled_waits);
        let all = total.taken().saturating_add(unsampled);
        if let idle @ 1.. = total.total(SampleClass::Idle).saturating_add(unsampled) {
            log::info!(
                "Idle: {idle} of {all} {} samples ({:.1} %), which the percentages leave out.",
                printable(source_stats.as_event().title().as_bytes()),
                idle as f64 * 100.0 / all as f64
            );
        }
    }
}

/// Writes the profile's machine, and for each event a table by CPU and a table of causes.
pub fn write(out: &mut impl Write, profile: &Profile) -> Result<()> {
    let manifest = profile.manifest()?.with_context(|| {
        format!(
            "{:?} has no books. They are kept by our daemon, from the first dump after a start",
            profile.path()
        )
    })?;
    let Machine {
        host,
        model,
        partition,
        kernel,
        obstacle,
        backend,
    } = &manifest.machine;
    let profile = profile.path().to_string_lossy();
    for (label, value) in [
        ("Profile", &*profile),
        ("Host", host),
        ("Machine", model),
        ("Partition", partition),
        ("Kernel", kernel),
        ("Back end", backend),
        ("No hardware sampling", obstacle),
    ] {
        if !value.is_empty() {
            writeln!(out, "{label}: {}", printable(value.as_bytes()))?;
        }
    }
    for source_stats in &manifest.books.0 {
        write_heading(out, source_stats)?;
        write_cpus(out, source_stats)?;
        write_causes(out, source_stats)?;
    }
    for gap in gaps::of_books(&manifest.books) {
        writeln!(out, "Gap: {gap}")?;
    }
    Ok(())
}

fn write_heading(out: &mut impl Write, source_stats: &SourceStats) -> io::Result<()> {
    let SourceStats {
        event,
        interval,
        units_per_us,
        ..
    } = source_stats;
    let title = printable(source_stats.as_event().title().as_bytes());
    if source_stats.is_counter() {
        let usage = source_stats.total().usage;
        writeln!(out, "\nSource: {title}, every {interval} events")?;
        writeln!(
            out,
            "Counted: {} events in {} turns and {:.1} % of the time; {} samples in NMI",
            usage.events,
            usage.turns,
            100.0 * usage.share(),
            usage.in_nmi
        )?;
    } else {
        let unit = if event == Event::TIMER {
            "ns"
        } else {
            "cycles"
        };
        let hertz = *units_per_us as f64 * 1e6 / *interval as f64;
        writeln!(
            out,
            "\nSource: {title}, every {interval} {unit} ({hertz:.0} Hz)"
        )?;
    }
    if let (Some(begin), Some(end)) = (source_stats.begin_ns, source_stats.end_ns) {
        writeln!(out, "Time: {} to {}", timestamp(begin), timestamp(end))?;
    }
    Ok(())
}

fn write_cpus(out: &mut impl Write, source_stats: &SourceStats) -> io::Result<()> {
    let headings = "cpu core seconds stolen due taken recorded idle filtered lost";
    let mut rows = vec![headings.split(' ').map(String::from).collect::<Vec<_>>()];
    let total = source_stats.total();
    let all_cpus = source_stats
        .cpus
        .iter()
        .map(|(cpu, cpu_stats)| (cpu.to_string(), cpu_stats, source_stats.due(cpu_stats)));
    for (cpu, cpu_stats, due) in
        all_cpus.chain([("all".into(), &total, source_stats.sum_of(SourceStats::due))])
    {
        let core = cpu_stats.core.map_or("-".into(), |core| core.to_string());
        // Older profiles can have a stolen time that has wrapped.
        let stolen_ns = cpu_stats.stolen_ns.min(cpu_stats.sampled_ns);
        let seconds = [cpu_stats.sampled_ns, stolen_ns].map(|ns| format!("{:.3}", ns as f64 / 1e9));
        let classes = CLASSES.map(|class| cpu_stats.total(class));
        let samples = [due, cpu_stats.taken()].into_iter().chain(classes);
        let texts = [cpu, core].into_iter().chain(seconds);
        rows.push(
            texts
                .chain(samples.map(|count| count.to_string()))
                .collect(),
        );
    }
    write_aligned(out, &rows)?;
    if let unsampled @ 1.. = source_stats.sum_of(SourceStats::unsampled_waits) {
        writeln!(
            out,
            "Shared CPUs and perf give no samples of waits; {unsampled} idle ones were not due."
        )?;
    }
    Ok(())
}

fn write_causes(out: &mut impl Write, source_stats: &SourceStats) -> io::Result<()> {
    let mut rows = vec![["cpu", "count", "class", "cause"]
        .map(String::from)
        .to_vec()];
    for (cpu, CpuStats { counts, .. }) in &source_stats.cpus {
        for (name, count) in counts {
            let class = match SampleClass::of(name) {
                SampleClass::Recorded | SampleClass::Idle => continue,
                SampleClass::Filtered => "filtered",
                SampleClass::Lost => "lost",
                SampleClass::Incident => "incident",
            };
            let cause = printable(name.as_bytes());
            rows.push(vec![
                cpu.to_string(),
                count.to_string(),
                class.into(),
                cause,
            ]);
        }
    }
    if rows.len() == 1 {
        return Ok(());
    }
    writeln!(out)?;
    write_aligned(out, &rows)
}

fn write_aligned(out: &mut impl Write, rows: &[Vec<String>]) -> io::Result<()> {
    aligned(rows)
        .iter()
        .try_for_each(|line| writeln!(out, "{line}"))
}
