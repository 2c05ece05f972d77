// SPDX-License-Identifier: MIT OR Apache-2.0

//! The command line.

use anyhow::{bail, Result};
use clap::{ArgAction, ArgGroup, Args, Parser, ValueEnum};
use oprofile_control::BackendChoice;
use oprofile_plan::{
    number::{parse_knob, parse_number, parse_range, parse_rate},
    SourceKind,
};
use oprofile_tools::messages;
use std::{ffi::OsString, ops::Range, path::PathBuf};

const WITHOUT_SETTINGS: [&str; 11] = [
    "check",
    "init",
    "dump",
    "stop",
    "shutdown",
    "reset",
    "save",
    "deinit",
    "status",
    "list_events",
    "list_sources",
];

/// Controls the system-wide profiler. Give one action a call; settings last from call to call.
#[derive(Parser)]
#[command(
    name = "opcontrol",
    version,
    arg_required_else_help = true,
    args_override_self = true,
    disable_help_flag = true,
    disable_version_flag = true,
    group(ArgGroup::new("action")),
    group(ArgGroup::new("starting").args(["start", "start_daemon"])),
    mut_group("Changes", |group| group.conflicts_with_all(WITHOUT_SETTINGS))
)]
pub struct Arguments {
    /// Load the modules and mount /dev/oprofile
    #[arg(long, group = "action")]
    pub init: bool,
    /// Save the settings given; this option may be left out
    #[arg(long, conflicts_with_all = WITHOUT_SETTINGS)]
    pub setup: bool,
    /// Start the daemon, but not sampling
    #[arg(long, group = "action")]
    pub start_daemon: bool,
    /// Start the daemon and sampling
    #[arg(short, long, group = "action")]
    pub start: bool,
    /// Write every sample taken so far to the sample files
    #[arg(short, long, group = "action")]
    pub dump: bool,
    /// Stop sampling, and dump
    #[arg(short = 't', long, group = "action")]
    pub stop: bool,
    /// Stop, and end the daemon
    #[arg(short = 'h', long, group = "action")]
    pub shutdown: bool,
    /// Remove the current samples
    #[arg(long, group = "action")]
    pub reset: bool,
    /// Keep the current samples as session:NAME, and begin afresh
    #[arg(long, group = "action", value_name = "NAME")]
    pub save: Option<OsString>,
    /// Shut down, unmount /dev/oprofile and unload the oprofile module
    #[arg(long, group = "action")]
    pub deinit: bool,
    /// Show the daemon's state, the settings, the source, the rate and the losses
    #[arg(long, group = "action")]
    pub status: bool,
    /// Say whether hardware sampling, counters and NMI can be had, and if not, what to do
    #[arg(long, group = "action")]
    pub check: bool,
    /// List the events
    #[arg(short, long, group = "action")]
    pub list_events: bool,
    /// Show what the sampling facility, the counters and the timer offer
    #[arg(long, group = "action")]
    pub list_sources: bool,

    /// Keep the profile within bounds unless --rotate is set, as the service does
    #[arg(long, requires = "starting")]
    pub unattended: bool,
    /// Where to keep samples [default: /var/lib/oprofile]
    #[arg(long, value_name = "DIR")]
    pub session_dir: Option<PathBuf>,
    /// What the daemon is to log at length
    #[arg(
        short = 'V',
        long,
        requires = "starting",
        value_name = "TOPICS",
        value_delimiter = ',',
        num_args = 0..=1,
        default_missing_value = "all",
        value_parser = messages::daemon_topics()
    )]
    pub verbose: Vec<String>,
    /// Show this help
    #[arg(short = '?', long, action = ArgAction::Help)]
    help: Option<bool>,
    /// Show the version
    #[arg(short = 'v', long, action = ArgAction::Version)]
    version: Option<bool>,

    #[command(flatten, next_help_heading = "Settings")]
    pub changes: Changes,
}

