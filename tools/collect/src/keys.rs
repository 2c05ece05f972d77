// SPDX-License-Identifier: MIT OR Apache-2.0

//! The keys that stand for the names of Java methods, BPF programs and init functions in sample files.

use foldhash::HashMap;
use oprofile_hotspot::Name;

/// The key of code whose name is not known.
pub const UNNAMED: u64 = 0;
const MOST_NAMES: usize = 1 << 20;

/// A key is its name's checksum, or the next free number. So a daemon that adds to another's profile
/// gives a method the same key.
#[derive(Default)]
pub struct Keys {
    by_name: HashMap<Name, u32>,
    by_key: HashMap<u32, Name>,
}

impl Keys {
    pub fn of(&mut self, name: &Name) -> u64 {
        if let Some(key) = self.by_name.get(name) {
            return (*key).into();
        }
        // A process can choose names with equal checksums, so the search has a limit.
        let first = crc32fast::hash(name);
        let mut keys = (0..16).map(|step| first.wrapping_add(step));
        let free = keys.find(|key| u64::from(*key) != UNNAMED && !self.by_key.contains_key(key));
        let Some(key) = free.filter(|_| self.by_key.len() < MOST_NAMES) else {
            return UNNAMED;
        };
        self.by_name.insert(name.clone(), key);
        self.by_key.insert(key, name.clone());
        key.into()
    }

    pub fn name_of(&self, key: u64) -> Option<&Name> {
        self.by_key.get(&key.try_into().ok()?)
    }
}
