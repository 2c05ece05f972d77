// SPDX-License-Identifier: MIT OR Apache-2.0

//! What a pipeline keeps, and where.

use oprofile_events::CounterEvent;
use oprofile_record::CounterId;
use oprofile_store::{BuildId, Machine, SessionDir};
use oprofile_symbols::LoadedModule;
use std::{collections::HashMap, ops::Range, path::PathBuf, time::Duration};

/// The settings of a [`Pipeline`](crate::Pipeline).
#[derive(Clone, Debug)]
pub struct Config {
    /// The session whose current profile gets the samples.
    pub session: SessionDir,
    /// What gets sample files of its own.
    pub separation: Separation,
    /// The canonical paths of the only images that are wanted. If there are none, all are.
    pub only_images: Vec<PathBuf>,
    /// The bytes that the session's copies of images may take.
    pub image_cache_bytes: u64,
    /// The running kernel's image. Without it, the kernel's functions come from `/proc/kallsyms`.
    pub vmlinux: Option<PathBuf>,
    /// Where the kernel's code lies, in case the kernel does not say.
    pub kernel_range: Option<Range<u64>>,
    /// The most callers of one sample.
    pub most_callers: usize,
    /// Whether each sample that can have callers should come with a copy of its stack.
    pub has_stack_copies: bool,
    /// The bytes at which those copies are cut, if that is known.
    pub longest_copy: Option<u64>,
    /// The running processes that samples are wanted of, if those are not all.
    pub followed: Vec<u32>,
    /// The names of the counters' events. A counter that is missing is named by its code.
    pub counter_events: HashMap<CounterId, CounterEvent>,
    /// What the catalogue of events calls the CPU, for the manifest. It may be empty.
    pub processor: String,
    /// Why this machine cannot sample by hardware, if others of its kind can.
    pub hardware_obstacle: Option<String>,
    /// How the samples are taken, if not through the modules.
    pub backend: String,
    /// Whether samples can lie in the kernel. If not, its functions are not read.
    pub has_kernel_samples: bool,
    /// The machine that the samples are of, unless that is the running one.
    pub recorded: Option<RecordedMachine>,
    /// Whether the back end delivers only the samples of one command, from its start on.
    pub is_of_command: bool,
    /// Whether a user waits for the profile. Such a one can afford frequent flushes, for the sake of
    /// JVMs that do not live long. Our standard input is then the socket of the parent's
    /// [`oprofile_system::ancestor::serve`].
    pub is_brief: bool,
    /// When the profile is closed as a period, if ever.
    pub rotation: Option<Rotation>,
    /// How many periods are kept.
    pub kept_periods: usize,
}

impl Config {
    /// The default of the room for copies of images.
    pub const IMAGE_CACHE_MIB: u64 = 1024;
    /// The most callers that a copy of a stack can hold.
    pub const MOST_UNWOUND: usize = 4096;

    /// What `uname -m` calls the sampled machine.
    pub(crate) fn architecture(&self) -> &str {
        let recorded = self.recorded.as_ref();
        recorded.map_or(std::env::consts::ARCH, |it| &it.architecture)
    }

    /// Keeps all samples in one profile, with a sample file for each image.
    pub fn new(session: SessionDir) -> Self {
        Self {
            session,
            separation: Separation::default(),
            only_images: Vec::new(),
            image_cache_bytes: Self::IMAGE_CACHE_MIB << 20,
            vmlinux: None,
            kernel_range: None,
            most_callers: Self::MOST_UNWOUND,
            has_stack_copies: false,
            longest_copy: None,
            followed: Vec::new(),
            counter_events: HashMap::new(),
            processor: String::new(),
            hardware_obstacle: None,
            backend: String::new(),
            has_kernel_samples: true,
            recorded: None,
            is_of_command: false,
            is_brief: false,
            rotation: None,
            kept_periods: Rotation::KEPT_WHEN_FULL,
        }
    }
}

/// What a recording says of the machine that it was made on.
#[derive(Clone, Debug, Default)]
pub struct RecordedMachine {
    /// The machine's description.
    pub description: Machine,
    /// What `uname -m` has said there.
    pub architecture: String,
    /// The nanoseconds since 1970 at which the recording's clock was zero, modulo 2^64.
    pub clock_epoch: u64,
    /// The kernel's build.
    pub kernel_id: Option<BuildId>,
    /// Where the kernel's code lay. Its names come from [`Config::vmlinux`], or from the session.
    pub kernel_text: Range<u64>,
    /// The modules, whose ranges begin at their `.text`.
    pub modules: Vec<(LoadedModule, BuildId)>,
}

/// What gets sample files of its own.
#[derive(Clone, Copy, Debug, Default)]
pub struct Separation {
    /// Each program's use of a library.
    pub library: bool,
    /// Each program's use of the kernel.
    pub kernel: bool,
    /// Each thread.
    pub thread: bool,
    /// Each CPU.
    pub cpu: bool,
}

/// When a profile is closed as a period, so that another begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rotation {
    /// After so much time, and at the end.
    Every(Duration),
    /// When it has [`Rotation::MOST_FILES`], or takes [`Rotation::MOST_MIB`].
    WhenFull,
}

impl Rotation {
    /// The number of files and directories at which a profile is full.
    pub const MOST_FILES: u64 = 10_000;
    /// The MiB at which a profile is full.
    pub const MOST_MIB: u64 = 128;
    /// How many full profiles are kept, unless the user says otherwise.
    pub const KEPT_WHEN_FULL: usize = 8;
}
