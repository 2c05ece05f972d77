// SPDX-License-Identifier: MIT OR Apache-2.0

//! Functions as lines of `START SIZE NAME`, which is the format of perf's map files.

use crate::{ReusedCode, Symbol, SymbolTable};
use std::{collections::BTreeMap, mem, ops::Range};

/// An ambiguous stretch shows no more names than this.
const MOST_NAMES: usize = 4;
/// The start of a line that names the saved map of a process's ancestor.
const INHERITS: &str = "inherits ";

/// The start of a line that says when the function of the next line was loaded.
const LOADED: &str = "at ";

/// One line of a symbol map: a function and its addresses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MapEntry {
    /// The addresses of the function's code.
    pub code: Range<u64>,
    /// The function's name, which is the rest of the line.
    pub name: Vec<u8>,
}

impl MapEntry {
    /// Reads one line. Returns `None` if it lists no code.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let (code, name) = Self::code_in(line)?;
        let name = name.into();
        Some(Self { code, name })
    }

    /// Like [`MapEntry::parse`], without a copy of the name.
    pub fn code_in(line: &[u8]) -> Option<(Range<u64>, &[u8])> {
        let (start, rest) = number(line)?;
        let (size, name) = number(rest)?;
        let (code, name) = (start..start.checked_add(size)?, name.trim_ascii());
        (size > 0 && !name.is_empty()).then_some((code, name))
    }

    /// Appends the entry to `text` as one line, whatever its name holds.
    pub fn write_to(&self, text: &mut Vec<u8>) {
        let Range { start, end } = self.code;
        text.extend(format!("{start:x} {:x} ", end - start).bytes());
        text.extend(
            self.name
                .iter()
                .map(|&byte| if byte == b'\n' { b' ' } else { byte }),
        );
        text.push(b'\n');
    }
}

fn number(text: &[u8]) -> Option<(u64, &[u8])> {
    let text = text.trim_ascii_start();
    let digits = text.strip_prefix(b"0x").or(text.strip_prefix(b"0X"));
    let (digits, mut value) = (digits.unwrap_or(text), 0u64);
    // A kernel has 100,000 of these, and a detour through `str` takes three times as long.
    for (index, byte) in digits.iter().enumerate() {
        match char::from(*byte).to_digit(16) {
            Some(digit) if value >> 60 == 0 => value = value << 4 | u64::from(digit),
            _ => {
                return (index > 0 && byte.is_ascii_whitespace()).then(|| (value, &digits[index..]))
            }
        }
    }
    None
}

/// The functions of a map file, as ranges that do not overlap, sorted by address.
#[derive(Debug, Default)]
pub struct SymbolMap(Vec<MapEntry>, ReusedCode);

impl SymbolMap {
    /// Reads a map. Code that several functions have occupied is called `(ambiguous: A | B)`.
    /// [`SymbolMap::into_reused_code`] can tell them apart, if the map has their times.
    pub fn parse(text: &[u8]) -> Self {
        let (mut lines, mut loaded) = (Vec::new(), None);
        for line in text.split(|&byte| byte == b'\n') {
            let time = mem::replace(&mut loaded, time_in(line));
            lines.extend(MapEntry::parse(line).map(|entry| (time, entry)));
        }
        // An ancestor's times say nothing of its child's code, and a map that is cut lacks some.
        let is_cut = lines.iter().any(|(_, it)| it.code.end == u64::MAX);
        let has_times = !is_cut && Self::inherited_ids(text).next().is_none();
        for (_, MapEntry { name, .. }) in &mut lines {
            if let Some(method) = oprofile_demangle::java_method(name) {
                *name = method;
            }
        }
        lines.sort_by_key(|(_, line)| line.code.start);

        let (mut map, mut reused, mut end) = (Self::default(), Vec::new(), 0);
        let overlaps = |(_, earlier): &(_, MapEntry), (_, next): &(_, MapEntry)| {
            end = end.max(earlier.code.end);
            next.code.start < end
        };
        for group in lines.chunk_by_mut(overlaps) {
            match group {
                [(_, only)] => map.push(only.code.clone(), mem::take(&mut only.name)),
                _ => {
                    map.push_overlapping(group);
                    let is_reused = group.iter().any(|(_, it)| it.name != group[0].1.name);
                    let timed = group.iter().filter(|_| has_times && is_reused);
                    reused.extend(timed.filter_map(|(time, it)| Some(((*time)?, it.clone()))));
                }
            }
        }
        Self(map.0, ReusedCode::new(reused))
    }

