// SPDX-License-Identifier: MIT OR Apache-2.0

//! One page that needs no network: a profile's tables, and a script that shows them.
//!
//! What holds for a whole profile, such as its heading and its verdict, is worked out here. The
//! script works out what depends on the reader's choices. `html/script/data.d.ts` describes the tables.

mod code;
mod functions;
mod heading;
mod run;
mod stacks;
mod trust;
mod words;

use super::{Contents, Format, TableOptions};
use anyhow::Result;
use base64::prelude::{Engine, BASE64_STANDARD};
use code::Code;
use flate2::{write::GzEncoder, Compression};
use functions::Functions;
use oprofile_record::Cause;
use oprofile_report::{
    comparison::{Comparison, Measure},
    document::Document,
};
use run::Run;
use serde::{Serialize, Serializer};
use stacks::Stacks;
use std::{collections::BTreeMap, io::Write};

/// `--format=html`
pub const FORMAT: Format = Format {
    name: "html",
    help: "One page with a flame graph, a time line, callers and code",
    is_table: false,
    shows_statistics: true,
    suits_terminal: false,
    contents: Contents {
        threads: true,
        most_with_cpus: 1 << 20,
        steps: 2000,
        listed_functions: 100,
    },
    encode,
};

const PAGE: &str = include_str!("html/page.html");
const STYLE: &str = include_str!("html/style.css");
/// The page's scripts. They share one scope, and the last one starts the page.
const SCRIPTS: &[&str] = &[
    include_str!("html/script/elements.js"),
    include_str!("html/script/words.js"),
    include_str!("html/script/model.js"),
    include_str!("html/script/state.js"),
    include_str!("html/script/tally.js"),
    include_str!("html/script/statistics.js"),
    include_str!("html/script/search.js"),
    include_str!("html/script/shapes.js"),
    include_str!("html/script/scene.js"),
    include_str!("html/script/heading.js"),
    include_str!("html/script/controls.js"),
    include_str!("html/script/timeline.js"),
    include_str!("html/script/colours.js"),
    include_str!("html/script/canvas.js"),
    include_str!("html/script/flame.js"),
    include_str!("html/script/table.js"),
    include_str!("html/script/functions.js"),
    include_str!("html/script/changes.js"),
    include_str!("html/script/tasks.js"),
    include_str!("html/script/books.js"),
    include_str!("html/script/code.js"),
    include_str!("html/script/details.js"),
    include_str!("html/script/main.js"),
];

/// Tables of up to so many bytes stay text, so that grep finds a name in an ordinary page.
const LONGEST_TEXT: usize = 1 << 20;

#[derive(Serialize)]
struct Tables<'a> {
    /// The only profile, or the earlier and the later one.
    runs: Vec<Run<'a>>,
    comparison: Option<Scale<'a>>,
    confidence: Option<f64>,
    #[serde(flatten)]
    functions: Functions<'a>,
    stacks: Stacks,
    code: Code<'a>,
    /// The words that follow each cause's count, in the singular and the plural.
    causes: BTreeMap<&'static str, [String; 2]>,
}

/// What the script needs to compare any part of two profiles as [`Comparison`] does.
#[derive(Serialize)]
struct Scale<'a> {
    is_of_shares: bool,
    unit: &'a str,
    weights: [f64; 2],
    wholes: [u64; 2],
    confidence: f64,
    basis: &'a str,
}

impl<'a> From<&'a Comparison> for Scale<'a> {
    fn from(comparison: &'a Comparison) -> Self {
        Self {
            is_of_shares: comparison.measure == Measure::Share,
            unit: &comparison.unit,
            weights: comparison.weights,
            wholes: comparison.samples,
            confidence: comparison.confidence,
            basis: &comparison.basis,
        }
    }
}

impl<'a> From<&'a Document> for Tables<'a> {
    fn from(document: &'a Document) -> Self {
        let earlier = document.earlier.as_deref();
        let comparison = document.comparison.as_ref().filter(|_| earlier.is_some());
        let documents = Vec::from_iter(earlier.into_iter().chain([document]));
        let (mut functions, mut stacks) = (Functions::new(), Stacks::new());
        let mut code = Code::default();
        // Without stacks on one side, the other's would have nothing to be compared with.
        let has_stacks = documents.iter().all(|it| it.has_stacks);
        let main_program = heading::programs(document).first().map(|(name, _)| *name);
        let mut runs = Vec::new();
        for (side, &own) in documents.iter().enumerate() {
            let renaming = comparison.map(|comparison| &comparison.renamings[side]);
            let indices = functions.add(own, renaming);
            code = Code::new(own, &indices);
            // Two builds of a command may differ in their names, and must still share their frames.
            let own_main = heading::programs(own).first().map(|(name, _)| *name);
            let are_commands = documents.iter().all(|it| it.is_of_command);
            let is_gone = |name| {
                heading::programs(document)
                    .iter()
                    .all(|(it, _)| *it != name)
            };
            let alias = own_main
                .filter(|name| are_commands && is_gone(*name))
                .zip(main_program);
            let source = stacks::Source {
                document: own,
                indices: &indices,
                code: &code,
                has_stacks,
                alias,
            };
            let leaves = stacks.add(&source, &mut functions);
            runs.push(Run::new(own, leaves, has_stacks, comparison.is_none()));
        }
        Self {
            runs,
            comparison: comparison.map(Scale::from),
            confidence: document.confidence,
            functions,
            stacks,
            code,
            causes: Cause::ALL
                .iter()
                .map(|it| (it.name, [it.warning(1), it.warning(2)]))
                .collect(),
        }
    }
}

/// Writes each number as its difference from the one before, which packs far better.
fn differences<S: Serializer>(column: &[u32], serializer: S) -> Result<S::Ok, S::Error> {
    let before = [&0].into_iter().chain(column);
    let pairs = column.iter().zip(before);
    serializer.collect_seq(pairs.map(|(own, before)| i64::from(*own) - i64::from(*before)))
}

fn encode(document: &Document, _: TableOptions) -> Result<Vec<u8>> {
    let json = serde_json::to_string(&Tables::from(document))?;
    let data = if json.len() <= LONGEST_TEXT {
        // `<` can occur only within a JSON string. Escaping it keeps a name from ending the script
        // element.
        json.replace('<', "\\u003c")
    } else {
        let mut packer = GzEncoder::new(Vec::new(), Compression::new(4));
        packer.write_all(json.as_bytes())?;
        serde_json::to_string(&BASE64_STANDARD.encode(packer.finish()?))?
    };
    let page = PAGE
        .replace("/* style */", STYLE)
        .replace("/* script */", &SCRIPTS.concat());
    Ok(page.replacen("/* data */", &data, 1).into_bytes())
}
