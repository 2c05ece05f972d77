// SPDX-License-Identifier: MIT OR Apache-2.0

//! `ocount`: counts events.

mod arguments;

use anyhow::{Context, Result};
use arguments::Arguments;
use oprofile_events::{
    counting::{CountTarget, CountedEvent, OpenCounters},
    Catalogue,
};
use oprofile_render::counts::CountReport;
use oprofile_report::text::printable_os;
use oprofile_system::{child, Waiter};
use oprofile_tools::{command_line, tell};
use rustix::process::{getrlimit, setrlimit, Resource, Rlimit};
use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, BufWriter, Write},
    mem,
    process::{self, ExitCode},
    time::{Instant, UNIX_EPOCH},
};

fn main() -> ExitCode {
    match run(&command_line::parse()) {
        Ok(status) => status,
        Err(error) => oprofile_tools::finish("ocount", Err(error)),
    }
}

fn subject(arguments: &Arguments) -> String {
    match arguments.command.first() {
        Some(program) => printable_os(child::find_program(program).unwrap_or(program.into())),
        None if arguments.system_wide => "the whole system".into(),
        None if !arguments.cpu_list.is_empty() => "the specified CPU(s)".into(),
        None if !arguments.thread_list.is_empty() => "the specified thread(s)".into(),
        None => "the specified process(es)".into(),
    }
}

fn targets(arguments: &Arguments) -> Result<BTreeSet<CountTarget>> {
    let threads = arguments.thread_list.iter().copied();
    let mut targets = BTreeSet::from_iter(threads.map(CountTarget::Thread));
    if !arguments.command.is_empty() {
        targets.insert(CountTarget::Children);
    }
    for &process in &arguments.process_list {
        targets.extend(CountTarget::threads_of(process)?);
    }
    if arguments.system_wide || !arguments.cpu_list.is_empty() {
        targets.extend(CountTarget::cpus(&arguments.cpu_list)?);
    }
    Ok(targets)
}

fn open(arguments: &Arguments, catalogue: &Catalogue) -> Result<OpenCounters> {
    let events = CountedEvent::all(&arguments.events, arguments.metrics, catalogue)?;
    for CountedEvent { label, event, .. } in events.iter().filter(|_| arguments.verbose) {
        tell!(
            "{label} is type {}, event {:#x}",
            event.encoding.kind,
            event.encoding.config
        );
    }
    if arguments.command.is_empty() {
        // Each event needs a descriptor in each target. If the limit stays too low, opening says
        // so.
        let maximum = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit {
                current: maximum,
                maximum,
            },
        );
    }
    let inherit = arguments.thread_list.is_empty();
    let counters = OpenCounters::open(events, &targets(arguments)?, inherit)?;
    if let Some(note) = counters.missing_metrics() {
        tell!("ocount: {note}");
    }
    Ok(counters)
}

fn run(arguments: &Arguments) -> Result<ExitCode> {
    let catalogue = Catalogue::open(None)?;
    let (metrics, subject) = (catalogue.metrics(), subject(arguments));
    let mut waiter = Waiter::new([&arguments.process_list[..], &arguments.thread_list].concat())?;
    let mut counters = open(arguments, &catalogue)?;
    // Open the file only now, so that a mistake leaves an earlier file as it is.
    let mut out = BufWriter::new(match &arguments.output_file {
        Some(path) => {
            Box::new(File::create(path).with_context(|| format!("cannot write {path:?}"))?)
                as Box<dyn Write>
        }
        None => Box::new(io::stdout()),
    });

    let (intervals, start) = (arguments.time_interval, Instant::now());
    match arguments.command.split_first() {
        Some((program, rest)) => waiter.run(program, rest)?,
        None if intervals.is_some_and(|intervals| intervals.times.is_some()) => {}
        None => tell!(
            "ocount: Press Ctl-c or 'kill -SIGINT {}' to stop counting",
            process::id()
        ),
    }
    let (mut last, mut deadline) = (start, start);
    for _ in 0..intervals
        .and_then(|intervals| intervals.times)
        .unwrap_or(u64::MAX)
    {
        deadline += intervals
            .map(|intervals| intervals.length)
            .unwrap_or_default();
        let goes_on = waiter.wait(intervals.map(|_| deadline))?;
        let rows = counters.read(arguments.separate_cpu || arguments.separate_thread)?;
        let results = CountReport {
            subject: &subject,
            rows: &rows,
            metrics: &metrics,
            elapsed: mem::replace(&mut last, Instant::now()).elapsed(),
            timestamp: intervals.and_then(|_| UNIX_EPOCH.elapsed().ok()),
            has_whole_seconds: intervals.is_some_and(|every| every.length.subsec_nanos() == 0),
            has_command: !arguments.command.is_empty(),
        };
        match arguments {
            Arguments { json: true, .. } => results.write_json(&mut out),
            Arguments {
                brief_format: true, ..
            } => results.write_brief(&mut out, arguments.metrics),
            _ => results.write_table(&mut out),
        }?;
        out.flush()?;
        if !goes_on {
            break;
        }
    }
    Ok(waiter.finish()?.map_or(ExitCode::SUCCESS, child::exit_code))
}
