// SPDX-License-Identifier: MIT OR Apache-2.0

//! One page that needs no network: the JSON, and a script that shows it.

use oprofile_report::document::Document;
use std::io::{self, Write};

const PAGE: &str = include_str!("html/page.html");
const STYLE: &str = include_str!("html/style.css");
/// They share one scope, and the last begins the work.
const SCRIPTS: [&str; 7] = [
    include_str!("html/elements.js"),
    include_str!("html/flame.js"),
    include_str!("html/table.js"),
    include_str!("html/functions.js"),
    include_str!("html/listing.js"),
    include_str!("html/books.js"),
    include_str!("html/main.js"),
];

/// Writes it.
pub fn write(out: &mut impl Write, document: &Document) -> io::Result<()> {
    // Only a string can hold this character, and without it none can end the element.
    let data = serde_json::to_string(document)?.replace('<', "\\u003c");
    let page = PAGE
        .replace("/* style */", STYLE)
        .replace("/* script */", &SCRIPTS.concat());
    out.write_all(page.replacen("/* data */", &data, 1).as_bytes())
}
