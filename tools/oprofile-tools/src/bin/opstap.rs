// SPDX-License-Identifier: MIT OR Apache-2.0

//! `opstap`: runs SystemTap with probes and functions for performance counters.

use anyhow::{Context, Result};
use clap::{Arg, Command};
use oprofile_stap::{Invocation, StapArguments};
use oprofile_system::{
    child,
    signals::{catch, is_ignored},
};
use oprofile_tools::{manual, say};
use rustix::process::Pid;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::{env, io, process::ExitCode, thread};

const ADDITIONS: &str = "\
Scripts can use these:

  probe perfmon.EVENT[.MASK][.user|.kernel].sample(N)     runs every N events
  probe perfctr.EVENT[.MASK][.user|.kernel][.task].setup  runs once, and has a `token`
  perfctr_start(token), perfctr_stop, perfctr_reset, perfctr_query
  printf(\"%.3f\", thousandths), printf(\"%*f\", value, scale), decimal(value, scale[, places])";

/// Describes opstap for its help and manual. clap does not parse it, since it cannot pass unknown
/// options on.
fn definition() -> Command {
    let target = Arg::new("target-cpu").long("target-cpu").value_name("NAME");
    let words = Arg::new("STAP ARGUMENTS").num_args(0..);
    Command::new("opstap")
        .about("Runs stap, with probes and functions for performance counters")
        .arg(target.help("Compile for that CPU; ophelp --list-cpu-types lists them"))
        .arg(words.help("stap's options; FILE, - or -e SCRIPT; and the script's arguments"))
        .after_help(ADDITIONS)
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| oprofile_tools::finish("opstap", Err(error)))
}

fn run() -> Result<ExitCode> {
    manual::generate_if_asked(&definition());
    let arguments = StapArguments::parse(env::args_os().skip(1))?;
    if arguments.wants_help {
        say!("{}", definition().render_help());
    }
    let invocation = Invocation::prepare(arguments)?;

    // Outlive stap, to pass on its messages and to remove the temporary files.
    let hangup = Some(SIGHUP).filter(|signal| !is_ignored(*signal));
    let mut signals = catch([SIGINT, SIGTERM].into_iter().chain(hangup))?;
    let program = env::var_os("OPSTAP_STAP").unwrap_or("stap".into());
    let mut stap = invocation.command(&program).spawn().with_context(|| {
        format!("cannot run {program:?}; install SystemTap, or set OPSTAP_STAP")
    })?;
    let pid = Pid::from_child(&stap);
    thread::spawn(move || {
        signals
            .forever()
            .for_each(|signal| child::pass_on(signal, pid))
    });

    invocation.relay_messages(&mut stap, &mut io::stderr())?;
    Ok(child::exit_code(stap.wait()?))
}
