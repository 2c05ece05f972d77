// SPDX-License-Identifier: MIT OR Apache-2.0

//! From perf's records to the collector's. Nothing here does I/O; that is left to a [`Host`].

mod converter;
mod host;
mod late;
mod names;
mod registers;
mod spaces;

pub use converter::{parse, Converter, Origin, Rules};
pub use host::{FileIdentity, Host, MappedFile};
pub use names::CgroupLook;
pub use registers::Architecture;
pub use spaces::{FileId, Mapping, NewMapping};

#[cfg(test)]
mod tests;
