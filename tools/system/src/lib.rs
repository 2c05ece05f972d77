// SPDX-License-Identifier: MIT OR Apache-2.0

//! What the commands need of the operating system, beside files: signals, children and users.
//!
//! [`signals::catch`] takes over signals without missing one. A [`Waiter`] builds on that: it runs
//! a command, passes signals on to it, and says when a measurement is over. [`sudo`] knows who has
//! become root, and [`User`] is somebody for root to become.
//!
//! ```
//! let mut waiter = oprofile_system::Waiter::new(Vec::new())?;
//! waiter.run(&"true".into(), &[])?;
//! waiter.wait(None)?;
//! assert!(waiter.finish()?.is_some_and(|status| status.success()));
//! # anyhow::Ok(())
//! ```

pub mod ancestor;
pub mod bpf;
pub mod child;
mod orphans;
mod process_handle;
pub mod signals;
pub mod sudo;
mod user;
mod waiting;

pub use process_handle::ProcessHandle;
pub use user::User;
pub use waiting::Waiter;
