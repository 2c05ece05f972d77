// SPDX-License-Identifier: MIT OR Apache-2.0

//! Fails each allocation of an operation in turn, and prints how often the operation has failed.

use anyhow::{ensure, Context, Result};
use clap::Parser;
use rustix::{
    io::Errno,
    mm::{mlockall, MlockAllFlags},
    mount::{mount, unmount, MountFlags, UnmountFlags},
    system::{delete_module, init_module},
};
use std::{
    ffi::CString,
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
    path::PathBuf,
};

/// Needs the debug kernel.
#[derive(Parser)]
enum Operation {
    /// Load a module
    Load { file: PathBuf },
    /// Mount oprofilefs, which is not mounted anywhere
    Mount { directory: PathBuf },
    /// Open the event buffer
    Open,
    /// Start sampling
    Start,
}

const BUFFER: &str = "/dev/oprofile/buffer";

/// After each failure, the next try must work.
fn starve<T>(
    attempt: impl Fn() -> io::Result<T>,
    undo: impl Fn(T) -> io::Result<()>,
) -> Result<()> {
    let control = File::options()
        .read(true)
        .write(true)
        .open("/proc/thread-self/fail-nth");
    let control = control.context("run scripts/vm with --debug-kernel")?;
    mlockall(MlockAllFlags::CURRENT)?;
    undo(attempt()?)?;
    let mut failures = 0;
    for nth in 1u32.. {
        control.write_at(nth.to_string().as_bytes(), 0)?;
        let outcome = attempt();
        let mut left = [0; 2];
        control.read_at(&mut left, 0)?;
        control.write_at(b"0", 0)?;
        let done = outcome.or_else(|error| {
            let is_expected = Errno::from_io_error(&error) == Some(Errno::NOMEM);
            ensure!(is_expected, "allocation {nth} has given: {error}");
            failures += 1;
            attempt().with_context(|| format!("the try after allocation {nth}"))
        })?;
        undo(done)?;
        if left != *b"0\n" {
            break;
        }
    }
    println!("{failures}");
    Ok(())
}

fn main() -> Result<()> {
    match Operation::parse() {
        Operation::Load { file } => {
            let name = file.file_stem().context("it has no name")?;
            let (name, image) = (CString::new(name.as_encoded_bytes())?, fs::read(&file)?);
            starve(
                || Ok(init_module(&image, c"")?),
                |()| Ok(delete_module(&name, 0)?),
            )
        }
        Operation::Mount { directory } => starve(
            || {
                Ok(mount(
                    "none",
                    &directory,
                    "oprofilefs",
                    MountFlags::empty(),
                    None,
                )?)
            },
            |()| Ok(unmount(&directory, UnmountFlags::empty())?),
        ),
        Operation::Open => starve(|| File::open(BUFFER), |_| Ok(())),
        Operation::Start => {
            let buffer = File::open(BUFFER)?;
            guest_tools::extend(&buffer)?;
            let enable = File::options().write(true).open("/dev/oprofile/enable")?;
            starve(
                || enable.write_at(b"1", 0),
                |_| enable.write_all_at(b"0", 0),
            )
        }
    }
}
