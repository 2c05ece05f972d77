// SPDX-License-Identifier: MIT OR Apache-2.0

//! Annotated source files.

use super::{
    formatter::CountFormatter, preamble::comment, printable::printable_line, source_paths,
    Annotation,
};
use anyhow::{ensure, Result};
use indexmap::IndexMap;
use oprofile_report::{is_same_file, text::printable_os, ColumnCounts, FunctionRow, OutputTree};
use oprofile_symbols::SourceLocation;
use std::{
    cmp::Reverse,
    collections::BTreeMap,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

/// What the profile says about one source file.
#[derive(Default)]
struct SourceFile<'a> {
    /// The path that the compiler recorded.
    name: PathBuf,
    total: ColumnCounts,
    lines: BTreeMap<u32, ColumnCounts>,
    /// The sampled functions, by the line at which they begin.
    functions: BTreeMap<u32, Vec<&'a FunctionRow>>,
}

pub fn write(out: &mut impl Write, annotation: &Annotation<'_>) -> Result<()> {
    let Annotation {
        options, formatter, ..
    } = annotation;
    let files = gather(annotation.rows);
    if files.is_empty() {
        log::warn!(
            "no debug information covers the selected samples; build with -g, or use --assembly"
        );
    }
    let files: Vec<_> = (files.into_iter())
        .filter(|file| file.total.reaches(options.threshold, formatter.total))
        .map(|file| {
            (
                source_paths::locate(options, annotation.locator, &file.name),
                file,
            )
        })
        .filter(|(path, _)| source_paths::is_wanted(options, path))
        .collect();

    if let Some(directory) = &options.output_dir {
        return write_tree(&OutputTree::create(directory)?, annotation, &files);
    }
    out.write_all(annotation.preamble.as_bytes())?;
    for (path, file) in &files {
        file.write_totals(out, formatter)?;
        file.write_lines(out, formatter, path)?;
    }
    Ok(())
}

/// Writes each annotated file into `tree`. The totals come last, so that each line keeps its
/// number.
fn write_tree(
    tree: &OutputTree,
    annotation: &Annotation<'_>,
    files: &[(PathBuf, SourceFile<'_>)],
) -> Result<()> {
    let outputs = files.iter().map(|(path, _)| tree.path_of(path));
    for output in outputs.filter(|output| output.exists()) {
        ensure!(
            !files.iter().any(|(path, _)| is_same_file(path, &output)),
            "the output would replace the source file {output:?}; give another --output-dir"
        );
    }
    files.iter().try_for_each(|(path, file)| {
        tree.write(path, 0o666, |out| {
            let mut out = BufWriter::new(out);
            file.write_lines(&mut out, &annotation.formatter, path)?;
            file.write_totals(&mut out, &annotation.formatter)?;
            out.write_all(annotation.preamble.as_bytes())?;
            out.flush()
        })
    })
}

/// The files with samples, the largest first. As in OProfile, a tie goes to the one met last.
fn gather(rows: &[FunctionRow]) -> Vec<SourceFile<'_>> {
    let mut files = IndexMap::<String, SourceFile<'_>>::new();
    for row in rows {
        if let Some(SourceLocation { file, line }) = row.function.location() {
            let file = files.entry(file).or_default();
            file.functions.entry(line).or_default().push(row);
        }
        for (&key, counts) in &row.details {
            if let Some(SourceLocation { file, line }) = row.function.location_of(key) {
                let file = files.entry(file).or_default();
                file.total += counts;
                *file.lines.entry(line).or_default() += counts;
            }
        }
    }
    let named = |(name, file): (String, _)| SourceFile {
        name: name.into(),
        ..file
    };
    let mut files = Vec::from_iter(files.into_iter().map(named));
    files.retain(|file| !file.total.is_zero());
    files.reverse();
    files.sort_by_key(|file| Reverse(file.total.get(0)));
    files
}

impl SourceFile<'_> {
    fn write_totals(&self, out: &mut impl Write, formatter: &CountFormatter<'_>) -> io::Result<()> {
        let title = format!("Total samples for file : \"{}\"", printable_os(&self.name));
        writeln!(
            out,
            "{}",
            comment(&[title, String::new(), formatter.of(&self.total)])
        )?;
        if let Some(counts) = self.lines.get(&0) {
            write!(out, "<credited to line zero> {}", formatter.margin(counts))?;
        }
        writeln!(out)
    }

    /// Writes each line of the file at `path` with its samples. If the file cannot be read, lists
    /// only its functions.
    fn write_lines(
        &self,
        out: &mut impl Write,
        formatter: &CountFormatter<'_>,
        path: &Path,
    ) -> io::Result<()> {
        let text = match read(path) {
            Ok(text) => text,
            Err(error) => {
                log::warn!(
                    "cannot read {path:?}: {error}; if it has moved, give --search-dirs and \
                     --base-dirs"
                );
                let mut functions = self.functions.values().flatten();
                return functions.try_for_each(|row| writeln!(out, "{}", formatter.totals(&[row])));
            }
        };
        let (none, mut last) = (ColumnCounts::default(), 0);
        for (number, line) in (1..).zip(text.split_inclusive(|&byte| byte == b'\n')) {
            let functions = self.functions.get(&number).map_or(&[][..], Vec::as_slice);
            write!(
                out,
                "{}",
                formatter.margin(self.lines.get(&number).unwrap_or(&none))
            )?;
            out.write_all(&printable_line(line.strip_suffix(b"\n").unwrap_or(line)))?;
            writeln!(out, "{}", formatter.totals(functions))?;
            last = number;
        }
        if self.lines.keys().any(|&number| number > last) {
            log::warn!(
                "{path:?} has samples beyond its end, so it is not the text that was compiled; \
                 name the right sources with --search-dirs"
            );
        }
        Ok(())
    }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    // Debug information can name a device or a FIFO, so only a regular file is opened.
    let mut file = oprofile_symbols::open_regular(path).map_err(io::Error::other)?;
    let mut bytes = Vec::new();
    io::copy(&mut file, &mut bytes).map(|_| bytes)
}
