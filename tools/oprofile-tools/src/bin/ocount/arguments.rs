// SPDX-License-Identifier: MIT OR Apache-2.0

//! The command line, which is that of OProfile 1.x's ocount.

use anyhow::{bail, ensure, Context, Result};
use clap::{ArgAction, ArgGroup, Parser};
use oprofile_events::counting::{parse_cpus, CountSpec};
use oprofile_plan::number::parse_flag;
use std::{ffi::OsString, ops::RangeInclusive, path::PathBuf, str::FromStr, time::Duration};

/// Counts events in a command, in processes, on CPUs or in the whole system.
#[derive(Parser)]
#[command(
    name = "ocount",
    version,
    disable_version_flag = true,
    arg_required_else_help = true,
    group(ArgGroup::new("target").required(true)),
    group(ArgGroup::new("tasks").args(["process_list", "thread_list"])),
    group(ArgGroup::new("cpus").args(["system_wide", "cpu_list"]))
)]
pub struct Arguments {
    /// NAME[:MASK[:KERNEL[:USER]]],... [default: CPU_CYCLES]
    #[arg(short, long, value_name = "EVENTS", value_delimiter = ',', value_parser = parse_event)]
    pub events: Vec<CountSpec>,
    /// Also count what IPC needs; and on IBM Z, what CPI and the cache's metrics need
    #[arg(short, long)]
    pub metrics: bool,
    /// Count on all CPUs, until Ctrl-C
    #[arg(short, long, group = "target")]
    pub system_wide: bool,
    /// Count on these CPUs, such as 0,2-5
    #[arg(short = 'C', long, group = "target", value_name = "CPUS", value_delimiter = ',', value_parser = parse_cpus)]
    pub cpu_list: Vec<RangeInclusive<i32>>,
    /// Count in these processes, with their threads and new children
    #[arg(short, long, group = "target", value_name = "PIDS", value_delimiter = ',', value_parser = clap::value_parser!(i32).range(1..))]
    pub process_list: Vec<i32>,
    /// Count in these threads alone
    #[arg(short = 'r', long, group = "target", value_name = "TIDS", value_delimiter = ',', value_parser = clap::value_parser!(i32).range(1..))]
    pub thread_list: Vec<i32>,
    /// Show each CPU
    #[arg(short = 'c', long, requires = "cpus", conflicts_with_all = ["tasks", "command"])]
    pub separate_cpu: bool,
    /// Show each thread
    #[arg(short = 't', long, requires = "tasks", conflicts_with_all = ["cpus", "command"])]
    pub separate_thread: bool,
    /// Show the counts of every so many milliseconds, and stop after TIMES
    #[arg(short = 'i', long, value_name = "MS[:TIMES]")]
    pub time_interval: Option<Intervals>,
    /// Write EVENT,COUNT,PERCENT lines
    #[arg(short, long)]
    pub brief_format: bool,
    /// Write a line of JSON, or one for each interval
    #[arg(short, long, conflicts_with = "brief_format")]
    pub json: bool,
    /// Write there, and not to standard output
    #[arg(short = 'f', long, value_name = "FILE")]
    pub output_file: Option<PathBuf>,
    /// Say what each event stands for
    #[arg(short = 'V', long)]
    pub verbose: bool,
    /// Show the version
    #[arg(short = 'v', long, action = ArgAction::Version)]
    version: Option<bool>,
    /// Show this help
    #[arg(short, long, action = ArgAction::HelpShort)]
    usage: Option<bool>,
    /// Count in this command and its descendants, and exit with its status
    #[arg(group = "target", trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

fn parse_event(text: &str) -> Result<CountSpec> {
    let parts: Vec<&str> = text.split(':').map(str::trim).collect();
    ensure!(
        parts.len() <= 4,
        "it has too many parts; write NAME:MASK:KERNEL:USER, without a count"
    );
    let part = |index: usize| parts.get(index).copied().filter(|part| !part.is_empty());
    let (kernel, user) = (
        part(2).map_or(Ok(true), parse_flag)?,
        part(3).map_or(Ok(true), parse_flag)?,
    );
    ensure!(
        kernel || user,
        "it asks for neither the kernel nor programs; set KERNEL or USER to 1"
    );
    Ok(CountSpec {
        name: part(0).context("it has no name; ophelp lists them")?.into(),
        mask: part(1).map(String::from),
        modes: (parts.len() > 2).then_some((kernel, user)),
    })
}

#[derive(Clone, Copy)]
pub struct Intervals {
    pub length: Duration,
    pub times: Option<u64>,
}

impl FromStr for Intervals {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers: Option<Vec<u32>> = text
            .split(':')
            .map(|part| part.trim().parse().ok())
            .collect();
        let (length, times) = match numbers.as_deref() {
            Some(&[length @ 1..=u32::MAX]) => (length, None),
            Some(&[length @ 1..=u32::MAX, times @ 1..=u32::MAX]) => (length, Some(times.into())),
            _ => bail!("give milliseconds, and perhaps a number of intervals, such as 500:10"),
        };
        Ok(Self {
            length: Duration::from_millis(length.into()),
            times,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(line: &str) -> Option<String> {
        Arguments::try_parse_from(line.split(' '))
            .err()
            .map(|error| error.to_string())
    }

    #[test]
    fn a_commands_options_are_its_own() {
        let arguments = Arguments::parse_from("ocount -e a:0:0,b -b ls -e -b".split(' '));
        assert_eq!(arguments.command, ["ls", "-e", "-b"]);
        assert_eq!(arguments.events[0].modes, Some((false, true)));
        assert_eq!(arguments.events[1], CountSpec::named("b"));
    }

    #[test]
    fn mistakes_are_refused_with_their_cause() {
        assert_eq!(refusal("ocount -C 0,2-3 -c -i 10:2"), None);
        for (line, cause) in [
            ("ocount -e a", "required"),
            ("ocount -s ls", "cannot be used with"),
            ("ocount -c ls", "cannot be used with"),
            ("ocount -t -s", "cannot be used with"),
            ("ocount -e a:1000:0:1:1 ls", "without a count"),
            ("ocount -e a:0:0:0 ls", "neither"),
            ("ocount -C 3-1", "ranges"),
            ("ocount -s -i 0", "milliseconds"),
            ("ocount -p 0", "not in"),
        ] {
            assert!(
                refusal(line).is_some_and(|error| error.contains(cause)),
                "{line}: {:?}",
                refusal(line)
            );
        }
    }
}
