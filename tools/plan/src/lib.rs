// SPDX-License-Identifier: MIT OR Apache-2.0

//! Decides what is sampled and how often, for opcontrol, operf and optop alike.
//!
//! A [`Request`] says what the user has asked for, with the [`Events`] parsed from the command
//! line or the saved settings. A back end says what the machine can do, in [`Capabilities`].
//! [`Plan::new`] makes a [`Plan`] of the two, which that back end then carries out.
//!
//! ```
//! use oprofile_plan::{Capabilities, Facility, Plan, Request, SourceKind, Support};
//!
//! let z17 = Capabilities {
//!     hardware: Support::Available(Facility {
//!         intervals: 22_032..=180_464_112,
//!         cycles_per_second: 5_508_000_000,
//!     }),
//!     counters: Support::NotOnPlatform,
//!     timer_intervals: 10_000..=1_000_000_000,
//!     timer_varies: true,
//! };
//! let plan = Plan::new(&Request { rate: Some(4000), ..Request::default() }, &z17)?;
//! assert_eq!(plan.source, SourceKind::Hardware);
//! assert!(plan.hardware_interval.is_some_and(|cycles| cycles.abs_diff(1_377_000) < 13_770));
//! # anyhow::Ok(())
//! ```

mod capabilities;
pub mod counter_probe;
mod counters;
mod event;
mod event_parts;
mod intervals;
pub mod number;
mod plan;
mod rates;
mod source_kind;

pub use capabilities::{Capabilities, Facility, Platform, Support, NO_COUNTER_SAMPLES};
pub use counters::{
    CounterChoice, CounterPlan, CounterSpec, GroupSpec, ResolvedCounter, MOST_COUNTERS, MOST_GROUPS,
};
pub use event::{EventSpec, Events};
pub use intervals::out_of_step;
pub use plan::{Plan, Request};
pub use rates::Rates;
pub use source_kind::SourceKind;
