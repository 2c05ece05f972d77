// SPDX-License-Identifier: MIT OR Apache-2.0

//! The report tools, run as a user runs them, on profiles of an s390x program.

mod annotate;
mod archive;
mod books;
mod builds;
mod comparison;
mod exports;
mod formats;
mod gprof;
mod import;
mod lab;
mod names;
mod selection;
mod stripped;
mod tables;
mod who;
mod xml;