    /// The line that goes before a function which was loaded in this millisecond since 1970.
    pub fn line_of_time(loaded: u64) -> Vec<u8> {
        format!("{LOADED}{loaded}\n").into()
    }

    /// Whether `text` has such a line.
    pub fn has_times(text: &[u8]) -> bool {
        text.split(|&byte| byte == b'\n')
            .any(|line| time_in(line).is_some())
    }

    /// The functions that only a sample's time can tell apart.
    pub fn into_reused_code(self) -> ReusedCode {
        self.1
    }

    fn push(&mut self, code: Range<u64>, name: Vec<u8>) {
        match self.0.last_mut() {
            Some(last) if last.code.end == code.start && last.name == name => {
                last.code.end = code.end
            }
            _ => self.0.push(MapEntry { code, name }),
        }
    }

    fn push_overlapping(&mut self, lines: &[(Option<u64>, MapEntry)]) {
        let mut edges: Vec<(u64, isize, &[u8])> = Vec::new();
        for (_, MapEntry { code, name }) in lines {
            edges.extend([(code.start, 1, &**name), (code.end, -1, &**name)]);
        }
        edges.sort_unstable();

        let mut holders: BTreeMap<&[u8], isize> = BTreeMap::new();
        let mut since = 0;
        for (address, step, name) in edges {
            if address > since && !holders.is_empty() {
                self.push(since..address, name_for(&holders));
            }
            since = address;
            let holds = holders.entry(name).or_default();
            *holds += step;
            if *holds == 0 {
                holders.remove(name);
            }
        }
    }

    /// The line that makes the saved map `id` a part of another.
    pub fn line_that_inherits(id: &str) -> Vec<u8> {
        format!("{INHERITS}{id}\n").into()
    }

    /// The ids of the saved maps that are parts of `text`.
    pub fn inherited_ids(text: &[u8]) -> impl Iterator<Item = &str> {
        let lines = text.split(|&byte| byte == b'\n');
        lines.filter_map(|line| str::from_utf8(line.strip_prefix(INHERITS.as_bytes())?).ok())
    }

    /// The address after the last function.
    pub fn end(&self) -> u64 {
        self.0.last().map_or(0, |last| last.code.end)
    }

    /// All the functions, with their addresses as keys.
    pub fn into_table(self) -> SymbolTable {
        SymbolTable::of(self.0.into_iter().map(|MapEntry { code, name }| Symbol {
            address: code.start,
            padded_size: code.end - code.start,
            keys: code,
            raw_name: name,
            folded: Vec::new(),
        }))
    }

    /// The functions in `range`, with keys that count from its start. Reused code follows them.
    pub fn table(&self, range: Range<u64>) -> SymbolTable {
        let first = self
            .0
            .partition_point(|entry| entry.code.end <= range.start);
        let inside = self.0[first..]
            .iter()
            .take_while(|entry| entry.code.start < range.end);
        let inside = inside.map(|MapEntry { code, name }| {
            let (start, end) = (code.start.max(range.start), code.end.min(range.end));
            Symbol {
                keys: start - range.start..end.saturating_sub(range.start),
                address: start,
                padded_size: end.saturating_sub(start),
                raw_name: name.clone(),
                folded: Vec::new(),
            }
        });
        let reused = self.1.functions.iter().enumerate();
        let reused = reused.filter_map(|(index, (_, MapEntry { code, name }))| {
            let is_inside = code.start < range.end && range.start < code.end;
            let key = ReusedCode::key_of(index, &range).filter(|_| is_inside)?;
            Some(Symbol {
                keys: key..key + 1,
                address: code.start,
                padded_size: code.end - code.start,
                raw_name: name.clone(),
                folded: Vec::new(),
            })
        });
        SymbolTable::of(inside.chain(reused))
    }
}

fn time_in(line: &[u8]) -> Option<u64> {
    str::from_utf8(line.strip_prefix(LOADED.as_bytes())?)
        .ok()?
        .parse()
        .ok()
}

fn name_for(holders: &BTreeMap<&[u8], isize>) -> Vec<u8> {
    let mut names: Vec<&[u8]> = holders.keys().copied().take(MOST_NAMES).collect();
    if let [only] = names[..] {
        return only.into();
    }
    names.extend((holders.len() > MOST_NAMES).then_some(&b"..."[..]));
    [b"(ambiguous: ", &*names.join(&b" | "[..]), b")"].concat()
}
