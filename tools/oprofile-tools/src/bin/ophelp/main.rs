// SPDX-License-Identifier: MIT OR Apache-2.0

//! `ophelp`: lists and checks events.

mod counters;

use anyhow::{bail, ensure, Context, Result};
use clap::{ArgGroup, Parser};
use oprofile_backend_oprofilefs::stock;
use oprofile_control::Backend;
use oprofile_events::oprofile_cpus::CpuModel;
use oprofile_plan::{EventSpec, Platform, SourceKind, NO_COUNTER_SAMPLES};
use oprofile_render::{event_list, oprofile::event_xml};
use oprofile_tools::command_line;
use std::{
    io::{self, Write},
    process::ExitCode,
};

/// Lists the events that can be sampled, or answers a question about one.
#[derive(Parser)]
#[command(
    name = "ophelp",
    version,
    disable_version_flag = true,
    args_override_self = true,
    group(ArgGroup::new("question"))
)]
struct Arguments {
    /// Describe this kind of machine: timer, s390/zEC12, ppc970, or another of --list-cpu-types
    #[arg(short, long, value_name = "TYPE")]
    cpu_type: Option<String>,
    /// List the kinds of machine
    #[arg(long, group = "question")]
    list_cpu_types: bool,
    /// On IBM Z, describe the counters that ocount and opstap can read
    #[arg(long)]
    counters: bool,
    /// Check a group as opcontrol takes it, and show what its events stand for
    #[arg(long, value_name = "GROUP", conflicts_with = "events")]
    group: Vec<String>,
    /// Show the machine's name
    #[arg(short = 'r', long, group = "question")]
    get_cpu_type: bool,
    /// Show the default event
    #[arg(short = 'd', long, group = "question")]
    get_default_event: bool,
    /// Check EVENT, and show the directory in /dev/oprofile that it uses
    #[arg(short = 'e', long, group = "question")]
    check_events: bool,
    /// Show the unit mask of EVENT
    #[arg(short, long, group = "question")]
    unit_mask: bool,
    /// Show the extra mask of EVENT
    #[arg(short = 'E', long, group = "question")]
    extra_mask: bool,
    /// Do not check the count
    #[arg(short, long)]
    ignore_count: bool,
    /// Check for call graphs of this depth too
    #[arg(long, value_name = "DEPTH", default_value_t = 0)]
    callgraph: u64,
    /// List the events as XML
    #[arg(short = 'X', long)]
    xml: bool,
    /// Show the version
    #[arg(short = 'v', long, action = clap::ArgAction::Version)]
    version: Option<bool>,
    /// Show this help
    #[arg(short = '?', long, hide = true, action = clap::ArgAction::Help)]
    usage: Option<bool>,
    /// NAME[:COUNT[:MASK[:KERNEL[:USER]]]]; alone, shows the event's number
    #[arg(value_name = "EVENT")]
    events: Vec<String>,
}

fn main() -> ExitCode {
    let answer = answer(&command_line::parse());
    let printed = answer.and_then(|text| Ok(io::stdout().write_all(text.as_bytes())?));
    oprofile_tools::finish("ophelp", printed)
}

fn answer(arguments: &Arguments) -> Result<String> {
    if arguments.list_cpu_types {
        return Ok(event_list::cpu_types());
    }
    if arguments.counters
        || arguments
            .cpu_type
            .as_deref()
            .map_or(Platform::current() == Platform::Other, |name| {
                !CpuModel::could_be(name)
            })
    {
        return counters::answer(arguments);
    }
    ensure!(arguments.group.is_empty(), NO_COUNTER_SAMPLES);
    let machine = match &arguments.cpu_type {
        Some(cpu_type) => CpuModel::named(cpu_type)?,
        None => running_model()?,
    };
    if arguments.get_cpu_type {
        return Ok(format!("{}\n", machine.name));
    }
    let Some(least_interval) = machine.least_interval else {
        let is_silent = arguments.get_default_event || arguments.check_events;
        return Ok(if is_silent {
            ""
        } else {
            "Using timer interrupt.\n"
        }
        .into());
    };
    if arguments.get_default_event {
        return Ok(format!("{}\n", EventSpec::of(SourceKind::Hardware)));
    }

    let events = arguments.events.iter().map(|event| event.parse());
    let event = EventSpec::single(&events.collect::<Result<Vec<_>>>()?)?;
    if arguments.check_events || arguments.unit_mask || arguments.extra_mask {
        let event = event.context("No events given. Name one, such as HWSAMPLING:4127518")?;
        if !arguments.check_events {
            // The unit mask and the extra mask of both events are always 0.
            return Ok("0\n".into());
        }
        return check(event, least_interval, arguments).map(|counter| format!("{counter} \n"));
    }
    Ok(match event.map(|event| event.source) {
        Some(SourceKind::Timer) => "-1\n".into(),
        Some(_) => "0\n".into(),
        None if arguments.xml => event_xml::sampling_events(machine.name, least_interval),
        None => event_list::sampling_events(machine.name, least_interval),
    })
}

fn check(event: EventSpec, least_interval: u64, arguments: &Arguments) -> Result<&'static str> {
    if event.source == SourceKind::Timer {
        return Ok("timer");
    }
    if arguments.callgraph > 0 {
        bail!("hardware samples have no stack; use the event TIMER:1, or --callgraph=0");
    }
    ensure!(
        arguments.ignore_count || event.count >= least_interval,
        "Count {} for event HWSAMPLING is below the minimum {least_interval}",
        event.count
    );
    Ok("0")
}

/// What this machine really offers, even where `cpu_type` says `timer`.
fn running_model() -> Result<CpuModel> {
    let (backend, name) = match stock::cpu_type() {
        Ok(name) => (Backend::Modules, name),
        Err(_) => (Backend::Perf("the modules are not loaded"), "timer".into()),
    };
    let named = CpuModel::named(&name)?;
    Ok(match backend.capabilities()?.hardware.available() {
        Some(facility) => CpuModel {
            name: named.least_interval.map_or("IBM Z", |_| named.name),
            least_interval: Some(*facility.intervals.start()),
        },
        None => CpuModel::named("timer")?,
    })
}
