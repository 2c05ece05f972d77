// SPDX-License-Identifier: GPL-2.0

//! OProfile's kernel side.
//!
//! A sample passes through these stages, each in a file of its name: a source such as the `timer`
//! queues it; a `drain` takes it out, and `merge`s it with its equals; the `history` says what was
//! mapped when it was taken; and the `event_buffer` holds it, in the format of the `stream`, until
//! the daemon reads it. A `run` holds all of that together, and the `session` starts and stops it.

mod build_id;
mod code_file;
mod cookies;
#[cfg(not(CONFIG_S390))]
mod counters;
mod cpu_type;
mod drain;
mod event_buffer;
mod files;
mod history;
mod ioctl;
mod jit_files;
mod jitter;
mod merge;
mod meter;
mod number;
mod queue;
mod run;
mod session;
mod sources;
mod space;
mod stats;
mod stats_files;
mod stream;
mod throttle;
mod timer;
#[cfg(CONFIG_PERF_EVENTS)]
mod tokens;
mod unread_stats;

#[allow(dead_code, non_camel_case_types, unreachable_pub)]
#[allow(clippy::undocumented_unsafe_blocks)]
mod uapi {
    use kernel::bindings::__u64;

    include!(concat!(env!("OPROFILE_OBJ"), "/oprofile/uapi_generated.rs"));
}

use cpu_type::CpuType;
use kernel::prelude::*;
use kext::fs;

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

#[pin_data(PinnedDrop)]
struct OProfile {
    #[cfg(not(CONFIG_S390))]
    _counters: counters::settings::Storage,
    #[cfg(CONFIG_PERF_EVENTS)]
    _tokens: tokens::Service,
    stats_files: stats_files::StatsFiles,
    #[pin]
    filesystem: fs::Registration,
}

impl kernel::InPlaceModule for OProfile {
    fn init(module: &'static ThisModule) -> impl PinInit<Self, Error> {
        try_pin_init!(Self {
            #[cfg(not(CONFIG_S390))]
            // SAFETY: A module is initialised once, and the files come after this.
            _counters: unsafe { counters::settings::Storage::new() },
            #[cfg(CONFIG_PERF_EVENTS)]
            // SAFETY: A module is initialised once, and others can use its symbols only after that.
            _tokens: unsafe { tokens::Service::new() }?,
            stats_files: stats_files::StatsFiles::new()?,
            filesystem <- {
                let session = session::Session::new(stats_files.stats())?;
                let tree = files::tree(&session, stats_files.directory(), apply_parameters()?)?;
                let magic = uapi::OPROFILE_SUPER_MAGIC;
                // SAFETY: The registration is the last field of the module's value.
                unsafe { fs::Registration::new(module, c"oprofilefs", magic, tree) }
            },
        })
    }
}

#[pinned_drop]
impl PinnedDrop for OProfile {
    fn drop(self: Pin<&mut Self>) {
        // The glue stays loaded, and keeps the selection. Without the facility, there is none.
        if module_parameters::timer.value() {
            let _ = sources::select_timer(false);
        }
    }
}

fn apply_parameters() -> Result<CpuType> {
    let cpu_type = CpuType::from_parameter()?;
    if !module_parameters::timer.value() {
        return Ok(cpu_type);
    }
    sources::select_timer(true)?;
    Ok(CpuType::TIMER)
}
