// SPDX-License-Identifier: MIT OR Apache-2.0

//! The symbols that a library exports, as they lie in memory. An upgrade may have removed its file.

use crate::memory::{Memory, Reading};
use foldhash::HashMap;
use object::{
    elf::{Dyn64, FileHeader64, Sym64, DT_STRSZ, DT_STRTAB, DT_SYMTAB, PT_DYNAMIC},
    pod,
    read::elf::{Dyn, FileHeader, ProgramHeader, Sym},
    NativeEndian, StringTable,
};

const HEAD_LENGTH: usize = 4096;
const LONGEST_TABLE: u64 = 8 << 20;

/// The address of each symbol that begins with `prefix`, of the library whose first byte is at `base`.
pub(crate) fn read(memory: &impl Memory, base: u64, prefix: &str) -> Option<HashMap<String, u64>> {
    let table = |address, length: u64| {
        (length <= LONGEST_TABLE).then(|| memory.bytes(address, length as usize))?
    };
    let head = memory.bytes(base, HEAD_LENGTH)?;
    let header = FileHeader64::<NativeEndian>::parse(&*head).ok()?;
    let endian = header.endian().ok()?;
    let mut segments = header.program_headers(endian, &*head).ok()?.iter();
    let dynamic = segments.find(|segment| segment.p_type(endian) == PT_DYNAMIC)?;
    let dynamic = table(
        base.checked_add(dynamic.p_vaddr(endian))?,
        dynamic.p_memsz(endian),
    )?;
    let dynamic = pod::slice_from_all_bytes::<Dyn64<NativeEndian>>(&dynamic).ok()?;
    let value = |tag: u32| {
        let entry = dynamic.iter().find(|it| it.d_tag(endian) == tag.into())?;
        Some(entry.d_val(endian))
    };
    // glibc's loader has added the base to these, and musl's has not.
    let address = |tag| value(tag).and_then(|it| it.checked_add(if it < base { base } else { 0 }));
    let (symbols, names) = (address(DT_SYMTAB)?, address(DT_STRTAB)?);

    // Only the hash tables tell how many symbols there are. Each has a name of a few bytes at least.
    let names_length = value(DT_STRSZ)?;
    let length = match names.checked_sub(symbols) {
        Some(distance) if distance <= LONGEST_TABLE => distance,
        _ => names_length.saturating_mul(2),
    };
    let (symbols, names) = (table(symbols, length)?, table(names, names_length)?);
    let count = symbols.len() / size_of::<Sym64<NativeEndian>>();
    let (symbols, _) = pod::slice_from_bytes::<Sym64<NativeEndian>>(&symbols, count).ok()?;
    let wanted = symbols.iter().rev().filter_map(|symbol| {
        let start = symbol.st_name(endian) as usize;
        let name = names.get(start..)?;
        name.starts_with(prefix.as_bytes()).then_some(())?;
        let end = names.len().min(start + 256) as u64;
        let name = symbol.name(endian, StringTable::new(&*names, 0, end));
        let name = String::from_utf8_lossy(name.ok()?).into_owned();
        Some((name, base.checked_add(symbol.st_value(endian))?))
    });
    Some(wanted.collect())
}
