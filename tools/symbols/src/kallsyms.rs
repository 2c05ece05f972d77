// SPDX-License-Identifier: MIT OR Apache-2.0

//! The functions of the running kernel and its modules, from `/proc/kallsyms`.

use crate::{table::is_assembler_mark, MapEntry};
use std::{
    collections::HashMap,
    io::{self, BufRead},
    ops::Range,
};

const PAGE_SIZE: u64 = 4096;

/// An address and its name.
type KernelSymbol = (u64, Vec<u8>);

/// The kernel's and the modules' code symbols. There are none if the kernel hides its addresses.
#[derive(Debug, Default)]
pub struct Kallsyms {
    kernel: Vec<KernelSymbol>,
    modules: HashMap<String, Vec<KernelSymbol>>,
}

fn parse(line: &str) -> Option<(u64, &str, Option<&str>)> {
    let mut words = line.split_ascii_whitespace();
    let address = u64::from_str_radix(words.next()?, 16).ok()?;
    let is_code = matches!(words.next()?, "t" | "T" | "w" | "W");
    let (name, module) = (words.next()?, words.next());
    let module = module.map(|module| module.trim_matches(['[', ']']));
    // Keep `_etext` whatever its type, because on arm64 it lies in the section after the code.
    ((is_code || name == "_etext") && address != 0 && !is_assembler_mark(name.as_bytes()))
        .then_some((address, name, module))
}

impl Kallsyms {
    /// The file in which the kernel lists its symbols.
    pub const PATH: &str = "/proc/kallsyms";

    /// The address of the kernel's code. Reads only as far as it must.
    pub fn text_start(kallsyms: impl BufRead) -> Option<u64> {
        let mut lines = kallsyms.lines().map_while(Result::ok);
        Some(parse(&lines.find(|line| line.ends_with(" _stext"))?)?.0)
    }

    /// Reads the whole list. Keeps the modules' symbols and, `with_kernel`, the kernel's too.
    pub fn read(mut kallsyms: impl BufRead, with_kernel: bool) -> io::Result<Self> {
        let (mut all, mut line) = (Self::default(), String::new());
        while kallsyms.read_line(&mut line)? > 0 {
            let is_wanted = with_kernel || line.trim_end().ends_with(']');
            if let Some((address, name, module)) = is_wanted.then(|| parse(&line)).flatten() {
                let symbols = match module {
                    Some(module) => all.modules.entry(module.into()).or_default(),
                    None => &mut all.kernel,
                };
                symbols.push((address, name.into()));
            }
            line.clear();
        }
        Ok(all)
    }

    /// The kernel's functions as the text of a [`SymbolMap`](crate::SymbolMap), by offsets into its
    /// code.
    pub fn kernel(&self) -> Option<Vec<u8>> {
        let code = self.code()?;
        list(&self.kernel, code.clone(), |_| code.end)
    }

    /// The address of one of the kernel's own symbols.
    pub fn address_of(&self, wanted: &[u8]) -> Option<u64> {
        Some(self.kernel.iter().find(|(_, name)| name == wanted)?.0)
    }

    /// The functions of BPF programs, with their addresses.
    pub fn bpf_functions(&self) -> &[(u64, Vec<u8>)] {
        self.modules.get("bpf").map_or(&[], |functions| functions)
    }

    /// Where the kernel's own code lies.
    pub fn code(&self) -> Option<Range<u64>> {
        Some(self.address_of(b"_stext")?..self.address_of(b"_etext")?)
    }

    /// The addresses of the functions whose names pass `is_wanted`, modules' too, in rising order.
    pub fn functions(&self, is_wanted: impl Fn(&[u8]) -> bool) -> Vec<Range<u64>> {
        let mut all = Vec::from_iter(self.kernel.iter().chain(self.modules.values().flatten()));
        all.sort_by_key(|(address, name)| (*address, is_wanted(name)));
        let wanted = all.windows(2).filter(|pair| is_wanted(&pair[0].1));
        wanted.map(|pair| pair[0].0..pair[1].0).collect()
    }

    /// A module's functions as the text of a symbol map. `code` begins at its `.text`, and may be
    /// too long.
    pub fn module(&self, name: &str, code: Range<u64>) -> Option<Vec<u8>> {
        let end = |last: u64| (last | (PAGE_SIZE - 1)).saturating_add(1).min(code.end);
        list(self.modules.get(name)?, code.clone(), end)
    }
}

/// Whether `name` is a linker script's mark for the start or the end of a kind of code.
fn is_boundary(name: &[u8]) -> bool {
    let suffixes: [&[u8]; 2] = [b"_text_start", b"_text_end"];
    matches!(name, b"_text" | b"_stext")
        || name.starts_with(b"__") && suffixes.iter().any(|suffix| name.ends_with(suffix))
}

/// Writes a symbol map. Each function reaches to the next symbol, and `end` says how far the last
/// one does.
fn list(symbols: &[KernelSymbol], code: Range<u64>, end: impl Fn(u64) -> u64) -> Option<Vec<u8>> {
    let mut symbols: Vec<_> = symbols
        .iter()
        .filter(|symbol| code.contains(&symbol.0))
        .collect();
    // Keep the first of several aliases, because the kernel lists the best first.
    symbols.sort_by_key(|symbol| (symbol.0, is_boundary(&symbol.1)));
    symbols.dedup_by_key(|symbol| symbol.0);
    let ends = symbols.iter().skip(1).map(|next| next.0);
    let ends = ends.chain([end(symbols.last()?.0)]);

    let mut text = Vec::new();
    for ((start, name), end) in symbols.iter().copied().zip(ends) {
        if is_boundary(name) {
            continue;
        }
        let entry = MapEntry {
            code: start - code.start..end - code.start,
            name: name.clone(),
        };
        entry.write_to(&mut text);
    }
    Some(text)
}
