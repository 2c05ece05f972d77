// SPDX-License-Identifier: GPL-2.0

//! Executable mappings, and what a thread may do to them.
//!
//! This file needs no kernel, and is tested on the host.

use core::ops::Range;

/// An executable mapping. `F` stands for its file.
#[derive(Clone, PartialEq)]
pub struct Mapping<F> {
    /// The addresses that the mapping covers.
    pub range: Range<u64>,
    /// What is mapped at those addresses.
    pub backing: Backing<F>,
}

impl<F> Mapping<F> {
    /// Converts the mapping's file, if it has one.
    pub fn map_file<G>(self, convert: impl FnOnce(F) -> G) -> Mapping<G> {
        Mapping {
            range: self.range,
            backing: match self.backing {
                Backing::File(file, offset) => Backing::File(convert(file), offset),
                Backing::Vdso => Backing::Vdso,
                Backing::Anonymous => Backing::Anonymous,
            },
        }
    }

    /// The mapping's file, if it has one.
    pub fn file(&self) -> Option<&F> {
        match &self.backing {
            Backing::File(file, _) => Some(file),
            _ => None,
        }
    }
}

/// Where a mapping's contents come from.
#[derive(Clone, PartialEq)]
pub enum Backing<F> {
    /// A file, from the given byte offset on.
    File(F, u64),
    /// The vDSO.
    Vdso,
    /// Memory without a file, or with one that has no name and only serves to share it.
    Anonymous,
}

/// What a thread may do with its address space's write lock.
pub enum Intent {
    /// Copy the mappings for a child.
    Fork,
    /// Set up a program that has yet to run.
    Load,
    /// Make a change of known extent.
    Change {
        /// Only mappings in here can go or change.
        replaces: Range<u64>,
        /// Whether new executable mappings can come.
        adds_code: bool,
    },
    /// Any mapping may go, change or come.
    Anything,
}
