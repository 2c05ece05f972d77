// SPDX-License-Identifier: MIT OR Apache-2.0

//! The command line, which is what OProfile's own opcontrol passes.

use anyhow::{bail, ensure, Context, Result};
use clap::{ArgAction, ArgGroup, Parser};
use oprofile_backend_oprofilefs::{capabilities, limits::MOST_CALLERS, Follow, Knob};
use oprofile_backend_perf::{SampledEvent, Scope, Setup};
use oprofile_collect::{Config, Rotation, Separation};
use oprofile_control::{daemon_options::*, KERNEL_RANGE_VARIABLE};
use oprofile_events::Catalogue;
use oprofile_plan::{
    number::{parse_flag, parse_range},
    CounterChoice, CounterPlan, CounterSpec, EventSpec, GroupSpec,
};
use oprofile_store::{SessionDir, DEFAULT_SESSION_DIR};
use oprofile_tools::messages;
use oprofile_upload::{Labels, Server, UploadSettings};
use std::{
    env,
    ops::Range,
    path::{self, PathBuf},
    time::Duration,
};

/// The periods of time that are kept, unless `--keep` says otherwise.
const KEPT_PERIODS: usize = 60;

/// Stores the profiler's samples. opcontrol starts it.
#[derive(Parser)]
#[command(
    name = "oprofiled",
    version,
    disable_version_flag = true,
    group(ArgGroup::new("kernel").required(true))
)]
pub struct Arguments {
    /// Where to keep samples
    #[arg(long, value_name = "DIR", default_value = DEFAULT_SESSION_DIR)]
    pub session_dir: PathBuf,
    /// The running kernel's image
    #[arg(short = 'k', long, group = "kernel", value_name = "FILE")]
    pub vmlinux: Option<PathBuf>,
    /// Name the kernel's functions from /proc/kallsyms
    #[arg(long, group = "kernel")]
    no_vmlinux: bool,
    /// Where the kernel's code lies, in case /proc/kallsyms does not say
    #[arg(short = 'r', long, value_name = "START,END", value_parser = parse_range)]
    kernel_range: Option<Range<u64>>,
    /// Give each program's use of a library sample files of its own
    #[arg(long, value_name = "0|1", default_value = "0", action = ArgAction::Set, value_parser = parse_flag)]
    separate_lib: bool,
    /// Give each program's use of the kernel sample files of its own
    #[arg(long, value_name = "0|1", default_value = "0", action = ArgAction::Set, value_parser = parse_flag)]
    separate_kernel: bool,
    /// Give each thread sample files of its own
    #[arg(long, value_name = "0|1", default_value = "0", action = ArgAction::Set, value_parser = parse_flag)]
    separate_thread: bool,
    /// Give each CPU sample files of its own
    #[arg(long, value_name = "0|1", default_value = "0", action = ArgAction::Set, value_parser = parse_flag)]
    separate_cpu: bool,
    /// Keep only the samples of these files
    #[arg(long, value_name = "FILES", value_delimiter = ',')]
    pub image: Vec<PathBuf>,
    /// Keep up to this many MiB of copies of images
    #[arg(long, value_name = "MIB", default_value_t = Config::IMAGE_CACHE_MIB)]
    pub image_cache: u64,
    /// Has no effect: the event stream names its source
    #[arg(short, long, value_name = "LIST")]
    events: Option<String>,
    /// An event that counters sample, so that its files get its name
    #[arg(long, value_name = "EVENT", conflicts_with = "group")]
    pub counter: Vec<CounterSpec>,
    /// A group of such events
    #[arg(long, value_name = "GROUP")]
    pub group: Vec<GroupSpec>,
    /// Copy so much of each program's stack, and unwind it by .eh_frame
    #[arg(long, value_name = "BYTES", value_parser = parse_stack_copy)]
    pub stack_copy: Option<u64>,
    /// Close the profile this often, and begin another
    #[arg(long, value_name = "SECONDS", value_parser = parse_rotate)]
    rotate: Option<u64>,
    /// Keep so many closed profiles [default: 60, or 8 with --bounded]
    #[arg(long, value_name = "N", value_parser = parse_keep)]
    keep: Option<u64>,
    /// Send each closed profile to this Pyroscope server
    #[arg(long, value_name = "URL")]
    send: Option<Server>,
    /// Send these NAME=VALUE pairs with it
    #[arg(long, value_name = "LABELS")]
    send_labels: Option<Labels>,
    /// A file of HTTP headers, such as Authorization
    #[arg(long, value_name = "FILE")]
    send_headers: Option<PathBuf>,
    /// The user who sends [default: nobody]
    #[arg(long, value_name = "USER")]
    send_user: Option<String>,
    /// Keep so much while the server is away [default: 64]
    #[arg(long, value_name = "MIB", value_parser = parse_spool)]
    send_spool: Option<u64>,
    /// Sample through perf's events: HWSAMPLING:CYCLES, TIMER:NANOSECONDS, or else each --counter
    #[arg(long, value_name = "EVENT", num_args = 0..=1, require_equals = true)]
    perf: Option<Option<EventSpec>>,
    /// Record this many callers with each of perf's samples
    #[arg(long, value_name = "DEPTH", requires = "perf")]
    callgraph: Option<u64>,
    /// The samples in each of perf's rings
    #[arg(long, value_name = "N", requires = "perf")]
    cpu_buffer_size: Option<u64>,
    /// Why perf cannot sample by hardware
    #[arg(long, hide = true, requires = "perf")]
    hardware_obstacle: Option<String>,
    /// Keep only the samples of this process and its descendants; perf's events can follow several
    #[arg(long, value_name = "PID")]
    follow: Vec<u32>,
    /// Keep only those of the next program that a child of this process runs
    #[arg(long, value_name = "PID", conflicts_with = "follow")]
    pub follow_command_of: Option<u32>,
    /// Close the profile as a period whenever it has grown large
    #[arg(long, conflicts_with = "rotate")]
    pub bounded: bool,
    /// End when the parent process does
    #[arg(long, hide = true, requires = "detached")]
    pub tied: bool,
    /// What to log
    #[arg(short = 'V', long, value_name = "TOPICS", value_delimiter = ',', value_parser = messages::daemon_topics())]
    pub verbose: Vec<String>,
    #[arg(
        short = 'x',
        long = "ext-feature",
        aliases = ["xen-image", "xen-range"],
        hide = true,
        value_parser = unsupported
    )]
    unsupported: Vec<String>,
    /// Show the version
    #[arg(short = 'v', long, action = ArgAction::Version)]
    version: Option<bool>,
    /// This is the background process
    #[arg(long, hide = true)]
    pub detached: bool,
}

