// SPDX-License-Identifier: MIT OR Apache-2.0

//! Numbering things in the order in which they are first met.

use std::{collections::HashMap, hash::Hash};

pub(crate) struct Interner<K, V> {
    indices: HashMap<K, usize>,
    pub values: Vec<V>,
}

impl<K, V> Default for Interner<K, V> {
    fn default() -> Self {
        Self {
            indices: HashMap::new(),
            values: Vec::new(),
        }
    }
}

impl<K: Eq + Hash, V> Interner<K, V> {
    pub fn index(&mut self, key: K, make: impl FnOnce() -> V) -> usize {
        *self.indices.entry(key).or_insert_with(|| {
            self.values.push(make());
            self.values.len() - 1
        })
    }
}
