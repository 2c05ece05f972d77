// SPDX-License-Identifier: MIT OR Apache-2.0

//! Calls `lookup_dcookie`, as OProfile's own daemon does.

use anyhow::Result;
use clap::Parser;
use std::{
    ffi::c_long,
    io::{self, Write},
    ptr,
};

/// On s390x.
const LOOKUP_DCOOKIE: c_long = 110;

/// Prints the call's result and the path.
#[derive(Parser)]
struct Arguments {
    cookie: u64,
    /// The room for the path
    #[arg(default_value_t = 4096)]
    length: usize,
    /// Pass a null pointer
    #[arg(long)]
    null: bool,
}

extern "C" {
    fn syscall(number: c_long, ...) -> c_long;
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let mut path = vec![b'?'; arguments.length];
    let pointer = match arguments.null {
        true => ptr::null_mut(),
        false => path.as_mut_ptr(),
    };
    // SAFETY: The call writes at most that many bytes, and survives a null pointer.
    let result = unsafe { syscall(LOOKUP_DCOOKIE, arguments.cookie, pointer, path.len()) };
    let length = usize::try_from(result).map_err(|_| io::Error::last_os_error())?;
    let path = path[..length].escape_ascii();
    Ok(writeln!(io::stdout(), "{length} {path}")?)
}
