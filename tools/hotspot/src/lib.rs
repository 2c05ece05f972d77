// SPDX-License-Identifier: MIT OR Apache-2.0

//! Reads the names of a running HotSpot JVM's code from its memory, and never writes there.
//!
//! HotSpot describes its own structures in tables that `libjvm.so` exports. A [`Jvm`] reads those
//! through a [`Memory`], and can then say what lies at an address of the code cache, and what a
//! method is called.
//!
//! The JVM reuses the memory of code that it has dropped, and samples arrive late. So each question
//! comes with the [`Window`] in which the sample was taken, and [`Jvm::survey`] is to be called from
//! time to time, to see what has come and gone. An address that may have changed hands gets no name.
//!
//! The process can put anything into its memory, so every read and every loop here has a limit.
//!
//! ```
//! use oprofile_hotspot::{Error, Jvm, Memory};
//!
//! struct Zeros;
//! impl Memory for Zeros {
//!     fn read(&self, _address: u64, bytes: &mut [u8]) -> Option<()> {
//!         Some(bytes.fill(0))
//!     }
//! }
//! assert!(matches!(Jvm::open(Zeros, 0x7000), Err(Error::NoTables)));
//! ```

mod blob;
mod code_cache;
mod exports;
mod interpreter;
mod jvm;
mod layout;
mod memory;
mod methods;
mod occupants;
mod reader;
mod scopes;
mod tables;
mod unloading;

pub use jvm::Jvm;
pub use memory::Memory;

use std::{rc::Rc, time::Instant};

/// The name of a stub, or of a method as `package.Class.method`.
pub type Name = Rc<[u8]>;

/// Why a process's code cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The library does not export HotSpot's tables.
    #[error("its libjvm.so is not HotSpot's")]
    NoTables,
    /// The JVM has not yet made its heap.
    #[error("it has not started yet")]
    NotStarted,
    /// The tables lack something that is needed.
    #[error("its version of HotSpot has no {0}")]
    Lacks(String),
}

/// The times between which some samples were taken.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// No sample is older.
    pub from: Instant,
    /// No sample is younger. It is not in the future.
    pub to: Instant,
}
