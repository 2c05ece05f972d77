// SPDX-License-Identifier: MIT OR Apache-2.0

//! One page that needs no network: the JSON, and a script that shows it.

use super::{Contents, Format, TableOptions};
use anyhow::Result;
use oprofile_record::Cause;
use oprofile_report::document::Document;
use std::collections::BTreeMap;

/// `--format=html`
pub const FORMAT: Format = Format {
    name: "html",
    help: "One page with a flame graph, functions, code, CPUs and losses",
    is_table: false,
    shows_statistics: true,
    suits_terminal: false,
    contents: Contents {
        threads: true,
        steps: 2000,
        listed_functions: 100,
    },
    encode,
};

const PAGE: &str = include_str!("html/page.html");
const STYLE: &str = include_str!("html/style.css");
/// The page's scripts. They share one scope, and the last one starts the page.
const SCRIPTS: [&str; 7] = [
    include_str!("html/elements.js"),
    include_str!("html/flame.js"),
    include_str!("html/table.js"),
    include_str!("html/functions.js"),
    include_str!("html/listing.js"),
    include_str!("html/books.js"),
    include_str!("html/main.js"),
];

fn encode(document: &Document, _: TableOptions) -> Result<Vec<u8>> {
    // `<` can occur only within a JSON string. Escaping it keeps a name from ending the script
    // element.
    let data = serde_json::to_string(document)?.replace('<', "\\u003c");
    let causes = BTreeMap::from_iter(Cause::ALL.iter().map(|cause| (cause.name, cause.warning)));
    let page = PAGE
        .replace("/* causes */", &serde_json::to_string(&causes)?)
        .replace("/* style */", STYLE)
        .replace("/* script */", &SCRIPTS.concat());
    Ok(page.replacen("/* data */", &data, 1).into_bytes())
}
