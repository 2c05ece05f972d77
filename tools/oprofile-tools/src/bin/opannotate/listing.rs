// SPDX-License-Identifier: MIT OR Apache-2.0

//! Matching the lines of objdump's listing with functions and samples.

use crate::figures::Figures;
use oprofile_report::{text::printable_line, Counts, Row};
use std::{
    collections::BTreeMap,
    io::{self, Write},
    ops::Range,
};

/// A sampled function, by the addresses that objdump shows.
pub struct Function<'a> {
    pub row: &'a Row,
    /// With the padding that follows it.
    pub addresses: Range<u64>,
}

impl<'a> Function<'a> {
    pub fn of(row: &'a Row) -> Option<Self> {
        let symbol = row.place.symbol()?;
        let addresses = symbol.address..symbol.address.saturating_add(symbol.padded_size);
        Some(Self { row, addresses })
    }
}

#[derive(Debug, PartialEq)]
enum Kind {
    /// `0000000000001139 <main>:`
    Label(u64),
    /// `    1139:\tpush`, or with `--prefix-addresses`, `0000000000001139 <main> push`
    Instruction(u64),
    /// A heading, source or a relocation.
    Other,
}

impl Kind {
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

enum Note<'a> {
    None,
    Beginning(&'a Row),
    Instruction(u64),
}

/// The lines of one run of objdump that belong to the chosen functions.
pub struct Listing<'a> {
    /// By their first address.
    functions: BTreeMap<u64, &'a Function<'a>>,
    lines: Vec<(Note<'a>, Vec<u8>)>,
    /// The first address of the function whose label was kept last.
    current: Option<u64>,
    /// The address of the last label, kept or not.
    label: u64,
    is_shown: bool,
}

impl<'a> Listing<'a> {
    pub fn new(functions: &'a [Function<'a>]) -> Self {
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

    pub fn push(&mut self, line: Vec<u8>) {
        let note = match Kind::of(&line) {
            Kind::Label(address) => {
                self.label = address;
                self.enter(address).map_or(Note::None, Note::Beginning)
            }
            // Below the label, it is source that looks like an instruction, such as `add:`.
            Kind::Instruction(address) if address >= self.label => {
                // objdump gives no label where only the debug file has the symbol.
                if let Some(row) = self.enter(address) {
                    let label = format!("{:016x} <{}>:", row.place.address(), row.place.name());
                    self.lines.push((Note::Beginning(row), label.into()));
                }
                Note::Instruction(address)
            }
            _ => Note::None,
        };
        if self.is_shown {
            self.lines.push((note, line));
        }
    }

    /// Moves on to `address`, and returns the function there if that has not been met yet.
    fn enter(&mut self, address: u64) -> Option<&'a Row> {
        let before = self.functions.range(..=address).next_back();
        let function = before.filter(|(_, function)| function.addresses.contains(&address));
        self.is_shown = function.is_some();
        let (&start, function) = function?;
        (self.current.replace(start) != Some(start)).then_some(function.row)
    }

    /// A sample within an instruction counts for that instruction.
    fn counts(&self) -> BTreeMap<u64, Counts> {
        let mut instructions = BTreeMap::new();
        for (note, _) in &self.lines {
            if let Note::Instruction(address) = note {
                instructions.insert(*address, Counts::default());
            }
        }
        for (&start, Function { row, .. }) in &self.functions {
            for (&key, counts) in &row.details {
                let address = row.place.address_of(key).max(start);
                if let Some((_, sum)) = instructions.range_mut(start..=address).next_back() {
                    *sum += counts;
                }
            }
        }
        instructions
    }

    pub fn write(&self, out: &mut impl Write, figures: &Figures<'_>) -> io::Result<()> {
        let mut counts = self.counts();
        for (note, line) in &self.lines {
            let (before, after) = match note {
                Note::None => (figures.margin(&Counts::default()), String::new()),
                Note::Beginning(row) => (String::new(), figures.totals(&[row])),
                Note::Instruction(address) => {
                    let counts = counts.remove(address).unwrap_or_default();
                    (figures.margin(&counts), String::new())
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
    use super::Kind;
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
            assert_eq!(Kind::of(line.as_bytes()), Kind::Other, "{line:?}");
        }
    }

    proptest! {
        #[test]
        fn any_name_or_operand_leaves_the_address_readable(address: u64, text: Vec<u8>) {
            let kind = |start: String, end: &[u8]| {
                Kind::of(&[start.as_bytes(), &text, end].concat())
            };
            prop_assert_eq!(kind(format!("{address:016x} <"), b">:"), Kind::Label(address));
            prop_assert_eq!(kind(format!("{address:8x}:\t"), b""), Kind::Instruction(address));
        }
    }
}
