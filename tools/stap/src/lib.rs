// SPDX-License-Identifier: MIT OR Apache-2.0

//! Adds probes and functions for performance counters to SystemTap, without changing stap.
//!
//! [`StapArguments`] finds the script in stap's command line. [`script`] finds the counter probes
//! in that script, and rewrites what stap would not understand. An [`Invocation`] ties them
//! together: it writes a tapset that defines the probes, gives the command that runs stap, and
//! translates stap's messages back to the user's own lines.
//!
//! ```
//! use oprofile_stap::{Invocation, StapArguments};
//!
//! let words = ["-e", r#"probe begin { printf("%.3f", 1500) }"#];
//! let invocation = Invocation::prepare(StapArguments::parse(words.into_iter().map(Into::into))?)?;
//!
//! // stap has no `%f`, so it gets a call of a function in the tapset.
//! let command = invocation.command("stap".as_ref());
//! assert_eq!(
//!     command.get_args().last().unwrap(),
//!     r#"probe begin { printf("%s", _opstap_decimal(1500, 1000, 3, 0, 0)) }"#
//! );
//! # anyhow::Ok(())
//! ```

mod arguments;
mod invocation;
pub mod script;
mod tapset;
mod target;

pub use arguments::StapArguments;
pub use invocation::Invocation;
