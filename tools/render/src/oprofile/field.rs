// SPDX-License-Identifier: MIT OR Apache-2.0

//! The fields of a table by function.

use oprofile_report::FunctionRow;
use std::io::{self, Write};

/// A field of the table. A field with a number holds the index of its column of samples.
#[derive(Clone, Copy)]
pub enum TableField {
    Address,
    Samples(usize),
    RunningSamples(usize),
    Percent(usize),
    RunningPercent(usize),
    Change(usize),
    Location,
    Image,
    Application,
    Function,
}

impl TableField {
    /// The heading and the width, which includes a space.
    fn shape(self) -> (&'static str, usize) {
        match self {
            Self::Address => ("vma", 9),
            Self::Samples(_) => ("samples", 9),
            Self::RunningSamples(_) => ("cum. samples", 14),
            Self::Percent(_) => ("%", 9),
            Self::RunningPercent(_) => ("cum. %", 11),
            Self::Change(_) => ("diff %", 10),
            Self::Location => ("linenr info", 28),
            Self::Image => ("image name", 25),
            Self::Application => ("app name", 25),
            Self::Function => ("symbol name", 30),
        }
    }

    pub fn heading(self) -> &'static str {
        self.shape().0
    }

    pub fn is_name(self) -> bool {
        matches!(self, Self::Image | Self::Application | Self::Function)
    }
}

/// Writes one line. A cell that is too long pushes the others along.
pub fn write_cells(
    out: &mut impl Write,
    indent: usize,
    cells: impl Iterator<Item = (TableField, String)>,
) -> io::Result<()> {
    let mut padding = indent;
    for (field, text) in cells {
        write!(out, "{:padding$}{text}", "")?;
        padding = field.shape().1.saturating_sub(text.len()).max(1);
    }
    writeln!(out)
}

/// How many digits the addresses of a report get.
pub fn address_digits<'a>(mut rows: impl Iterator<Item = &'a FunctionRow>) -> usize {
    let highest = |row: &FunctionRow| match (row.function.symbol(), row.details.keys().next_back())
    {
        (None, Some(&key)) => row.function.address_of(key),
        _ => row.function.address(),
    };
    if rows.any(|row| highest(row) > u32::MAX.into()) {
        16
    } else {
        8
    }
}