impl Arguments {
    /// Whom the modules are to follow.
    pub fn follow(&self) -> Result<Option<Follow>> {
        ensure!(
            self.follow.len() <= 1,
            "the modules follow only one process"
        );
        let process = self.follow.first().copied().map(Follow::Process);
        Ok(process.or(self.follow_command_of.map(Follow::CommandOf)))
    }

    /// What perf's events are to sample, if they are the back end.
    pub fn perf_setup(&self) -> Result<Option<Setup>> {
        let events = match (self.perf, self.counters()) {
            (None, _) => return Ok(None),
            (Some(Some(event)), _) => vec![SampledEvent::single(event)?],
            (_, Some(choice)) => SampledEvent::counters(&CounterPlan::new(choice, None)?)?,
            _ => bail!("--perf needs an event, or a --counter"),
        };
        Ok(Some(Setup {
            events,
            scope: match self.follow_command_of {
                Some(pid) => Scope::CommandOf(pid as i32),
                None if self.follow.is_empty() => Scope::Machine,
                None => Scope::Processes(self.follow.iter().map(|pid| *pid as i32).collect()),
            },
            depth: self.callgraph.unwrap_or(0).min(MOST_CALLERS) as usize,
            stack_bytes: self.stack_copy.unwrap_or(0),
            ring_samples: self.cpu_buffer_size,
        }))
    }

