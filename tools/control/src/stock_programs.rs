// SPDX-License-Identifier: MIT OR Apache-2.0

//! Running OProfile's own programs in place of ours, where `OPDIR` leads to them.

use crate::knob_writes::KnobWrites;
use anyhow::{Context, Result};
use oprofile_backend_oprofilefs::{stock::cpu_type, Knob};
use oprofile_plan::SourceKind;
use oprofile_store::SessionDir;
use oprofile_system::sudo;
use std::{env, path::PathBuf, process::Command};

/// The directory that `OPDIR` names. Through sudo, it would let a user run anything.
pub fn directory() -> Option<PathBuf> {
    let directory = env::var_os("OPDIR")?;
    (!directory.is_empty() && sudo::restricted_user().is_none()).then(|| directory.into())
}

/// Gives OProfile's own daemon what ours finds out or does by itself.
pub fn prepare_daemon(
    command: &mut Command,
    session: &SessionDir,
    writes: &KnobWrites,
    kernel_range: Option<String>,
) -> Result<()> {
    command.arg(format!("--events={}", events(writes)?));
    command.args(kernel_range.map(|range| format!("--kernel-range={range}")));
    let current = session.current();
    let made = session.tree().make_directory(current.path());
    made.map(drop)
        .with_context(|| format!("cannot make {:?}", current.path()))
}

/// The list of events that OProfile's own daemon names its files after.
fn events(writes: &KnobWrites) -> Result<String> {
    Ok(match writes.source()? {
        _ if cpu_type()? == "timer" => String::new(),
        SourceKind::Hardware => format!("HWSAMPLING:0:0:{}:0:1:1,", Knob::HardwareInterval.read()?),
        _ => format!("TIMER:-1:timer:{}:0:1:1,", Knob::TimerInterval.read()?),
    })
}
