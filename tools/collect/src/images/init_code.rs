// SPDX-License-Identifier: MIT OR Apache-2.0

//! The init functions of the modules that are being loaded.
//!
//! The kernel frees them with their symbols before the collector could look, so the back end tells
//! of each one in its place among the samples.

use crate::keys::Keys;
use oprofile_hotspot::Name;
use std::{collections::BTreeMap, ops::Range};

struct Function {
    end: u64,
    /// The keys of its module's name, and of its own.
    module: u64,
    key: u64,
}

#[derive(Default)]
pub struct InitCode {
    /// By the first address.
    functions: BTreeMap<u64, Function>,
    keys: Keys,
    last_module: u64,
}

impl InitCode {
    /// The functions that are added next belong to this module.
    pub fn begin_module(&mut self, name: &str) {
        self.last_module = self.keys.of(&name.as_bytes().into());
    }

    /// Of several names, the first stays: a function's own comes before the alias `init_module`.
    pub fn add(&mut self, name: &[u8], code: Range<u64>) {
        let function = || Function {
            end: code.end,
            module: self.last_module,
            key: self.keys.of(&name.into()),
        };
        self.functions.entry(code.start).or_insert_with(function);
    }

    pub fn remove(&mut self, code: Range<u64>) {
        self.functions.retain(|start, _| !code.contains(start));
    }

    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    /// The keys of the module and of the function at `address`.
    pub fn find(&self, address: u64) -> Option<(u64, u64)> {
        let (_, function) = self.functions.range(..=address).next_back()?;
        (address < function.end).then_some((function.module, function.key))
    }

    pub fn name_of(&self, key: u64) -> Option<&Name> {
        self.keys.name_of(key)
    }
}