    /// For how many of the hardware's samples a timer takes one stack.
    pub fn samples_per_stack(&self) -> u64 {
        // An always-on profile has the time to gather its stacks slowly.
        if self.tied {
            10
        } else {
            20
        }
    }

    pub fn upload_settings(&self) -> Result<Option<UploadSettings>> {
        let options = SendOptions {
            server: self.send.clone(),
            labels: self.send_labels.clone(),
            headers: self.send_headers.clone(),
            user: self.send_user.clone(),
            spool_mib: self.send_spool,
        };
        options.settings(self.rotate.is_some())
    }

    pub fn config(&self, session: &SessionDir) -> Result<Config> {
        // A file that is missing now may be built later.
        let resolve = |path: &PathBuf| path.canonicalize().or_else(|_| path::absolute(path));
        let (rotation, kept_periods) = match self.rotate {
            Some(seconds) => (
                Some(Rotation::Every(Duration::from_secs(seconds))),
                KEPT_PERIODS,
            ),
            None => (
                self.bounded.then_some(Rotation::WhenFull),
                Rotation::KEPT_WHEN_FULL,
            ),
        };
        let (depth, hardware_obstacle) = match self.perf {
            Some(_) => (self.callgraph.unwrap_or(0), self.hardware_obstacle.clone()),
            None => (
                Knob::Depth.read()?,
                capabilities()?.hardware.obstacle().map(String::from),
            ),
        };
        let has_stack_copies = depth > 0 && self.stack_copy.is_some_and(|bytes| bytes > 0);
        let most_callers = match depth {
            0 => Config::MOST_UNWOUND,
            // The limit is that of the kernel's own chains. A copy can hold more.
            MOST_CALLERS.. if has_stack_copies => Config::MOST_UNWOUND,
            depth => depth.min(MOST_CALLERS).try_into()?,
        };
        let mut config = Config {
            separation: Separation {
                library: self.separate_lib,
                kernel: self.separate_kernel,
                thread: self.separate_thread,
                cpu: self.separate_cpu,
            },
            only_images: self.image.iter().map(resolve).collect::<Result<_, _>>()?,
            image_cache_bytes: self.image_cache.saturating_mul(1 << 20),
            vmlinux: self.vmlinux.clone(),
            kernel_range: self.kernel_range()?,
            most_callers,
            has_stack_copies,
            longest_copy: self.stack_copy.filter(|_| self.perf.is_none()),
            followed: self.follow.clone(),
            hardware_obstacle,
            is_of_command: self.follow_command_of.is_some(),
            is_brief: self.tied,
            rotation,
            kept_periods: self.keep.map_or(Ok(kept_periods), usize::try_from)?,
            ..Config::new(session.clone())
        };
        if let Some(choice) = self.counters() {
            config.counter_events = CounterPlan::new(choice, None)?.events().collect();
            let processor = Catalogue::open(None)?.processor();
            config.processor = processor.map(|cpu| cpu.description).unwrap_or_default();
        }
        Ok(config)
    }

    fn counters(&self) -> Option<CounterChoice> {
        match (&self.group[..], &self.counter[..]) {
            ([], []) => None,
            ([], events) => Some(CounterChoice::Events(events.into())),
            (groups, _) => Some(CounterChoice::Groups(groups.into())),
        }
    }

    fn kernel_range(&self) -> Result<Option<Range<u64>>> {
        match (&self.kernel_range, env::var(KERNEL_RANGE_VARIABLE)) {
            (None, Ok(text)) => parse_range(&text).context(KERNEL_RANGE_VARIABLE).map(Some),
            (given, _) => Ok(given.clone()),
        }
    }
}

fn unsupported(_: &str) -> Result<String> {
    bail!("Xen and AMD's IBS are not supported; leave this option out")
}
