// SPDX-License-Identifier: MIT OR Apache-2.0

//! The lines that flame-graph tools read: `OUTER;INNER COUNT`.

use super::{Contents, Format, TableOptions};
use anyhow::Result;
use oprofile_report::document::{only_event, Document};
use oprofile_report::text::base_name;
use std::collections::BTreeMap;

/// `--format=folded`
pub const FORMAT: Format = Format {
    name: "folded",
    help: "A line for each stack, for flame-graph tools",
    is_table: false,
    shows_statistics: false,
    suits_terminal: true,
    contents: Contents {
        threads: true,
        ..Contents::FUNCTIONS
    },
    encode,
};

/// Each line begins with the process and, unless the profile has stacks, the image.
fn encode(document: &Document, _: TableOptions) -> Result<Vec<u8>> {
    only_event(&document.events, "--format=folded")?;
    let mut lines = BTreeMap::<_, u64>::new();
    for sample in &document.samples {
        let mut names = vec![document.process_name(sample)];
        for location in sample
            .stack
            .iter()
            .rev()
            .map(|location| &document.locations[*location])
        {
            let image = &document.images[document.functions[location.function].image];
            names.extend((!document.has_stacks).then(|| base_name(&image.path)));
            names.extend(location.frames.iter().rev().map(|frame| &*frame.name));
        }
        // The format cannot escape its separator, so a semicolon in a name becomes a colon.
        let line = Vec::from_iter(names.iter().map(|name| name.replace(';', ":"))).join(";");
        *lines.entry(line).or_default() += sample.count;
    }
    let lines = lines
        .iter()
        .map(|(line, count)| format!("{line} {count}\n"));
    Ok(String::from_iter(lines).into_bytes())
}