#[derive(Args)]
pub struct Changes {
    /// The running kernel's image, for its lines and instructions
    #[arg(long, value_name = "FILE", overrides_with = "no_vmlinux")]
    pub vmlinux: Option<PathBuf>,
    /// Name the kernel's functions from /proc/kallsyms
    #[arg(long)]
    pub no_vmlinux: bool,
    /// Where the kernel's code lies until the next boot, in case /proc/kallsyms does not say
    #[arg(long, value_name = "START,END", value_parser = parse_range)]
    pub kernel_range: Option<Range<u64>>,
    /// How to sample: through the modules, through perf's events, or auto
    #[arg(long)]
    pub backend: Option<BackendChoice>,
    /// What takes the samples: hardware, timer, or counters on machines other than IBM Z
    #[arg(long)]
    pub mode: Option<SourceKind>,
    /// Samples a second on each CPU, from the sampling facility or the timer
    #[arg(long, value_name = "HZ", value_parser = parse_rate)]
    pub rate: Option<u64>,
    /// NAME:COUNT[:MASK[:KERNEL[:USER]]], TIMER or default; repeat it for several counters
    #[arg(short, long, value_name = "EVENT")]
    pub event: Vec<String>,
    /// 'EVENT[,EVENT...];COUNTER;OVERFLOWS': events that take turns with other groups, until the
    /// COUNTERth has overflowed that often; repeat it for each group
    #[arg(long, value_name = "GROUP", conflicts_with = "event")]
    pub group: Vec<String>,
    /// Leave a group whose COUNTER has not overflowed for this long [default: 1000]
    #[arg(long, value_name = "MS", value_parser = parse_number)]
    pub group_timeout: Option<u64>,
    /// What gets sample files of its own
    #[arg(
        short = 'p',
        long,
        value_name = "KINDS",
        action = ArgAction::Set,
        value_delimiter = ',',
        ignore_case = true
    )]
    pub separate: Option<Vec<Separate>>,
    /// Keep only the samples of these files, or of "all"
    #[arg(short, long, value_name = "FILES", action = ArgAction::Set, value_delimiter = ',')]
    pub image: Option<Vec<PathBuf>>,
    /// Keep up to this many MiB of copies of images [default: 1024]
    #[arg(long, value_name = "MIB", value_parser = parse_number)]
    pub image_cache: Option<u64>,
    /// Record this many callers with each sample; those of the hardware's are estimated
    #[arg(short, long, value_name = "DEPTH", value_parser = parse_knob)]
    pub callgraph: Option<u64>,
    /// The event buffer's size in words; 0 leaves it alone
    #[arg(long, value_name = "N", value_parser = parse_knob)]
    pub buffer_size: Option<u64>,
    /// The free words at which the daemon is woken; 0 leaves it alone
    #[arg(long, value_name = "N", value_parser = parse_knob)]
    pub buffer_watershed: Option<u64>,
    /// The samples in each CPU's queue, for the timer and counters; 0 leaves it alone
    #[arg(long, value_name = "N", value_parser = parse_knob)]
    pub cpu_buffer_size: Option<u64>,
    /// Each CPU's buffer for hardware samples, in units of 2 MiB; 0 leaves it alone
    #[arg(long, value_name = "N", value_parser = parse_knob)]
    pub s390hwsampbufsize: Option<u64>,
    /// With --callgraph, copy and unwind so much of each stack; 0 follows frame pointers [default: 65536]
    #[arg(long, value_name = "BYTES")]
    pub stack_copy: Option<OsString>,
    /// Close the profile this often, and begin another; or "none"
    #[arg(long, value_name = "SECONDS")]
    pub rotate: Option<OsString>,
    /// Keep so many closed profiles [default: 60]
    #[arg(long, value_name = "N")]
    pub keep: Option<OsString>,
    /// Send each closed profile to this Pyroscope server; or "none"
    #[arg(long, value_name = "URL")]
    pub send: Option<OsString>,
    /// Send these NAME=VALUE pairs with it
    #[arg(long, value_name = "LABELS")]
    pub send_labels: Option<OsString>,
    /// A file of HTTP headers, such as Authorization
    #[arg(long, value_name = "FILE")]
    pub send_headers: Option<OsString>,
    /// The user who sends [default: nobody]
    #[arg(long, value_name = "USER")]
    pub send_user: Option<OsString>,
    /// Keep so much while the server is away [default: 64]
    #[arg(long, value_name = "MIB")]
    pub send_spool: Option<OsString>,
    #[arg(long, hide = true, value_parser = refuse_xen)]
    pub xen: Option<String>,
    #[arg(long, hide = true, value_parser = refuse_xen)]
    active_domains: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Separate {
    /// Nothing
    None,
    /// Each program's use of a library
    #[value(alias = "lib")]
    Library,
    /// Each program's use of a library or the kernel
    Kernel,
    /// Each thread
    Thread,
    /// Each CPU
    Cpu,
    /// All of these
    All,
}

