// SPDX-License-Identifier: MIT OR Apache-2.0

//! Running another program on the user's behalf.

use rustix::{
    fs::{access, Access},
    process::{getpgrp, kill_process, Pid, Signal},
    termios::tcgetpgrp,
};
use std::{
    env,
    ffi::OsStr,
    fs::File,
    os::unix::process::ExitStatusExt,
    path::{self, PathBuf},
    process::{ExitCode, ExitStatus},
    time::Duration,
};

/// Gives a child a signal that we have got, unless a key has sent it to both.
///
/// Many programs take a second one for the order to stop without cleaning up.
pub fn pass_on(signal: i32, child: Pid) {
    let is_in_front = || {
        let front = File::open("/dev/tty")
            .ok()
            .and_then(|terminal| tcgetpgrp(terminal).ok());
        front == Some(getpgrp())
    };
    let signal = Signal::from_named_raw(signal);
    if let Some(signal) =
        signal.filter(|signal| ![Signal::INT, Signal::QUIT].contains(signal) || !is_in_front())
    {
        // It may have ended by now.
        let _ = kill_process(child, signal);
    }
}

/// Where a shell would find `program`.
pub fn find_program(program: &OsStr) -> Option<PathBuf> {
    let is_program = |path: &PathBuf| path.is_file() && access(path, Access::EXEC_OK).is_ok();
    if program.as_encoded_bytes().contains(&b'/') {
        return Some(PathBuf::from(program)).filter(is_program);
    }
    let places = env::var_os("PATH").unwrap_or("/bin:/usr/bin".into());
    let mut paths = env::split_paths(&places).flat_map(|place| path::absolute(place.join(program)));
    paths.find(is_program)
}

/// The CPU time of the children that have been waited for, with that of theirs.
pub fn cpu_time_of_children() -> Duration {
    let stat = procfs::process::Process::myself().and_then(|process| process.stat());
    let ticks = stat.map_or(0, |stat| stat.cutime + stat.cstime).max(0) as u64;
    Duration::from_millis(ticks * 1000 / procfs::ticks_per_second())
}

/// A child's status as our own. A signal comes out as it does in a shell.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    ExitCode::from(code.unwrap_or(1) as u8)
}
