// SPDX-License-Identifier: MIT OR Apache-2.0

//! Numbers as OProfile's options and settings write them.

use anyhow::{bail, ensure, Context, Result};
use std::ops::{Range, RangeInclusive};

/// Parses a number that is decimal, even with a leading zero, or hexadecimal after `0x`.
pub fn parse_number(text: &str) -> Result<u64> {
    let text = text.trim();
    let number = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => unsigned(&text[2..], 16),
        _ => unsigned(text, 10),
    };
    number.with_context(|| {
        format!("{text:?} is not a valid number; give a whole number, without a sign or a unit")
    })
}

/// Parses the value of one of OProfile's own knobs or masks, which is octal after a leading zero.
pub fn parse_knob(text: &str) -> Result<u64> {
    let text = text.trim();
    if !text.starts_with('0') || !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return parse_number(text);
    }
    unsigned(text, 8).with_context(|| {
        format!("{text:?} is not a valid number; leave out the leading zero, which makes it octal")
    })
}

/// Parses a number as [`parse_number`] does, and fails unless it lies in `range`.
pub fn parse_within(text: &str, range: RangeInclusive<u64>) -> Result<u64> {
    let number = parse_number(text)?;
    let (least, most) = (range.start(), range.end());
    ensure!(
        range.contains(&number),
        "give a number from {least} to {most}"
    );
    Ok(number)
}

/// Parses 0 or 1.
pub fn parse_flag(text: &str) -> Result<bool> {
    match text.trim() {
        "0" => Ok(false),
        "1" => Ok(true),
        other => bail!("{other:?} is neither 0 nor 1"),
    }
}

/// Parses `START,END` in hexadecimal.
pub fn parse_range(text: &str) -> Result<Range<u64>> {
    let address = |text: &str| {
        let text = text.trim().to_ascii_lowercase();
        unsigned(text.strip_prefix("0x").unwrap_or(&text), 16)
    };
    let range = text.split_once(',');
    let range = range.and_then(|(start, end)| Some(address(start)?..address(end)?));
    range
        .filter(|range| !range.is_empty())
        .with_context(|| format!("{text:?} is no range; give START,END in hexadecimal"))
}

/// The inverse of [`parse_range`].
pub fn format_range(range: &Range<u64>) -> String {
    format!("{:x},{:x}", range.start, range.end)
}

fn unsigned(digits: &str, radix: u32) -> Option<u64> {
    let number = u64::from_str_radix(digits, radix).ok();
    number.filter(|_| !digits.starts_with('+'))
}

/// Parses a rate in hertz, with or without a unit.
pub fn parse_rate(text: &str) -> Result<u64> {
    let lower = text.trim().to_ascii_lowercase();
    let number = lower.strip_suffix("hz").unwrap_or(&lower);
    let (number, factor) = number.strip_suffix('k').map_or((number, 1), |k| (k, 1000));
    match number.trim().parse::<u64>().map(|n| n.checked_mul(factor)) {
        Ok(Some(hertz @ 1..)) => Ok(hertz),
        _ => anyhow::bail!("{text:?} is no rate; give a whole number of Hz, such as 4000 or 4kHz"),
    }
}
