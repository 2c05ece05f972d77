// SPDX-License-Identifier: MIT OR Apache-2.0

//! Symbols of this very test program, and the kernel's lists.

use oprofile_symbols::{Error, KernelText, Keys, Modules, SymbolTable};
use proptest::prelude::*;
use std::{env, fs, io::Write};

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
    let table = SymbolTable::load(&env::current_exe().unwrap(), Keys::File).unwrap();
    let start = file_offset(file_offset as *const () as u64);
    let symbol = table.find(start + 2).unwrap();
    assert_eq!(
        (symbol.name(), symbol.keys.start),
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
    assert!(matches!(
        SymbolTable::load(manifest.as_ref(), Keys::File),
        Err(Error::Elf(_))
    ));
    assert!(matches!(
        SymbolTable::load("/dev/zero".as_ref(), Keys::File),
        Err(Error::NotRegular)
    ));
}

#[test]
fn the_kernel_is_located_by_stext_unless_that_is_hidden() {
    let text = KernelText::load(&env::current_exe().unwrap()).unwrap();
    let found = text.locate(&b"0000001000 T x_stext\n000003ff00 T _stext\n"[..]);
    assert_eq!(found.unwrap().start, 0x3ff00);
    assert_eq!(text.locate(&b"0000000000 T _stext\n"[..]), None);
}

#[test]
fn a_module_is_found_by_the_nearest_base_and_measured_from_its_text() {
    let list = "big 65536 1 small, Live 0x1000\nsmall 4096 0 - Live 0x3000 (O)\nhidden 4096 0 - Live 0x0000\n";
    let text_of = |name: &str| {
        Some(
            if name == "big" {
                "0x1000\n"
            } else {
                "0x3100\n"
            }
            .into(),
        )
    };
    let modules = Modules::parse(list, text_of);
    assert_eq!(
        [0x10, 0x2fff, 0x30ff, 0x3104, 0x4000].map(|address| modules.find(address)),
        [
            None,
            Some(("big", 0x1fff)),
            Some(("small", u64::MAX)),
            Some(("small", 4)),
            None
        ]
    );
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
        let table = SymbolTable::load(file.path(), Keys::File).unwrap_or_default();
        prop_assert!(table.find(key).is_none_or(|symbol| symbol.keys.contains(&key)));
    }
}
