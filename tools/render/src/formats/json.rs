// SPDX-License-Identifier: MIT OR Apache-2.0

//! The whole document as one line of JSON.

use super::{Contents, Format, TableOptions};
use anyhow::Result;
use oprofile_report::document::Document;

/// `--format=json`
pub const FORMAT: Format = Format {
    name: "json",
    help: "Everything, for programs",
    is_table: false,
    shows_statistics: true,
    suits_terminal: true,
    contents: Contents {
        threads: true,
        most_with_cpus: usize::MAX,
        steps: 1000,
        listed_functions: 0,
    },
    encode,
};

fn encode(document: &Document, _: TableOptions) -> Result<Vec<u8>> {
    let mut out = serde_json::to_vec(document)?;
    out.push(b'\n');
    Ok(out)
}
