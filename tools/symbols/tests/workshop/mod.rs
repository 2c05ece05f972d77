// SPDX-License-Identifier: MIT OR Apache-2.0

//! A directory in which a test builds its files.

// Each test program uses only a part.
#![allow(dead_code)]

use oprofile_demangle::Demangling;
use oprofile_symbols::{Binary, DebugSearch, KeyBase, Symbol};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use std::{fs, path::PathBuf, process::Command};
use tempfile::TempDir;

/// The prefixes of the compilers and binutils.
pub const MACHINES: [&str; 3] = ["s390x-linux-gnu", "aarch64-linux-gnu", "x86_64-linux-gnu"];

pub struct Workshop(TempDir);

impl Workshop {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Runs `script`, in which `$M` is `machine`, and returns what it prints.
    pub fn run(&self, machine: &str, script: &str) -> String {
        let mut shell = Command::new("sh");
        let shell = shell.args(["-ec", script]).env("M", machine);
        let output = shell.current_dir(&self.0).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{machine}: {script}: {errors}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn open(&self, name: &str) -> Binary {
        Binary::open(&self.path(name), KeyBase::File, &DebugSearch::default()).unwrap()
    }

    /// Makes the 64-bit file `name` look as if it had no section headers.
    pub fn remove_section_headers(&self, name: &str) {
        let mut bytes = self.read(name);
        bytes[0x28..0x30].fill(0);
        bytes[0x3c..0x40].fill(0);
        self.write(name, bytes);
    }

    /// Reads all that there is in `damaged`, which must give functions in order or none.
    pub fn survives(&self, damaged: &[u8]) {
        self.write("damaged", damaged);
        let search = DebugSearch::default();
        let Ok(binary) = Binary::open(&self.path("damaged"), KeyBase::File, &search) else {
            return;
        };
        for (index, symbol) in binary.table().symbols().iter().enumerate() {
            assert_eq!(binary.table().position(symbol.keys.end - 1), Some(index));
            std::hint::black_box(binary.frames(symbol.address.wrapping_add(4)));
        }
    }
}

pub fn name(symbol: &Symbol) -> String {
    String::from_utf8(symbol.name(Demangling::Normal)).unwrap()
}

/// The names of all functions, in order.
pub fn names(binary: &Binary) -> Vec<String> {
    binary.table().symbols().iter().map(name).collect()
}

/// Each function at `address` from the innermost on, as `NAME:LINE`.
pub fn frames(binary: &Binary, address: u64) -> Vec<String> {
    let frames = binary.frames(address).into_iter().map(|frame| {
        let name = String::from_utf8(frame.raw_name.unwrap_or_default()).unwrap();
        format!("{name}:{}", frame.location.map_or(0, |place| place.line))
    });
    frames.collect()
}

/// Hands `check` copies of `bytes` in which a few bytes have changed.
pub fn damage(bytes: &[u8], check: impl Fn(&[u8])) {
    // Most of a small file is padding.
    let is_used = |&at: &usize| bytes[at..].iter().take(8).any(|&byte| byte != 0);
    let places = Vec::from_iter((0..bytes.len()).filter(is_used));
    let config = ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(390),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let byte = prop_oneof![Just(0), Just(255), any::<u8>()];
    proptest!(config, |(changes in prop::collection::vec((any::<Index>(), byte), 1..12))| {
        let mut copy = bytes.to_vec();
        for (place, byte) in changes {
            copy[*place.get(&places)] = byte;
        }
        check(&copy);
    });
}