/// OProfile's script splits its words anew, and so does not mind empty ones or several in one.
pub fn loosened(words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut result = Vec::new();
    for word in words.filter(|word| !word.is_empty()) {
        let Some(text) = word
            .to_str()
            .filter(|text| text.trim_start().starts_with('-'))
        else {
            result.push(word);
            continue;
        };
        for (option, index) in text.trim().split(" --").zip(0..) {
            let option = format!("{}{}", if index > 0 { "--" } else { "" }, option.trim_end());
            let is_list = ["--separate=", "--image=", "--verbose="]
                .iter()
                .any(|name| option.starts_with(name));
            result.push(match option.trim_end_matches(',') {
                "--verbose=" => "--verbose".into(),
                list if is_list => list.into(),
                _ => option.into(),
            });
        }
    }
    result
}

fn refuse_xen(text: &str) -> Result<String> {
    // That is how OProfile's users turn it off.
    if !text.eq_ignore_ascii_case("none") {
        bail!("Xen is not supported, and does not run on IBM Z; leave this option out");
    }
    Ok(text.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Arguments, String> {
        Arguments::try_parse_from(line.split(' ')).map_err(|error| error.to_string())
    }

    #[test]
    fn values_follow_an_equals_sign_or_a_space_and_the_last_holds() {
        let line = "opcontrol --setup -c=3 --callgraph 0x10 -p cpu -p=lib,thread --vmlinux a \
                    --no-vmlinux --rate=4kHz -V --start";
        let Arguments {
            changes, verbose, ..
        } = parse(line).unwrap();
        assert_eq!((changes.callgraph, changes.rate), (Some(16), Some(4000)));
        assert!(changes.separate == Some(vec![Separate::Library, Separate::Thread]));
        assert_eq!((changes.vmlinux, changes.no_vmlinux), (None, true));
        assert!(verbose == ["all"]);
    }

    #[test]
    fn only_oprofiles_knobs_read_octal() {
        let line =
            "opcontrol --image-cache=010 --group-timeout=010 --rate=010 -c 010 --buffer-size=010";
        let changes = parse(line).unwrap().changes;
        assert_eq!(
            [changes.image_cache, changes.group_timeout, changes.rate],
            [Some(10); 3]
        );
        assert_eq!([changes.callgraph, changes.buffer_size], [Some(8); 2]);
    }

    #[test]
    fn a_scripts_loose_words_are_tidied() {
        let words = [
            "",
            " --no-vmlinux  --separate=lib, --verbose=",
            "--save",
            "a --b",
            "--save=a b,",
        ];
        assert_eq!(
            loosened(words.map(OsString::from).into_iter()),
            [
                "--no-vmlinux",
                "--separate=lib",
                "--verbose",
                "--save",
                "a --b",
                "--save=a b,"
            ]
        );
    }

    #[test]
    fn what_oprofile_refuses_is_refused() {
        for (line, cause) in [
            ("opcontrol --start --stop", "cannot be used with"),
            ("opcontrol --dump --separate=lib", "cannot be used with"),
            ("opcontrol --verbose", "--start"),
            ("opcontrol --separate=process", "possible values"),
            ("opcontrol --buffer-size=12k", "not a valid number"),
            ("opcontrol --rate=0", "is no rate"),
            ("opcontrol --xen=/boot/xen", "Xen is not supported"),
            ("opcontrol --active-domains=1,2", "Xen is not supported"),
        ] {
            let error = parse(line).err().unwrap_or_default();
            assert!(error.contains(cause), "{line}: {error}");
        }
    }
}
