// SPDX-License-Identifier: MIT OR Apache-2.0

//! Everything that changes the profile on disk. It all runs on the writer's thread.

mod builtins;
mod estimation;
mod function_bounds;
mod heirs;
mod jit_names;
mod own_names;
mod periods;
mod profile_writer;
mod sample_files;
mod stack_pool;
mod thread;

pub use periods::{PeriodConsumer, Periods};
pub use profile_writer::ProfileWriter;
pub use thread::{AfterWrite, WriteReport, WriterThread};
