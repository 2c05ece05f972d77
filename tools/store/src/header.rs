// SPDX-License-Identifier: MIT OR Apache-2.0

//! The header of a sample file.

use crate::FormatError;

/// The layout of a [`Header`], and the numbering of its CPU types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Version {
    /// The format of OProfile 0.9.8 and 0.9.9, and of our daemon.
    #[default]
    V0x12 = 0x12,
    /// The format of OProfile 1.x.
    V0x13 = 0x13,
}

impl Version {
    /// The offset of [`Header::anon_start`], and the header's size.
    pub(crate) fn layout(self) -> (usize, usize) {
        match self {
            Self::V0x12 => (64, 88),
            Self::V0x13 => (56, 72),
        }
    }
}

impl TryFrom<u32> for Version {
    type Error = FormatError;

    fn try_from(number: u32) -> Result<Self, FormatError> {
        let mut known = [Self::V0x12, Self::V0x13].into_iter();
        known
            .find(|&version| version as u32 == number)
            .ok_or(FormatError::Version(number))
    }
}

/// What a sample file says about its counts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Header {
    /// The file's format.
    pub version: Version,
    /// OProfile's number for the kind of CPU.
    pub cpu_type: u32,
    /// The event's number on that CPU.
    pub event: u32,
    /// The event's unit mask.
    pub unit_mask: u32,
    /// The interval, in the event's unit.
    pub count: u32,
    /// Whether the image, which in a file of arcs is the caller, is the kernel or a module.
    pub is_kernel: bool,
    /// The CPU's speed, or 0.
    pub mhz: f64,
    /// The image's modification time in seconds, or 0.
    ///
    /// In a file of arcs it is the caller's, as in OProfile; the callee's is not recorded. It is 0
    /// for a module, for anonymous memory and for the kernel without a vmlinux.
    pub mtime: u64,
    /// Whether the callee is the kernel or a module.
    pub callee_is_kernel: bool,
    /// The first address of an anonymous image.
    pub anon_start: u64,
    /// The first address of an anonymous callee.
    pub callee_anon_start: u64,
}

impl Header {
    /// The [`Header::cpu_type`] of timer samples.
    pub const CPU_TIMER: u32 = 4;
    /// The [`Header::cpu_type`] of hardware samples: the zEC12, the last IBM Z machine that the format knows.
    pub const CPU_IBM_Z: u32 = 80;
}
