// SPDX-License-Identifier: MIT OR Apache-2.0

//! The source and the instructions of the largest functions.

use super::{Document, FunctionListing, Instruction, ListedLine, SourceLine};
use crate::{progress, text::printable, FunctionRef, FunctionRow, ImageLocator, Objdump};
use anyhow::{ensure, Context, Result};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    fs,
    io::Read,
    os::unix::fs::MetadataExt,
    path::Path,
};

/// How many lines are shown before and after a line that has samples.
const CONTEXT: u32 = 4;
/// Callers get only their source, which costs no run of objdump, so more of them are listed.
const CALLERS_PER_FUNCTION: usize = 3;
const LONGEST_SOURCE: u64 = 16 << 20;
const LONGEST_LINE: usize = 400;
const MOST_CODE: u64 = 64 << 10;

/// Lists the `most` largest functions of each event, and the largest callers. `rows` has one row
/// for each function.
pub(super) fn of_largest(
    document: &Document,
    most: usize,
    locator: &ImageLocator,
    rows: &[FunctionRow],
) -> Vec<FunctionListing> {
    let largest = (0..document.events.len())
        .flat_map(|event| document.ranking(event, 0.0).into_iter().take(most));
    let largest = BTreeSet::from_iter(largest);
    let callers = (0..document.events.len())
        .flat_map(|event| largest_callers(document, event, most * CALLERS_PER_FUNCTION));
    let wanted = callers.chain(largest.iter().copied());
    let mut wanted = BTreeMap::from_iter(wanted.map(|index| (index, BTreeSet::new())));
    for location in &document.locations {
        if let Some(lines) = wanted.get_mut(&location.function) {
            let frames = location.frames.iter();
            lines.extend(frames.filter_map(|frame| frame.source.as_ref()));
        }
    }
    let (mut sources, mut objdumps) = (HashMap::new(), HashMap::new());
    let listing = |(index, lines): (usize, BTreeSet<&SourceLine>)| {
        let (function, mut notes) = (&rows[index].function, BTreeSet::new());
        if !function.image.name.origin().has_file() && !function.image.is_kernel {
            notes.insert(
                "Generated code has no source lines or instructions in a profile.".to_owned(),
            );
            return FunctionListing {
                function: index,
                source: Vec::new(),
                assembly: Vec::new(),
                notes: notes.into_iter().collect(),
            };
        }
        if lines.is_empty() {
            notes.insert(
                "There are no source lines; build it with -g, or set DEBUGINFOD_URLS.".to_owned(),
            );
        }
        let mut source = BTreeMap::new();
        for SourceLine { file, line } in lines.into_iter().filter(|source| source.line > 0) {
            let text = sources
                .entry(file.clone())
                .or_insert_with(|| read_source(&locator.source(file.as_ref())));
            notes.extend(
                text.as_ref()
                    .err()
                    .map(|error| format!("{file} cannot be read: {error}.")),
            );
            if is_newer(&locator.source(file.as_ref()), function) {
                notes.insert(format!(
                    "{file} is newer than the build; its lines may have moved."
                ));
            }
            let around = if text.is_ok() { CONTEXT } else { 0 };
            for near in line.saturating_sub(around).max(1)..=line.saturating_add(around) {
                let found = text
                    .as_ref()
                    .ok()
                    .and_then(|text| text.get(near as usize - 1));
                if found.is_some() || near == *line {
                    source.insert(
                        SourceLine {
                            file: file.clone(),
                            line: near,
                        },
                        found.cloned().unwrap_or_default(),
                    );
                }
            }
        }
        let mut instructions = || {
            let objdump =
                objdumps
                    .entry(document.functions[index].image)
                    .or_insert_with(|| {
                        let binary = function.image.binary.as_ref();
                        Objdump::find(binary.context(
                            "its image's file is not at hand; the kernel's needs --vmlinux",
                        )?)
                    });
            let objdump = objdump.as_ref().map_err(|error| format!("{error:#}"))?;
            disassemble(objdump, function).map_err(|error| format!("{error:#}"))
        };
        let assembly = match largest.contains(&index) {
            true => instructions(),
            false => Ok(Vec::new()),
        };
        notes.extend(
            assembly
                .as_ref()
                .err()
                .map(|error| format!("There are no instructions: {error}.")),
        );
        FunctionListing {
            function: index,
            source: source
                .into_iter()
                .map(|(source, text)| ListedLine { source, text })
                .collect(),
            assembly: assembly.unwrap_or_default(),
            notes: notes.into_iter().collect(),
        }
    };
    progress::over("Listing functions", wanted.into_iter())
        .map(listing)
        .collect()
}

/// The `most` functions with the most samples in and below them, of those that call another.
fn largest_callers(document: &Document, event: usize, most: usize) -> Vec<usize> {
    let functions = &document.functions;
    let calls =
        |index: &usize| functions[*index].with_callees[event] > functions[*index].samples[event];
    let mut callers = Vec::from_iter((0..functions.len()).filter(calls));
    callers.sort_by_key(|index| Reverse(functions[*index].with_callees[event]));
    callers.truncate(most);
    callers
}

fn is_newer(source: &Path, function: &FunctionRef) -> bool {
    let times = fs::metadata(source).ok().zip(function.image.built_at());
    times.is_some_and(|(source, built)| source.mtime() > built as i64)
}

fn shown(line: &[u8]) -> String {
    let pieces = line.trim_ascii_end().split(|byte| *byte == b'\t');
    let text = Vec::from_iter(pieces.map(printable)).join("\t");
    text.chars().take(LONGEST_LINE).collect()
}

fn read_source(path: &Path) -> Result<Vec<String>> {
    // Debug information can name a device or a FIFO, so only a regular file is opened.
    let (file, mut bytes) = (oprofile_symbols::open_regular(path)?, Vec::new());
    ensure!(
        file.metadata()?.len() <= LONGEST_SOURCE,
        "it is longer than 16 MiB"
    );
    file.take(LONGEST_SOURCE).read_to_end(&mut bytes)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.lines().map(|line| shown(line.as_bytes())).collect())
}

fn disassemble(objdump: &Objdump<'_>, function: &FunctionRef) -> Result<Vec<Instruction>> {
    let symbol = function
        .symbol()
        .context("these samples lie in no known function")?;
    let length = symbol.keys.end - symbol.keys.start;
    ensure!(
        length <= MOST_CODE,
        "it is longer than 64 KiB; use opannotate -a"
    );
    let start = format!("--start-address={}", symbol.address);
    let stop = format!("--stop-address={}", symbol.address.saturating_add(length));
    let mut instructions = Vec::new();
    objdump.run(
        &[start.as_ref(), stop.as_ref(), "--demangle".as_ref()],
        |line| {
            let line = shown(&line);
            instructions.extend(line.split_once(":\t").and_then(|(address, text)| {
                let address = u64::from_str_radix(address.trim(), 16).ok()?;
                Some(Instruction {
                    address,
                    text: text.into(),
                })
            }));
        },
    )?;
    Ok(instructions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_cut_between_characters() {
        let line = |letters| format!("\t{}", "é".repeat(letters));
        assert_eq!(shown(line(LONGEST_LINE).as_bytes()), line(LONGEST_LINE - 1));
    }
}
