// SPDX-License-Identifier: MIT OR Apache-2.0

//! The page's source lines and instructions. Stacks refer to them by number, from 1.

use foldhash::HashMap;
use indexmap::IndexSet;
use oprofile_report::document::{CodeLocation, Document, FunctionListing, SourceLine};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Default, Serialize)]
pub struct Code<'a> {
    files: Vec<&'a str>,
    /// Each is a file's index, a line's number and its text, in the order of the files.
    lines: Vec<(usize, u32, &'a str)>,
    listings: Vec<Listing<'a>>,
    #[serde(skip)]
    line_numbers: HashMap<(&'a str, u32), u32>,
    /// By the document's function: its listing, and the number of its first instruction.
    #[serde(skip)]
    listed: HashMap<usize, (&'a FunctionListing, u32)>,
}

#[derive(Serialize)]
struct Listing<'a> {
    function: u32,
    notes: &'a [String],
    /// The number of the first instruction.
    first: u32,
    /// Each is an address and a text.
    instructions: Vec<(String, &'a str)>,
}

impl<'a> Code<'a> {
    /// `indices` has the page's index for each of the document's functions.
    pub fn new(document: &'a Document, indices: &[u32]) -> Self {
        let (mut code, mut files, mut first) = (Self::default(), IndexSet::new(), 1);
        let lines = document.listings.iter().flat_map(|listing| &listing.source);
        for (source, text) in BTreeMap::from_iter(lines.map(|line| (&line.source, &*line.text))) {
            code.lines
                .push((files.insert_full(&*source.file).0, source.line, text));
            code.line_numbers
                .insert((&source.file, source.line), code.lines.len() as u32);
        }
        code.files = files.into_iter().collect();
        for listing in &document.listings {
            let instructions = listing.assembly.iter();
            code.listed.insert(listing.function, (listing, first));
            code.listings.push(Listing {
                function: indices[listing.function],
                notes: &listing.notes,
                first,
                instructions: instructions
                    .map(|it| (format!("{:x}", it.address), &*it.text))
                    .collect(),
            });
            first += listing.assembly.len() as u32;
        }
        code
    }

    /// The number of a line, or 0 if the page lacks it.
    pub fn line(&self, source: Option<&SourceLine>) -> u32 {
        let found = source.and_then(|it| self.line_numbers.get(&(&*it.file, it.line)).copied());
        found.unwrap_or(0)
    }

    /// The number of the instruction that holds a location, or 0 if the page lacks it.
    pub fn instruction(&self, location: &CodeLocation) -> u32 {
        let Some((listing, first)) = self.listed.get(&location.function) else {
            return 0;
        };
        match listing
            .assembly
            .partition_point(|it| it.address <= location.address)
        {
            0 => 0,
            after => first + after as u32 - 1,
        }
    }
}
