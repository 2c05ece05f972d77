// SPDX-License-Identifier: MIT OR Apache-2.0

//! What operf says at the end.

use crate::arguments::Arguments;
use anyhow::Result;
use oprofile_demangle::Demangling;
use oprofile_record::{Cause, SampleClass};
use oprofile_report::{
    describe_estimate,
    text::{base_name, printable, printable_os},
    Arrangement, FileScope, FunctionProfile, FunctionRow, ImageLoader, Merge, SearchPaths,
    Selection, Specification, SymbolFilter, UnnamedCode,
};
use oprofile_store::{Books, SessionDir, SourceStats, LOCAL_SESSION_DIR};
use oprofile_symbols::SourceLocation;
use oprofile_system::child;
use std::{
    cmp::Reverse,
    collections::BTreeMap,
    fmt::{self, Write},
    time::{Duration, Instant},
};

const ROWS: usize = 5;
/// A shorter run is mostly the start of a process.
const LEAST_TELLING_SECONDS: f64 = 0.2;

/// The samples that the current profile has.
pub fn recorded(session: &SessionDir) -> u64 {
    let manifest = session.current().manifest().ok().flatten();
    manifest.map_or(0, |manifest| {
        manifest.books.total().total(SampleClass::Recorded)
    })
}

/// How long the profile has taken.
#[derive(Clone, Copy)]
pub struct Times {
    elapsed: Duration,
    /// The CPU time of the command and of the children that it has waited for, if it has ended.
    of_command: Duration,
}

impl Times {
    /// Call it before the daemon ends, whose time would count as a child's.
    pub fn since(started: Instant, arguments: &Arguments) -> Self {
        let of_command = arguments.is_of_command().then(child::cpu_time_of_children);
        Self {
            elapsed: started.elapsed(),
            of_command: of_command.unwrap_or_default(),
        }
    }
}

fn write_times(
    out: &mut String,
    books: &Books,
    arguments: &Arguments,
    times: Times,
) -> fmt::Result {
    let of_samples = |source: &SourceStats| {
        let samples = source.total().total(SampleClass::Recorded) as f64;
        (!source.is_counter())
            .then(|| samples * source.interval as f64 / source.units_per_us as f64 / 1e6)
    };
    // With --append, the books also have earlier runs.
    let sampled = books
        .0
        .iter()
        .filter(|_| !arguments.append)
        .find_map(of_samples);
    let of_command = Some(times.of_command.as_secs_f64()).filter(|_| arguments.is_of_command());
    let elapsed = times.elapsed.as_secs_f64();
    let Some(busy) = sampled.into_iter().chain(of_command).reduce(f64::max) else {
        return writeln!(out, "operf: {elapsed:.2} s elapsed");
    };
    write!(
        out,
        "operf: {elapsed:.2} s elapsed, {busy:.2} s of CPU time"
    )?;
    if !arguments.system_wide && elapsed >= LEAST_TELLING_SECONDS && busy < elapsed / 2.0 {
        write!(
            out,
            ". The program mostly waited, and samples show only where it ran"
        )?;
    }
    writeln!(out)
}

pub fn text(session: &SessionDir, arguments: &Arguments, times: Times) -> String {
    let mut text = String::new();
    match write(&mut text, session, arguments, times) {
        Ok(()) => text,
        Err(error) => format!("{text}operf: {error:#}\n"),
    }
}

fn write(
    out: &mut String,
    session: &SessionDir,
    arguments: &Arguments,
    times: Times,
) -> Result<()> {
    let books = session.current().manifest()?.unwrap_or_default().books;
    for source_stats in &books.0 {
        let (cpu_stats, event) = (
            source_stats.total(),
            printable(source_stats.as_event().title().as_bytes()),
        );
        let (recorded, lost) = (
            cpu_stats.total(SampleClass::Recorded),
            cpu_stats.total(SampleClass::Lost),
        );
        write!(out, "operf: {recorded} samples of {event}, {lost} lost")?;
        if arguments.callgraph {
            let causes = Cause::ALL.iter().filter(|cause| cause.is_about_stacks);
            let cut: u64 = causes.map(|cause| cpu_stats.get(cause)).sum();
            write!(
                out,
                ", {cut} stack{} cut short",
                if cut == 1 { "" } else { "s" }
            )?;
            if let Some(estimate) = describe_estimate(source_stats) {
                write!(out, "\noperf: {estimate}")?;
            }
        }
        writeln!(out)?;
    }

    write_times(out, &books, arguments, times)?;

    let paths = SearchPaths {
        session_dir: session.path().into(),
        ..SearchPaths::default()
    };
    let scope = FileScope {
        arcs: false,
        dependents: true,
    };
    let selection = Selection::load(&Specification::default(), &paths, scope)?;
    let arrangement = Arrangement::new(selection, &[Merge::Lib, Merge::Cpu, Merge::Tgid]);
    let mut images = ImageLoader::new(&arrangement.selection.locator, Demangling::Smart);
    let functions = FunctionProfile::new(&arrangement, &mut images, &SymbolFilter::default(), true);
    for (index, column) in arrangement.columns.iter().enumerate() {
        if arrangement.columns.len() > 1 {
            writeln!(out, "{}:{}", column.title(), column.count)?;
        }
        write_largest(out, &functions, index)?;
    }

    for line in UnnamedCode::all_advice(&arrangement, &mut images) {
        writeln!(out, "{line}")?;
    }
    let option = match arguments.session_dir.as_os_str() == LOCAL_SESSION_DIR {
        true => String::new(),
        false => format!(" --session-dir={:?}", arguments.session_dir),
    };
    Ok(writeln!(
        out,
        "See more with: opreport{option} -l, or --format=html -o profile.html"
    )?)
}

fn write_largest(out: &mut String, functions: &FunctionProfile, column: usize) -> fmt::Result {
    let rows = functions.rows.iter();
    let mut rows = Vec::from_iter(rows.filter(|row| row.counts.get(column) > 0));
    rows.sort_by_key(|row| Reverse(row.counts.get(column)));
    for row in rows.into_iter().take(ROWS) {
        let percent = row.counts.percent(&functions.total, column);
        let image = printable_os(row.function.image.name.part(false));
        write!(out, "{percent:5.1} %  {}  ({image}", row.function.name())?;
        if let Some(SourceLocation { file, line }) = hottest_line(row, column) {
            write!(out, ", {}:{line}", printable(base_name(&file).as_bytes()))?;
        }
        writeln!(out, ")")?;
    }
    Ok(())
}

fn hottest_line(row: &FunctionRow, column: usize) -> Option<SourceLocation> {
    let mut lines = BTreeMap::<_, u64>::new();
    for (key, counts) in &row.details {
        if let Some(location) = row
            .function
            .location_of(*key)
            .filter(|location| location.line > 0)
        {
            *lines.entry(location).or_default() += counts.get(column);
        }
    }
    lines
        .into_iter()
        .max_by_key(|(_, samples)| *samples)
        .map(|(location, _)| location)
}
