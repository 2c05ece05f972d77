// SPDX-License-Identifier: MIT OR Apache-2.0

//! The command line, which is what OProfile's own opcontrol passes.

use anyhow::{bail, Context, Result};
use clap::{ArgAction, ArgGroup, Args, Parser};
use oprofile_store::DEFAULT_SESSION_DIR;
use oprofile_tools::{
    counters::{CounterSpec, GroupSpec},
    daemon::{Topic, KERNEL_RANGE_VARIABLE},
    daemon_options::DaemonOptions,
    number::{parse_flag, parse_range},
};
use std::{env, ops::Range, path::PathBuf};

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
    #[command(flatten)]
    pub separation: Separation,
    /// Keep only the samples of these files
    #[arg(long, value_name = "FILES", value_delimiter = ',')]
    pub image: Vec<PathBuf>,
    /// Keep up to this many MiB of copies of images
    #[arg(long, value_name = "MIB", default_value_t = 1024)]
    pub image_cache: u64,
    /// Has no effect: the event stream names its source
    #[arg(short, long, value_name = "LIST")]
    events: Option<String>,
    /// An event that counters sample, so that its files get its name
    #[arg(long, value_name = "EVENT", conflicts_with = "group")]
    pub counter: Vec<CounterSpec>,
    /// The same for a group
    #[arg(long, value_name = "GROUP")]
    pub group: Vec<GroupSpec>,
    #[command(flatten)]
    pub options: DaemonOptions,
    /// Keep only the samples of this process and its descendants
    #[arg(long, value_name = "PID")]
    pub follow: Option<u32>,
    /// The same for the next program that a child of this process runs
    #[arg(long, value_name = "PID", conflicts_with = "follow")]
    pub follow_command_of: Option<u32>,
    /// Close the profile as a period whenever it has grown large
    #[arg(long, conflicts_with = "rotate")]
    pub bounded: bool,
    /// End when the parent process does
    #[arg(long, hide = true, requires = "detached")]
    pub tied: bool,
    /// What to log
    #[arg(short = 'V', long, value_name = "TOPICS", value_delimiter = ',')]
    pub verbose: Vec<Topic>,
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
    pub fn kernel_range(&self) -> Result<Option<Range<u64>>> {
        match (&self.kernel_range, env::var(KERNEL_RANGE_VARIABLE)) {
            (None, Ok(text)) => parse_range(&text).context(KERNEL_RANGE_VARIABLE).map(Some),
            (given, _) => Ok(given.clone()),
        }
    }
}

/// What gets sample files of its own.
#[derive(Args, Clone, Copy)]
pub struct Separation {
    /// Each program's use of a library
    #[arg(long = "separate-lib", value_name = "0|1", default_value = "0", action = ArgAction::Set, value_parser = parse_flag)]
    pub library: bool,
    /// That, and its use of the kernel
    #[arg(id = "separate_kernel", long = "separate-kernel", value_name = "0|1", default_value = "0", action = ArgAction::Set, value_parser = parse_flag)]
    pub kernel: bool,
    /// Each thread
    #[arg(long = "separate-thread", value_name = "0|1", default_value = "0", action = ArgAction::Set, value_parser = parse_flag)]
    pub thread: bool,
    /// Each CPU
    #[arg(long = "separate-cpu", value_name = "0|1", default_value = "0", action = ArgAction::Set, value_parser = parse_flag)]
    pub cpu: bool,
}

fn unsupported(_: &str) -> Result<String> {
    bail!("Xen and AMD's IBS are not supported; leave this option out")
}
