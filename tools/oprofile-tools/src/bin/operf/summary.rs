// SPDX-License-Identifier: MIT OR Apache-2.0

//! What operf says at the end.

use crate::arguments::Arguments;
use anyhow::Result;
use oprofile_demangle::Demangling;
use oprofile_record::{Cause, SampleClass};
use oprofile_report::{
    text::{base_name, printable, printable_os},
    Arrangement, FileScope, FunctionProfile, FunctionRow, ImageLoader, Merge, SearchPaths,
    Selection, Specification, SymbolFilter,
};
use oprofile_store::{SessionDir, LOCAL_SESSION_DIR};
use oprofile_symbols::SourceLocation;
use std::{
    cmp::Reverse,
    collections::BTreeMap,
    fmt::{self, Write},
};

const ROWS: usize = 5;

/// The samples that the current profile has.
pub fn recorded(session: &SessionDir) -> u64 {
    let manifest = session.current().manifest().ok().flatten();
    manifest.map_or(0, |manifest| {
        manifest.books.total().total(SampleClass::Recorded)
    })
}

pub fn text(session: &SessionDir, arguments: &Arguments) -> String {
    let mut text = String::new();
    match write(&mut text, session, arguments) {
        Ok(()) => text,
        Err(error) => format!("{text}operf: {error:#}\n"),
    }
}

fn write(out: &mut String, session: &SessionDir, arguments: &Arguments) -> Result<()> {
    for source_stats in session.current().manifest()?.unwrap_or_default().books.0 {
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
            let cut = cpu_stats.get(Cause::STACK_CUT_SHORT);
            write!(out, ", {cut} stacks cut short")?;
        }
        writeln!(out)?;
    }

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
