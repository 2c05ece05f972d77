// SPDX-License-Identifier: MIT OR Apache-2.0

//! `perf_event_open`.

use crate::Encoding;
use std::{
    fs::File,
    io,
    os::fd::{AsRawFd, FromRawFd},
};

const CLOSE_ON_EXEC: libc::c_ulong = 1 << 3;

/// The positions of bit fields in [`Attributes`].
#[derive(Clone, Copy)]
pub enum Flag {
    /// It does not count yet.
    Disabled = 0,
    /// It does not count in programs.
    ExcludeUser = 4,
    /// It does not count in the kernel.
    ExcludeKernel = 5,
    /// It begins to count when its task runs a program.
    EnableOnExec = 12,
}

/// `perf_event_attr`, in its eighth version.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    period: u64,
    sample_type: u64,
    read_format: u64,
    flags: u64,
    wakeup: u64,
    config1: u64,
    rest: [u64; 9],
}

impl Attributes {
    /// For an event that overflows every `period` times, or never if that is 0.
    pub fn new(encoding: Encoding, period: u64, kernel: bool, user: bool) -> Self {
        let attributes = Self {
            kind: encoding.kind,
            size: size_of::<Self>() as u32,
            config: encoding.config,
            config1: encoding.config1,
            period,
            ..Self::default()
        };
        attributes
            .with(Flag::ExcludeKernel, !kernel)
            .with(Flag::ExcludeUser, !user)
    }

    /// Sets `flag` if it `is_on`.
    pub fn with(mut self, flag: Flag, is_on: bool) -> Self {
        // C fills a word of bit fields from its first byte on.
        let bit = match cfg!(target_endian = "big") {
            true => u64::BITS - 1 - flag as u32,
            false => flag as u32,
        };
        self.flags |= u64::from(is_on) << bit;
        self
    }

    /// The event that they are for.
    pub fn encoding(&self) -> Encoding {
        Encoding {
            kind: self.kind,
            config: self.config,
            config1: self.config1,
        }
    }
}

/// An open event.
pub struct Counter(File);

impl Counter {
    /// For `task` on `cpu`, of which one may be -1 for all. It counts only along with its `leader`.
    pub fn open(
        attributes: &Attributes,
        task: i32,
        cpu: i32,
        leader: Option<&Self>,
    ) -> io::Result<Self> {
        let leader = leader.map_or(-1, |leader| leader.0.as_raw_fd());
        // The kernel may write its own size into them.
        let mut attributes = *attributes;
        // SAFETY: The attributes are as long as they say, and hold no address.
        let result = unsafe {
            libc::syscall(
                libc::SYS_perf_event_open,
                &raw mut attributes,
                task,
                cpu,
                leader,
                CLOSE_ON_EXEC,
            )
        };
        match i32::try_from(result) {
            // SAFETY: The descriptor is new, and nothing else owns it.
            Ok(descriptor @ 0..) => Ok(Self(unsafe { File::from_raw_fd(descriptor) })),
            _ => Err(io::Error::last_os_error()),
        }
    }
}
