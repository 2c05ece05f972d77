// SPDX-License-Identifier: MIT OR Apache-2.0

//! The comment that says how a listing was made. Its words are OProfile's, for scripts' sake.

use super::AnnotateOptions;
use crate::oprofile::{heading, numbers::rounded};
use anyhow::Result;
use oprofile_report::{text::printable_os, Arrangement};
use std::ffi::OsStr;

pub fn text(options: &AnnotateOptions, arrangement: &Arrangement) -> Result<String> {
    let mut lines = vec![
        format!("Command line: {}", spaced(&options.command_line)),
        String::new(),
        "Interpretation of command line:".into(),
    ];
    if options.assembly {
        lines.push("Output annotated assembly listing with samples".into());
        let arguments = spaced(&options.objdump_arguments);
        if !arguments.is_empty() {
            lines.push(format!(
                "Passing the following additional arguments to objdump ; \"{arguments}\""
            ));
        }
    } else {
        lines.push("Output annotated source file with samples".into());
        lines.push(match options.threshold {
            0.0 => "Output all files".into(),
            share => format!(
                "Output files where samples count reach {}% of the samples",
                rounded(share)
            ),
        });
    }
    lines.push(String::new());
    lines.extend(heading::lines(arrangement, arrangement.axis()?));
    Ok(comment(&lines))
}

pub fn comment(lines: &[String]) -> String {
    let body: String = lines.iter().map(|line| format!(" * {line}\n")).collect();
    format!("/* \n{body} */\n")
}

fn spaced(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    words
        .into_iter()
        .map(|word| printable_os(word) + " ")
        .collect()
}
