// SPDX-License-Identifier: MIT OR Apache-2.0

//! Sets up, starts and stops the daemon, for opcontrol, operf and optop.
//!
//! There are two ways to take a profile, and both make a [`Plan`](oprofile_plan::Plan) first:
//!
//! - A [`Recording`] lasts as long as one command, and leaves no setting behind.
//! - opcontrol's daemon outlives each call. Its [`Settings`] are saved in a [`Daemonrc`] and parsed
//!   into a [`SavedConfig`]. [`start`] begins a profile with them, [`actions`] has what can be done
//!   to a running [`Daemon`], and [`status`] and [`check`] describe how things stand.
//!
//! Each goes through a [`Backend`]. The modules are set up from here, through their files. For perf's
//! events the daemon is given the plan as arguments, and then takes [`orders`].
//!
//! Lines for standard output go to a [`Say`] function, and all others to the `log` crate.
//!
//! ```
//! use oprofile_control::{Daemonrc, SavedConfig};
//! use oprofile_plan::{Platform, SourceKind};
//!
//! let saved = Daemonrc::parse(b"SAMPLING_MODE=timer\r\nsampling_rate = '4kHz'  # by hand\r\n")?;
//! let request = SavedConfig::parse(&saved, Platform::IbmZ)?.request;
//! assert_eq!((request.mode, request.rate), (Some(SourceKind::Timer), Some(4000)));
//! # anyhow::Ok(())
//! ```

pub mod actions;
mod backend;
pub mod check;
mod config;
mod daemon;
pub mod daemon_options;
mod daemonrc;
mod earlier_profiles;
pub mod keys;
mod knob_writes;
mod launch;
pub mod orders;
mod perf_plan;
mod preparation;
mod recording;
mod session_choice;
mod settings;
pub mod start;
pub mod status;
mod stock_programs;

pub use backend::{Backend, BackendChoice};
pub use config::{KernelChoice, SavedConfig};
pub use daemon::{Daemon, KERNEL_RANGE_VARIABLE};
pub use daemonrc::Daemonrc;
pub use earlier_profiles::EarlierProfiles;
pub use launch::{become_ophelp, StartOptions};
pub use perf_plan::describe_events;
pub use recording::{Recording, RecordingPlan, RecordingRequest};
pub use session_choice::allowed_session;
pub use settings::{boot_id, Settings};

/// Prints a line on standard output.
pub type Say = fn(&str);
