// SPDX-License-Identifier: GPL-2.0

//! OProfile's kernel side: it finds the file and the offset of each sample, for a reader in user
//! space.
//!
//! A sample passes through these stages, each in a folder of its name:
//!
//! 1. One of the [`sources`] puts it into the queue of its CPU.
//! 2. The [`drain`] takes it out, and merges it with equal samples.
//! 3. The [`history`] says what was mapped at its address when it was taken.
//! 4. The [`buffer`] holds it, encoded, until the reader reads it through [`fs`].
//!
//! The [`stats`] count what has become of each sample. A [`session::Session`] owns the
//! [`buffer::EventBuffer`] while a reader has that open, and a [`drain::Run`] while sampling is on.
//! Apart from all of that, the `counter_api` lends performance counters to other modules.

mod buffer;
#[cfg(CONFIG_PERF_EVENTS)]
mod counter_api;
mod drain;
mod fs;
mod history;
mod session;
mod sources;
mod stats;
mod throttle;
mod uapi;

use kernel::prelude::*;

module! {
    type: OProfile,
    name: "oprofile",
    description: "OProfile system profiler",
    license: "GPL",
    alias: ["fs-oprofilefs"],
    imports_ns: ["HWSAMPLER", "OPROFILE_GLUE"],
    params: {
        timer: bool {
            default: false,
            description: "Select the timer, and have the cpu_type file read timer",
        },
    },
}

#[pin_data]
struct OProfile {
    // Fields drop in this order, and the parameters need the sources to undo their choice.
    parameters: fs::LegacyParameters,
    _sources: sources::SourceStorage,
    #[cfg(CONFIG_PERF_EVENTS)]
    _counter_api: counter_api::Service,
    stats_files: fs::StatsFiles,
    #[pin]
    filesystem: kext::fs::Registration,
}

impl kernel::InPlaceModule for OProfile {
    fn init(module: &'static ThisModule) -> impl PinInit<Self, Error> {
        try_pin_init!(Self {
            // SAFETY: A module is initialised once, and nothing has used the sources yet.
            _sources: unsafe { sources::SourceStorage::new() },
            #[cfg(CONFIG_PERF_EVENTS)]
            // SAFETY: A module is initialised once, and others can use its symbols only after that.
            _counter_api: unsafe { counter_api::Service::new() }?,
            parameters: fs::LegacyParameters::apply(module_parameters::timer.value())?,
            stats_files: fs::StatsFiles::new()?,
            filesystem <- {
                let session = session::Session::new(stats_files.stats())?;
                let tree = fs::tree(&session, stats_files.directory(), parameters)?;
                let magic = uapi::OPROFILE_SUPER_MAGIC;
                // SAFETY: The registration is the last field of the module's value.
                unsafe { kext::fs::Registration::new(module, c"oprofilefs", magic, tree) }
            },
        })
    }
}
