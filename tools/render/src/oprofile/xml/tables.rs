// SPDX-License-Identifier: MIT OR Apache-2.0

//! The tables at the end of an XML report, to which its body refers by number.

use super::{classes::XmlClasses, markup::Tag, XmlEntry};
use crate::oprofile::{field::address_digits, ReportOptions};
use oprofile_report::{text::printable, FunctionRef, FunctionRow, ImageName};
use oprofile_symbols::SourceLocation;
use std::{
    collections::{BTreeMap, HashMap},
    io::{self, Write},
    ops::Range,
};

pub struct XmlTables<'a> {
    options: &'a ReportOptions,
    classes: &'a XmlClasses<'a>,
    address_digits: usize,
    /// Each function's id. A function has one, however many applications ran it.
    ids: HashMap<(ImageName, Option<usize>), usize>,
    /// The `detaildata` elements of each function, by its id.
    details: BTreeMap<usize, Vec<String>>,
}

impl<'a> XmlTables<'a> {
    pub fn new(
        options: &'a ReportOptions,
        classes: &'a XmlClasses<'a>,
        entries: &[XmlEntry<'_>],
    ) -> Self {
        Self {
            options,
            classes,
            address_digits: address_digits(entries.iter().map(|entry| entry.row)),
            ids: HashMap::new(),
            details: BTreeMap::new(),
        }
    }

    pub fn id(&mut self, function: &FunctionRef) -> usize {
        let next = self.ids.len();
        *self
            .ids
            .entry((function.image.name.clone(), function.symbol_index))
            .or_insert(next)
    }

    /// Enters the addresses that `row` has in `columns`, and returns their numbers.
    pub fn add_details(&mut self, id: usize, row: &FunctionRow, columns: &[usize]) -> Range<usize> {
        if row.details.is_empty() {
            return 0..0;
        }
        let (function, with_lines) = (&row.function, self.options.debug_info);
        let digits = self.address_digits;
        let home = with_lines.then(|| function.location()).flatten();
        let elements = self.details.entry(id).or_default();
        let first = elements.len();
        for (&key, counts) in &row.details {
            let location = with_lines.then(|| function.location_of(key)).flatten();
            let is_elsewhere = |location: &&SourceLocation| {
                home.as_ref().is_none_or(|home| home.file != location.file)
            };
            for &column in columns.iter().filter(|&&column| counts.get(column) > 0) {
                let tag = Tag::new("detaildata")
                    .with("id", elements.len())
                    .gap(" ")
                    .with(
                        "vmaoffset",
                        format!("{:0digits$x}", function.address_of(key)),
                    )
                    .with_some("file", location.as_ref().filter(is_elsewhere).map(file_of))
                    .with_some("line", location.as_ref().map(|location| location.line));
                let count = Tag::new("count").with("class", self.classes.name(column));
                elements.push(format!(
                    "{tag}\n{count}\n{}</count>\n</detaildata>",
                    counts.get(column)
                ));
            }
        }
        first..elements.len()
    }

    pub fn write(mut self, out: &mut impl Write, entries: &[XmlEntry<'_>]) -> io::Result<()> {
        let functions = entries.iter().flat_map(|entry| {
            let calls = entry
                .node
                .iter()
                .flat_map(|node| node.callers.calls.iter().chain(&node.callees.calls));
            [&entry.row.function]
                .into_iter()
                .chain(calls.map(|call| &call.function))
        });
        let symbols: Vec<_> = functions
            .filter_map(|function| {
                Some((
                    self.ids
                        .remove(&(function.image.name.clone(), function.symbol_index))?,
                    function,
                ))
            })
            .collect();

        let digits = self.address_digits;
        writeln!(out, "<symboltable>")?;
        for &(id, function) in &symbols {
            let location = self
                .options
                .debug_info
                .then(|| function.location())
                .flatten();
            let tag = Tag::new("symboldata")
                .with("id", id)
                .gap(" ")
                .with("name", function.name())
                .with_some("file", location.as_ref().map(file_of))
                .with_some("line", location.as_ref().map(|location| location.line))
                .gap(" ")
                .with("startingaddr", format!("{:0digits$x}", function.address()));
            writeln!(out, "{}", tag.empty())?;
        }
        writeln!(out, "</symboltable>")?;

        if self.options.details {
            self.write_details(out)?;
            write_bytes(out, &symbols)?;
        }
        Ok(())
    }

    fn write_details(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "<detailtable>")?;
        for (id, elements) in &self.details {
            writeln!(out, "{}", Tag::new("symboldetails").with("id", id))?;
            elements
                .iter()
                .try_for_each(|element| writeln!(out, "{element}"))?;
            writeln!(out, "</symboldetails>")?;
        }
        writeln!(out, "</detailtable>")
    }
}

fn write_bytes(out: &mut impl Write, symbols: &[(usize, &FunctionRef)]) -> io::Result<()> {
    writeln!(out, "<bytestable>")?;
    for (id, function) in symbols {
        let function = function.image.binary.as_ref().zip(function.symbol());
        if let Some(code) = function.and_then(|(binary, symbol)| binary.code(symbol)) {
            writeln!(out, "{}", Tag::new("bytes").with("id", id))?;
            code.iter().try_for_each(|byte| write!(out, "{byte:02X}"))?;
            writeln!(out, "</bytes>")?;
        }
    }
    writeln!(out, "</bytestable>")
}

fn file_of(location: &SourceLocation) -> String {
    printable(location.file.as_bytes())
}
