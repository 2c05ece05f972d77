// SPDX-License-Identifier: MIT OR Apache-2.0

//! The command line, which is that of OProfile 1.x.

use anyhow::{Context, Result};
use clap::{ArgAction, ArgGroup, Parser};
use oprofile_control::{BackendChoice, RecordingPlan, RecordingRequest};
use oprofile_plan::number::{parse_number, parse_rate};
use oprofile_store::LOCAL_SESSION_DIR;
use std::{ffi::OsString, path::PathBuf, process, time::Duration};

/// Profiles a command and its descendants, a running process, or the whole system.
#[derive(Parser)]
#[command(
    name = "operf",
    version,
    args_override_self = true,
    disable_version_flag = true,
    group(ArgGroup::new("subject").required(true).multiple(true))
)]
pub struct Arguments {
    /// Profile everything, until Ctrl-C or the command's end
    #[arg(short, long, group = "subject", conflicts_with = "pid")]
    pub system_wide: bool,
    /// Profile these processes and their descendants, until they end, Ctrl-C or the command's end
    #[arg(short, long, group = "subject", value_delimiter = ',', value_parser = clap::value_parser!(i32).range(1..))]
    pub pid: Vec<i32>,
    /// End the profile after this time, and the command with it
    #[arg(long, value_name = "SECONDS", value_parser = parse_duration)]
    pub duration: Option<Duration>,
    /// How to sample: through the modules, through perf's events, or auto
    #[arg(long, default_value_t)]
    backend: BackendChoice,
    /// NAME[:COUNT[:MASK[:KERNEL[:USER]]]], with commas between several [default: the best source]
    #[arg(short, long, value_delimiter = ',')]
    events: Vec<String>,
    /// Samples a second on each CPU [default: 4000, or 1000 for the timer with --callgraph]
    #[arg(short, long, value_name = "HZ", value_parser = parse_rate)]
    rate: Option<u64>,
    /// Record who has called, with no need for frame pointers
    #[arg(short = 'g', long)]
    pub callgraph: bool,
    /// Unwind so much of each stack
    #[arg(long, value_name = "BYTES", default_value = "65536", requires = "callgraph", value_parser = parse_number)]
    stack_copy: u64,
    /// The running kernel's image, for its lines and instructions
    #[arg(short = 'k', long, value_name = "FILE")]
    vmlinux: Option<PathBuf>,
    /// Where to keep the profile
    #[arg(short = 'd', long, value_name = "DIR", default_value = LOCAL_SESSION_DIR)]
    pub session_dir: PathBuf,
    /// Add to the last profile, rather than keep it as session:previous
    #[arg(short, long)]
    pub append: bool,
    /// Give each CPU sample files of its own
    #[arg(short = 'c', long)]
    separate_cpu: bool,
    /// Give each thread sample files of its own
    #[arg(short = 't', long)]
    separate_thread: bool,
    /// Has no effect: there is nothing to convert
    #[arg(short, long)]
    lazy_conversion: bool,
    /// What the daemon is to log at length
    #[arg(short = 'V', long, value_name = "TOPICS", value_delimiter = ',', value_parser = TOPICS)]
    verbose: Vec<String>,
    #[arg(short, long, hide = true, action = ArgAction::HelpShort)]
    usage: Option<bool>,
    /// Show the version
    #[arg(short = 'v', long, action = ArgAction::Version)]
    version: Option<bool>,
    /// The command, and its arguments
    #[arg(group = "subject", trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

/// The topics of OProfile 1.x.
const TOPICS: [&str; 7] = ["debug", "record", "convert", "misc", "sfile", "arcs", "all"];

fn topic_of_daemon(topic: &str) -> &str {
    match topic {
        "debug" => "misc",
        "record" => "samples",
        "convert" => "sfile",
        same => same,
    }
}

fn parse_duration(text: &str) -> Result<Duration> {
    let seconds = text.trim().trim_end_matches('s').parse().ok();
    let seconds = seconds.filter(|seconds| (0.001..=1e8).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .context("give a number of seconds, such as 30 or 0.5")
}

impl Arguments {
    /// Whether the command is what is profiled, and not only what sets the length.
    pub fn is_of_command(&self) -> bool {
        !self.system_wide && self.pid.is_empty()
    }

    pub fn plan(&self) -> Result<RecordingPlan> {
        RecordingPlan::new(&RecordingRequest {
            backend: self.backend,
            events: &self.events,
            rate: self.rate,
            stack_copy: self.callgraph.then_some(self.stack_copy),
            processes: self.pid.len(),
        })
    }

    pub fn for_the_daemon(&self) -> Vec<OsString> {
        let mut words = vec![
            format!("--separate-cpu={}", u8::from(self.separate_cpu)),
            format!("--separate-thread={}", u8::from(self.separate_thread)),
        ];
        words.extend(self.pid.iter().map(|pid| format!("--follow={pid}")));
        words.extend(
            self.is_of_command()
                .then(|| format!("--follow-command-of={}", process::id())),
        );
        words.extend(
            self.verbose
                .iter()
                .map(|topic| format!("--verbose={}", topic_of_daemon(topic))),
        );
        let kernel = match &self.vmlinux {
            Some(path) => ["--vmlinux=".as_ref(), path.as_os_str()].join("".as_ref()),
            None => "--no-vmlinux".into(),
        };
        words
            .into_iter()
            .map(OsString::from)
            .chain([kernel])
            .collect()
    }
}
