// SPDX-License-Identifier: MIT OR Apache-2.0

//! Symbols of this very test program, and the kernel's lists.

use oprofile_demangle::Demangling;
use oprofile_symbols::{Binary, DebugSearch, Error, KeyBase};
use proptest::prelude::*;
use std::{env, fs, io::Write, path::Path};

fn open(path: impl AsRef<Path>) -> Result<Binary, Error> {
    Binary::open(path.as_ref(), KeyBase::File, &DebugSearch::default())
}

/// The file offset that a running function was mapped from, as the kernel would report it.
fn file_offset(address: u64) -> u64 {
    let hex = |text: &str| u64::from_str_radix(text, 16).unwrap();
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let offset = maps.lines().find_map(|line| {
        let fields: Vec<_> = line
            .split([' ', '-'])
            .filter(|field| field.len() > 4)
            .take(3)
            .map(hex)
            .collect();
        (fields[0]..fields[1])
            .contains(&address)
            .then(|| address - fields[0] + fields[2])
    });
    offset.unwrap()
}

#[test]
fn a_running_function_is_found_by_its_file_offset() {
    let binary = open(env::current_exe().unwrap()).unwrap();
    let table = binary.table();
    let start = file_offset(file_offset as *const () as u64);
    let symbol = table.find(start + 2).unwrap();
    assert_eq!(
        (
            Demangling::Normal.apply(&symbol.raw_name),
            symbol.keys.start
        ),
        (b"symbols::file_offset".into(), start)
    );
    assert!(table
        .find(symbol.keys.end)
        .is_none_or(|next| next.keys.start == symbol.keys.end));
    assert!(table.find(0).is_none() && table.find(u64::MAX).is_none());
}

#[test]
fn what_is_not_elf_is_refused() {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    assert!(matches!(open(manifest), Err(Error::Elf(_))));
    assert!(matches!(open("/dev/zero"), Err(Error::NotRegular)));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn a_damaged_file_never_gives_a_symbol_that_misses_its_key(
        damage in prop::collection::vec((0..3000usize, any::<u8>()), 1..40),
        key in 0..1u64 << 20,
    ) {
        // The section headers are at the end.
        let mut bytes = fs::read(env::current_exe().unwrap()).unwrap();
        for (from_end, byte) in damage {
            *bytes.iter_mut().nth_back(from_end).unwrap() = byte;
        }
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(&bytes).unwrap();
        if let Ok(binary) = open(file.path()) {
            prop_assert!(binary.table().find(key).is_none_or(|symbol| symbol.keys.contains(&key)));
        }
    }
}
