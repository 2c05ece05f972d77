// SPDX-License-Identifier: MIT OR Apache-2.0

//! Annotated assembly.

use super::{
    listing::{AssemblyListing, SampledFunction},
    Annotation,
};
use anyhow::{ensure, Result};
use oprofile_report::{FunctionRow, Objdump, RowOrder};
use oprofile_symbols::Binary;
use std::{
    ffi::{OsStr, OsString},
    io::Write,
    slice,
};

/// Up to this many functions come largest first, each from a run of objdump. More come from one
/// run, in the order of their addresses. The number is OProfile's, because it shows in the output.
const MOST_RUNS: usize = 50;

/// Writes the assembly of each image. One that objdump cannot read fails the call only after the
/// rest are shown.
pub fn write(out: &mut impl Write, annotation: &Annotation<'_>) -> Result<()> {
    let (threshold, total) = (annotation.options.threshold, annotation.formatter.total);
    let mut rows = Vec::from_iter(annotation.rows);
    rows.retain(|row| row.counts.reaches(threshold, total));
    if rows.is_empty() {
        log::warn!("no function is left to show; loosen --threshold or the choice of symbols");
    }

    let mut unread = 0;
    for rows in
        rows.chunk_by_mut(|left, right| left.function.image.name == right.function.image.name)
    {
        RowOrder::default().sort(rows, |row| row);
        out.write_all(annotation.preamble.as_bytes())?;
        let functions = functions(rows);
        let binary = rows[0].function.image.binary.as_ref();
        let Some(binary) = binary.filter(|_| !functions.is_empty()) else {
            continue;
        };
        match Objdump::find(binary) {
            Ok(objdump) => write_image(out, annotation, &objdump, binary, &functions)?,
            Err(error) => {
                log::warn!("{error}");
                unread += 1;
            }
        }
    }
    out.flush()?;
    ensure!(
        unread == 0,
        "{unread} images could not be disassembled, and are left out"
    );
    Ok(())
}

fn functions<'a>(rows: &[&'a FunctionRow]) -> Vec<SampledFunction<'a>> {
    let function = |&row: &&'a FunctionRow| {
        SampledFunction::of(row).or_else(|| {
            log::warn!(
                "{} has samples in no known function, which are not shown; opreport -d lists them",
                row.function.image.name
            );
            None
        })
    };
    rows.iter().filter_map(function).collect()
}

fn write_image(
    out: &mut impl Write,
    annotation: &Annotation<'_>,
    objdump: &Objdump<'_>,
    binary: &Binary,
    functions: &[SampledFunction<'_>],
) -> Result<()> {
    let mut last_warning = String::new();
    let mut write_run = |functions: &[SampledFunction<'_>], range: &[String]| -> Result<()> {
        let mut arguments = Vec::from_iter(annotation.options.source.then_some(OsStr::new("-S")));
        arguments.extend(range.iter().map(OsStr::new));
        arguments.extend(
            annotation
                .options
                .objdump_arguments
                .iter()
                .map(OsString::as_os_str),
        );
        let mut listing = AssemblyListing::new(functions);
        let warning = objdump.run(&arguments, |line| listing.push(line))?;
        if !warning.is_empty() && warning != last_warning {
            log::warn!("of {:?}, objdump says: {warning}", binary.path());
            last_warning = warning;
        }
        Ok(listing.write(out, &annotation.formatter)?)
    };
    if functions.len() > MOST_RUNS {
        return write_run(functions, &[]);
    }
    functions.iter().try_for_each(|function| {
        let range = [
            format!("--start-address={}", function.addresses.start),
            format!("--stop-address={}", function.addresses.end),
        ];
        write_run(slice::from_ref(function), &range)
    })
}
