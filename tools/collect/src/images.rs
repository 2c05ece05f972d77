// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which build of which image each sampled address lies in, on the running machine.

mod bpf;
mod cache;
mod files;
mod guests;
mod identity;
mod init_code;
mod kernel;
mod modules;
mod running;
mod symbol_maps;
mod vdso;

pub use identity::{build_id_of_process, ImageIdentity};
pub use running::{ImageId, RunningImages};
