// SPDX-License-Identifier: MIT OR Apache-2.0

//! Matching the lines of objdump's listing with functions and samples.

use super::{formatter::CountFormatter, printable::printable_line};
use oprofile_report::{ColumnCounts, FunctionRow};
use std::{
    collections::BTreeMap,
    io::{self, Write},
    ops::Range,
};

/// A sampled function, by the addresses that objdump shows.
pub struct SampledFunction<'a> {
    pub row: &'a FunctionRow,
    /// The function's addresses, with the padding that follows it.
    pub addresses: Range<u64>,
}

impl<'a> SampledFunction<'a> {
    pub fn of(row: &'a FunctionRow) -> Option<Self> {
        let symbol = row.function.symbol()?;
        let addresses = symbol.address..symbol.address.saturating_add(symbol.padded_size);
        Some(Self { row, addresses })
    }
}

#[derive(Debug, PartialEq)]
enum LineKind {
    /// `0000000000001139 <main>:`
    Label(u64),
    /// `    1139:\tpush`, or with `--prefix-addresses`, `0000000000001139 <main> push`
    Instruction(u64),
    /// A heading, source or a relocation.
    Other,
}

impl LineKind {
    fn of(line: &[u8]) -> Self {
        let indent = line.iter().take_while(|&&byte| byte == b' ').count();
        let digits = line[indent..]
            .iter()
            .take_while(|byte| byte.is_ascii_hexdigit());
        let (digits, rest) = line[indent..].split_at(digits.count());
        let address = str::from_utf8(digits).ok();
        let address = address.and_then(|digits| u64::from_str_radix(digits, 16).ok());
        let is_named = indent == 0 && digits.len() >= 8 && rest.starts_with(b" <");
        match address {
            Some(address) if is_named && rest.ends_with(b">:") => Self::Label(address),
            Some(address) if is_named || rest.starts_with(b":\t") => Self::Instruction(address),
            _ => Self::Other,
        }
    }
}

/// Whether objdump, for lack of a symbol, has named a label after a section or another function.
fn is_borrowed_label(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line);
    [" <.", "+0x", "-0x"].iter().any(|mark| line.contains(mark))
}

fn label_of(row: &FunctionRow) -> Vec<u8> {
    format!("{:016x} <{}>:", row.function.address(), row.function.name()).into()
}

enum LineNote<'a> {
    None,
    Beginning(&'a FunctionRow),
    Instruction(u64),
}

/// The lines of one run of objdump that belong to the chosen functions.
pub struct AssemblyListing<'a> {
    /// The chosen functions, by their first address.
    functions: BTreeMap<u64, &'a SampledFunction<'a>>,
    lines: Vec<(LineNote<'a>, Vec<u8>)>,
    /// The first address of the function whose label was kept last.
    current: Option<u64>,
    /// The address of the last label, kept or not.
    label: u64,
    is_shown: bool,
}

impl<'a> AssemblyListing<'a> {
    pub fn new(functions: &'a [SampledFunction<'a>]) -> Self {
        Self {
            functions: (functions.iter())
                .map(|function| (function.addresses.start, function))
                .collect(),
            lines: Vec::new(),
            current: None,
            label: 0,
            is_shown: true,
        }
    }

    pub fn push(&mut self, mut line: Vec<u8>) {
        let note = match LineKind::of(&line) {
            LineKind::Label(address) => {
                self.label = address;
                let row = self.enter(address);
                if let Some(row) = row.filter(|_| is_borrowed_label(&line)) {
                    line = label_of(row);
                }
                row.map_or(LineNote::None, LineNote::Beginning)
            }
            // A line whose address lies below the label is source that looks like an instruction,
            // such as `add:`.
            LineKind::Instruction(address) if address >= self.label => {
                // objdump gives no label where only the debug file has the symbol.
                if let Some(row) = self.enter(address) {
                    self.lines.push((LineNote::Beginning(row), label_of(row)));
                }
                LineNote::Instruction(address)
            }
            _ => LineNote::None,
        };
        if self.is_shown {
            self.lines.push((note, line));
        }
    }

    /// Moves on to `address`, and returns the function there if that has not been met yet.
    fn enter(&mut self, address: u64) -> Option<&'a FunctionRow> {
        let before = self.functions.range(..=address).next_back();
        let function = before.filter(|(_, function)| function.addresses.contains(&address));
        self.is_shown = function.is_some();
        let (&start, function) = function?;
        (self.current.replace(start) != Some(start)).then_some(function.row)
    }

    /// The samples of each instruction, including those whose address lies within it.
    fn counts(&self) -> BTreeMap<u64, ColumnCounts> {
        let mut instructions = BTreeMap::new();
        for (note, _) in &self.lines {
            if let LineNote::Instruction(address) = note {
                instructions.insert(*address, ColumnCounts::default());
            }
        }
        for (&start, SampledFunction { row, .. }) in &self.functions {
            for (&key, counts) in &row.details {
                let address = row.function.address_of(key).max(start);
                if let Some((_, sum)) = instructions.range_mut(start..=address).next_back() {
                    *sum += counts;
                }
            }
        }
        instructions
    }

    pub fn write(&self, out: &mut impl Write, formatter: &CountFormatter<'_>) -> io::Result<()> {
        let mut counts = self.counts();
        for (note, line) in &self.lines {
            let (before, after) = match note {
                LineNote::None => (formatter.margin(&ColumnCounts::default()), String::new()),
                LineNote::Beginning(row) => (String::new(), formatter.totals(&[row])),
                LineNote::Instruction(address) => {
                    let counts = counts.remove(address).unwrap_or_default();
                    (formatter.margin(&counts), String::new())
                }
            };
            out.write_all(before.as_bytes())?;
            out.write_all(&printable_line(line))?;
            writeln!(out, "{after}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::LineKind;
    use proptest::prelude::*;

    #[test]
    fn source_is_not_taken_for_code() {
        for line in [
            "",
            "a <b>:",
            "  face = 1;",
            "dead:",
            "\t\t\t5: R_390_PC32DBL\tf",
            "1ffffffffffffffff:\tx",
        ] {
            assert_eq!(LineKind::of(line.as_bytes()), LineKind::Other, "{line:?}");
        }
    }

    proptest! {
        #[test]
        fn any_name_or_operand_leaves_the_address_readable(address: u64, text: Vec<u8>) {
            let kind = |start: String, end: &[u8]| {
                LineKind::of(&[start.as_bytes(), &text, end].concat())
            };
            prop_assert_eq!(kind(format!("{address:016x} <"), b">:"), LineKind::Label(address));
            prop_assert_eq!(kind(format!("{address:8x}:\t"), b""), LineKind::Instruction(address));
        }
    }
}
